"""Blocks: the immutable pieces in which a reference's fingerprint is stored and sent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Self

import numpy as np

from reelwatch.fingerprint.arrays import Array, pack, unpack
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError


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

    def to_bytes(self) -> bytes:
        return pack({field.name: getattr(self, field.name) for field in fields(self)}, formats.BLOCK)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data, formats.BLOCK)
        try:
            return cls(*(arrays[field.name] for field in fields(cls)))
        except KeyError as error:
            raise CatalogError(f"a fingerprint block lacks the array {error}") from None

    def check(self, frame_cells: int, point_cells: int) -> None:
        """Refuse a block that would make a kernel read out of bounds in a catalog with so many cells."""
        frames, keyframes, points = self.frame_times.size, self.feature_times.size, int(self.feature_counts.sum())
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
        if any(array.dtype != kind or array.shape != shape for array, kind, shape in expected):
            raise CatalogError("a fingerprint block is damaged")
        if self.frame_cells.max(initial=0) >= frame_cells or self.point_cells.max(initial=0) >= point_cells:
            raise CatalogError("a fingerprint block was made with another codebook than the catalog's")

    def chunks(self) -> Iterator[bytes]:
        return (self.strip[start:end].tobytes() for start, end in pairwise([0, *self.strip_ends]))

    def without_strip(self) -> Self:
        return replace(self, strip=self.strip[:0], strip_ends=self.strip_ends[:0])


def join_chunks(chunks: Iterable[bytes]) -> tuple[Array, Array]:
    """The `strip` and `strip_ends` of a block."""
    chunks = list(chunks)
    return np.frombuffer(b"".join(chunks), np.uint8), np.cumsum([len(chunk) for chunk in chunks], dtype=np.int32)
