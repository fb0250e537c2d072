"""Clips: short pieces of the footage, all at one frame rate, from which the broadcasts are cut."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np

from reelwatch.synthetic.painting import Image

FPS = 25
WIDTH, HEIGHT = 640, 360
"""Of the broadcasts."""
THUMBNAIL = 32, 18

_FLAT = 2.0
"""Grey levels of spread below which a thumbnail shows nothing, and of difference below which two are the same."""
_LIVELY = 4.0
"""Grey levels by which two moments must differ to be told apart."""
_SAME_SCENE = 0.8
"""The correlation that every moment of one scene has with its usual picture."""


class TooLittleFootage(Exception):
    def __init__(self, table: str, needed: int, found: int, kind: str, advice: str = "") -> None:
        super().__init__(
            f"too little footage for {table}: it needs {needed} {kind}, and there are {found}. Add at least "
            f"{needed - found} such videos, or {10 * (needed - found)} s to a long one{advice and ', or '}{advice}."
        )


@dataclass(frozen=True)
class Clip:
    name: str
    path: Path
    seconds: float
    thumbnails: Image = field(repr=False, compare=False)
    """One for each second."""

    @property
    def blank(self) -> bool:
        return bool(np.median(self.thumbnails.std(axis=(1, 2)).max(axis=1)) < _FLAT)

    @property
    def one_scene(self) -> bool:
        """Whether things move before a fixed camera, so that a later moment is alike but is no copy."""
        rows = self.thumbnails.mean(axis=3).reshape(len(self.thumbnails), -1)
        usual = np.median(rows, axis=0)
        if min(rows.std(axis=1).min(), usual.std()) < _FLAT:
            return False
        half = len(rows) // 2
        nearest = np.abs(rows[:half, None] - rows[half + 1 :]).max(axis=2).min(axis=0)
        return bool(np.corrcoef(usual, rows)[0, 1:].min() >= _SAME_SCENE and np.median(nearest) > 4 * _LIVELY)

    def repeats(self, other: "Clip") -> bool:
        """Whether the two begin alike, as two files of one video do."""
        count = min(len(self.thumbnails), len(other.thumbnails))
        return bool(np.abs(self.thumbnails[:count] - other.thumbnails[:count]).mean() < _FLAT)

    def lively_from(self, seconds: int) -> int | None:
        """The start of so many seconds in which each moment differs from those 1, 2 and 3 s later, if there is one."""
        for start in range(int(self.seconds) - seconds + 1):
            seen = self.thumbnails[start : start + seconds]
            if min(np.abs(seen[step:] - seen[:-step]).mean(axis=(1, 2, 3)).min() for step in (1, 2, 3)) > _LIVELY:
                return start
        return None


def frames(path: Path, offset: float, count: int, speed: float = 1.0, fps: float = FPS) -> Iterator[Image]:
    """`count` frames of a video that the benchmark wrote, from `offset` seconds on. The last holds if it ends.

    The picture changes only `fps` times a second. A frame may be given more than once, so draw on a copy.
    """
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        container.seek(int(max(offset - 0.2, 0) * av.time_base))
        decoded = container.decode(video=0)
        shown, upcoming, picture = next(decoded), next(decoded, None), None
        for index in range(count):
            time = offset + index * fps // FPS / fps * speed
            while upcoming and upcoming.time <= time + 1e-6:
                shown, upcoming, picture = upcoming, next(decoded, None), None
            if picture is None:
                picture = shown.to_ndarray(format="bgr24", threads=1)
            yield picture
