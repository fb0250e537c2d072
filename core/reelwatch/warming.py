"""Compiling the numba kernels ahead of time, so that no live segment waits for the compiler."""

import hashlib
import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numba
import numpy as np
from filelock import FileLock
from numba.extending import is_jitted

from reelwatch.catalog import Catalog
from reelwatch.monitor import Monitor
from reelwatch.synthetic import scene, write_video
from reelwatch.video.borders import is_blank

_SIZE = 256, 144


def warm_up(catalog: Catalog) -> None:
    """Load the catalog's index. The first call after an install also compiles the kernels, in about half a minute."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    build = hashlib.sha256(repr([numba.__version__, *(path.stat().st_mtime for path in sources)]).encode())
    cache = Path(str(is_blank.stats.cache_path))  # beside the package, or in the user's cache if that is read-only
    record = cache / f"warm-{build.hexdigest()[:16]}.pickle"
    with FileLock(cache / "warm.lock"):
        if not record.exists():
            _rehearse()
            for outdated in cache.glob("warm-*"):
                outdated.unlink()
            draft = record.with_suffix(".new")
            draft.write_bytes(pickle.dumps({name: kernel.signatures for name, kernel in _kernels().items()}))
            draft.rename(record)
        compiled = pickle.loads(record.read_bytes())
    for name, kernel in _kernels().items():  # from numba's cache now, rather than in the midst of the first match
        for signature in compiled.get(name, ()):
            kernel.compile(signature)
    catalog.clusters()


def _kernels() -> dict[str, Any]:
    modules = (module for name, module in list(sys.modules.items()) if name.startswith("reelwatch."))
    found = (value for module in modules for value in vars(module).values() if is_jitted(value))
    return {f"{kernel.__module__}.{kernel.py_func.__name__}": kernel for kernel in found}


def _rehearse() -> None:
    """Find a swaying copy, which takes every path through the verifier."""

    def swaying(number: int, frame: cv2.typing.MatLike) -> cv2.typing.MatLike:
        return cv2.warpAffine(frame, np.array([[0.8, 0, 20 + 5 * np.sin(number / 4)], [0, 0.8, 12]]), _SIZE)

    with TemporaryDirectory(prefix="reelwatch-") as name, Catalog(Path(name, "catalog")) as catalog:
        frames = list(scene(1, 6, _SIZE, fixed_camera=True))
        catalog.add(write_video(Path(name, "reference.mp4"), frames))
        list(Monitor(catalog).watch(write_video(Path(name, "copy.mp4"), map(swaying, range(len(frames)), frames))))
