"""Blocks: the immutable pieces in which a reference's fingerprint is stored and sent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Self

import numpy as np

from reelwatch.fingerprint.arrays import Array, pack, unpack
from reelwatch.fingerprint.sound import ROW_BYTES, SOUND_RATE
from reelwatch.fingerprint.stills import Still
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.video.decode import RATE

MAX_STILLS = 10_000


@dataclass(frozen=True, slots=True)
class Closeup:
    """What the close look needs of a block's span. It stays on disk until a match asks for it."""

    still_times: Array
    """Milliseconds from the reference's first frame."""
    still_numbers: Array
    """Which JPEG shows each of those times."""
    stills: Array
    still_ends: Array
    """Where each JPEG ends in `stills`."""
    sound: Array
    """(tracks, rows, bytes), from the span's first strip frame."""

    @classmethod
    def of(cls, stills: Sequence[Still], sound: Array) -> Self:
        numbers = {jpeg: number for number, jpeg in enumerate(dict.fromkeys(still.jpeg for still in stills))}
        times = np.array([round(1000 * still.time) for still in stills], np.int64)
        return cls(times, np.array([numbers[still.jpeg] for still in stills], np.int32), *join_chunks(numbers), sound)

    def fits(self, frames: int) -> bool:
        numbers, rows = self.still_numbers, frames * SOUND_RATE // RATE
        kinds = [array.dtype for array in _arrays(self).values()] == ["i8", "i4", "u1", "i4", "u1"]
        flat = numbers.ndim == 1 and numbers.shape == self.still_times.shape
        if not (kinds and flat and _divides(self.stills, self.still_ends)):
            return False
        numbered = numbers.min(initial=0) >= 0 and numbers.max(initial=-1) < self.still_ends.size <= MAX_STILLS
        return bool(numbered) and self.sound.shape[1:] == (rows, ROW_BYTES)

    def jpegs(self) -> Iterator[bytes]:
        return split_chunks(self.stills, self.still_ends)

    def without_jpegs(self) -> bytes:
        return pack(_arrays(replace(self, stills=self.stills[:0], still_ends=self.still_ends[:0])), formats.BLOCK)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*_take(unpack(data, formats.BLOCK), cls))


@dataclass(frozen=True, slots=True)
class Block:
    """A stretch of a reference. Times are numbers of strip frames from the reference's first."""

    span: Array
    """The first strip frame, and how many there are."""
    frame_times: Array
    """The keyframes with a frame descriptor. They begin before the span, so that models overlap."""
    frame_cells: Array
    frame_codes: Array
    frame_boxes: Array
    """The part of the picture described, in 255ths."""
    feature_times: Array
    """The keyframes with local features."""
    feature_counts: Array
    point_cells: Array
    point_codes: Array
    point_shapes: Array
    strip: Array
    strip_ends: Array
    """Where each chunk ends in `strip`."""
    closeup: Closeup | None = None
    """None in format 1."""

    def to_bytes(self) -> bytes:
        return pack(_arrays(self) | (_arrays(self.closeup) if self.closeup else {}), formats.BLOCK)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data, formats.BLOCK)
        closeup = Closeup(*_take(arrays, Closeup)) if "stills" in arrays else None
        return cls(*_take(arrays, cls), closeup=closeup)  # type: ignore[misc, arg-type]

    def check(self, frame_cells: int, point_cells: int) -> None:
        """Refuse a block that would make a kernel read out of bounds in a catalog with so many cells."""
        frames, keyframes = self.frame_times.size, self.feature_times.size
        points = int(self.feature_counts.sum()) if self.feature_counts.dtype == "u1" else -1
        expected = (
            (self.span, "i4", (2,)),
            (self.frame_times, "i4", (frames,)),
            (self.frame_cells, "u4", (frames,)),
            (self.frame_codes, "u8", (frames,)),
            (self.frame_boxes, "u1", (frames, 4)),
            (self.feature_times, "i4", (keyframes,)),
            (self.feature_counts, "u1", (keyframes,)),
            (self.point_cells, "u4", (points,)),
            (self.point_codes, "u8", (points,)),
            (self.point_shapes, "u1", (points, 3)),
        )
        if (
            any(array.dtype != kind or array.shape != shape for array, kind, shape in expected)
            or not _divides(self.strip, self.strip_ends)
            or (self.closeup and not self.closeup.fits(int(self.span[1])))
        ):
            raise CatalogError("a fingerprint block is damaged")
        if self.frame_cells.max(initial=0) >= frame_cells or self.point_cells.max(initial=0) >= point_cells:
            raise CatalogError("a fingerprint block was made with another codebook than the catalog's")

    def chunks(self) -> Iterator[bytes]:
        return split_chunks(self.strip, self.strip_ends)

    def index_only(self) -> Self:
        """Without what only verifying needs."""
        return replace(self, strip=self.strip[:0], strip_ends=self.strip_ends[:0], closeup=None)


def join_chunks(chunks: Iterable[bytes]) -> tuple[Array, Array]:
    """Their bytes, and where each ends."""
    chunks = list(chunks)
    return np.frombuffer(b"".join(chunks), np.uint8), np.cumsum([len(chunk) for chunk in chunks], dtype=np.int32)


def split_chunks(data: Array, ends: Array) -> Iterator[bytes]:
    return (data[start:end].tobytes() for start, end in pairwise([0, *ends]))


def _divides(data: Array, ends: Array) -> bool:
    """Whether `ends` cut all of `data` into chunks."""
    if data.dtype != "u1" or ends.dtype != "i4" or (data.ndim, ends.ndim) != (1, 1):
        return False
    return bool(np.diff(ends.astype(np.int64), prepend=0).min(initial=0) >= 0 and ends.max(initial=0) == data.size)


def _take(arrays: dict[str, Array], kind: type[Block] | type[Closeup]) -> list[Array]:
    try:
        return [arrays[name] for name in _names(kind)]
    except KeyError as error:
        raise CatalogError(f"a fingerprint block lacks the array {error}") from None


def _names(kind: type[Block] | type[Closeup]) -> list[str]:
    return [field.name for field in fields(kind) if field.name != "closeup"]


def _arrays(holder: Block | Closeup) -> dict[str, Array]:
    return {name: getattr(holder, name) for name in _names(type(holder))}
