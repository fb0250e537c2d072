"""Meta's vPDQ as a monitor, for comparison.

It has its documented limits, and is favoured beyond them: every frame of a reference is hashed, and one matching frame
of a stream makes an alert.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy.watching import Found, playlists
from benchmarks.accuracy.work import made
from benchmarks.media import Stream

_DISTANCE, _QUALITY = 31, 50
_GAP = 3.0
"""Seconds without a matching frame that end a match."""

Hashes = tuple[NDArray[np.uint64], NDArray[Any]]
"""The bits of frames, and their times."""


def installed() -> bool:
    return find_spec("vpdq") is not None


def watch(broadcast: Path) -> list[Found]:
    def save(out: Path) -> None:
        (out / "matches.json").write_bytes(msgspec.json.encode(list(_matches(broadcast))))

    saved = made(broadcast, "vpdq", (_DISTANCE, _QUALITY, _GAP), save) / "matches.json"
    return msgspec.json.decode(saved.read_bytes(), type=list[Found])


def _matches(broadcast: Path) -> Iterator[Found]:
    references = {path.stem: _hashes(path, 0) for path in sorted(broadcast.glob("references/*.mp4"))}
    for playlist in playlists(broadcast):
        with TemporaryDirectory(dir=broadcast) as folder:
            segments = tuple(sorted(playlist.parent.glob("*.ts")))
            bits, times = _hashes(Stream(segments, 0).joined(Path(folder, "joined.ts")), 1)
        for name, (known, known_times) in references.items():
            apart = np.bitwise_count(bits[:, None] ^ known[None]).sum(axis=2)
            close = np.flatnonzero((apart <= _DISTANCE).any(axis=1))
            for run in filter(len, np.split(close, np.flatnonzero(np.diff(times[close]) > _GAP) + 1)):
                start, end = times[run[[0, -1]]].tolist()
                first, last = known_times[apart[run[[0, -1]]].argmin(axis=1)].tolist()
                yield Found(playlist.stem, start - 0.5, end + 0.5, name, first - 0.5, last + 0.5, detected_at=start)


def _hashes(path: Path, seconds_per_hash: float) -> Hashes:
    import vpdq

    features = vpdq.computeHash(str(path), seconds_per_hash=seconds_per_hash, thread_count=1)
    features = [feature for feature in features if feature.quality >= _QUALITY]
    bits = np.frombuffer(b"".join(bytes.fromhex(feature.hex) for feature in features), np.uint64)
    return bits.reshape(-1, 4), np.array([feature.timestamp for feature in features])
