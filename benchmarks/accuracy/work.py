"""The work folder, in which whatever was made once is found again."""

import shutil
import sys
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from reelwatch_streams.support.text import printable

_VERSION = 1
"""Raise it when the same footage and options come to give other clips or broadcasts."""


def made(folder: Path, name: str, inputs: object, make: Callable[[Path], object]) -> Path:
    """A folder that `make` has filled, now or in an earlier run with the same inputs. It is never half made."""
    path = folder / f"{name}-{sha256(ascii((_VERSION, inputs)).encode()).hexdigest()[:10]}"
    if not path.exists():
        draft = path.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(path)
    return path


def note(text: str) -> None:
    """Standard output is kept for the tables."""
    print(printable(text), file=sys.stderr, flush=True)
