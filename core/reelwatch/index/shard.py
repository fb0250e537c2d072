"""A shard: the clusters of a set of blocks as immutable flat arrays, in memory or in a file that processes share."""

import mmap
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array, header, unpack
from reelwatch.fingerprint.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.directory import Directory, build_directory, new_counts, take_places, tally
from reelwatch.model import formats

WINDOW = 16_000_000
"""Postings held in memory at once while a shard file is written."""

_DIRECTORIES = ("model_directory", "point_directory")


@dataclass(frozen=True, slots=True, eq=False)
class Shard:
    """Each block is one model, numbered by its place in `serials`."""

    serials: Array
    frame_starts: Array
    """Where each model's keyframes begin in the four arrays below."""
    frame_words: Array
    frame_codes: Array
    frame_times: Array
    frame_boxes: Array
    model_directory: Directory
    models: Array
    """The clusters: for each cell, the models with a keyframe in it."""
    feature_models: Array
    """The model and the time of each keyframe that has local features."""
    feature_times: Array
    point_directory: Directory
    point_codes: Array
    """The visual words' postings, by cell: each one's residual code."""
    point_places: Array
    """Its keyframe and its shape, in three bytes each."""

    @classmethod
    def open(cls, path: Path) -> Self:
        with path.open("rb") as file:
            buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with suppress(AttributeError, OSError):  # a search leaps about, and with small pages most leaps miss the TLB
            buffer.madvise(mmap.MADV_HUGEPAGE)
        return cls._over(buffer)

    @classmethod
    def _over(cls, buffer: mmap.mmap) -> Self:
        arrays: dict[str, Any] = unpack(buffer, formats.SHARD)
        for array in arrays.values():
            array.flags.writeable = False  # numba would compile each kernel again for writable arrays
        for name in _DIRECTORIES:
            arrays[name] = Directory(*(arrays.pop(f"{name}.{part}") for part in Directory._fields))
        return cls(*(arrays[field.name] for field in fields(cls)))

    @classmethod
    def build(
        cls, serials: Sequence[int], read: Callable[[int], Block], codebooks: Codebooks, path: Path | None = None
    ) -> Self:
        """Index the blocks, reading each several times so that little is held in memory."""
        words = codebooks.frames.size
        model_places, point_places = new_counts(words), new_counts(codebooks.features.size)
        frame_counts, feature_counts = [0], [0]
        for block in map(read, serials):
            tally(model_places, np.unique(block.frame_cells))
            tally(point_places, block.point_cells)
            frame_counts.append(len(block.frame_times))
            feature_counts.append(len(block.feature_times))
        frame_starts, feature_starts = np.cumsum(frame_counts), np.cumsum(feature_counts)
        directories = dict(zip(_DIRECTORIES, map(build_directory, (model_places, point_places)), strict=True))
        clustered, points = (int(directory.offsets[-1]) for directory in directories.values())
        known = {
            "serials": np.array(serials, np.int64),
            "frame_starts": frame_starts,
            "feature_models": np.repeat(np.arange(len(serials), dtype=np.uint32), feature_counts[1:]),
            **{f"{name}.{part}": array for name, made in directories.items() for part, array in made._asdict().items()},
        }
        shapes: dict[str, tuple[str, *tuple[int, ...]]] = {
            "frame_words": ("u2", frame_starts[-1], 2),
            "frame_codes": ("u8", frame_starts[-1]),
            "frame_times": ("i4", frame_starts[-1]),
            "frame_boxes": ("u1", frame_starts[-1], 4),
            "models": ("u4", clustered),
            "feature_times": ("i4", feature_starts[-1]),
            "point_codes": ("u8", points),
            "point_places": ("u1", points, 6),
        }
        layout = {name: (array.dtype, array.shape) for name, array in known.items()}
        layout |= {name: (np.dtype(shape[0]), shape[1:]) for name, shape in shapes.items()}
        line, size = header(layout, formats.SHARD)
        buffer = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        buffer[: len(line)] = line
        out = unpack(buffer, formats.SHARD)
        for name, array in known.items():
            out[name][...] = array
        for model, block in enumerate(map(read, serials)):
            frames = slice(*frame_starts[model : model + 2])
            out["frame_words"][frames] = np.stack(np.divmod(block.frame_cells, words), axis=1)
            for name in ("frame_codes", "frame_times", "frame_boxes"):
                out[name][frames] = getattr(block, name)
            out["models"][take_places(model_places, np.unique(block.frame_cells))] = model
            out["feature_times"][slice(*feature_starts[model : model + 2])] = block.feature_times

        def postings(first: int, count: int) -> tuple[Array, Array]:
            codes, rows, starts = np.empty(count, np.uint64), np.empty((count, 6), np.uint8), point_places.copy()
            for model, block in enumerate(map(read, serials)):
                keyframes = np.repeat(np.arange(*feature_starts[model : model + 2]), block.feature_counts)
                places = take_places(starts, block.point_cells) - first
                _scatter(codes, rows, places, block.point_codes, keyframes, block.point_shapes)
            return codes, rows

        if path is None:
            out["point_codes"][:], out["point_places"][:] = postings(0, points)
            return cls._over(buffer)
        # The postings come last, and are gathered a window at a time. Their part of the buffer is never touched.
        base = np.frombuffer(buffer, np.uint8).ctypes.data
        codes_at, rows_at = (out[name].ctypes.data - base for name in ("point_codes", "point_places"))
        with path.open("wb") as file:
            file.write(memoryview(buffer)[:codes_at])
            buffer.madvise(mmap.MADV_DONTNEED)
            for first in range(0, points, WINDOW):
                for at, array in zip((codes_at, rows_at), postings(first, min(WINDOW, points - first)), strict=True):
                    file.seek(at + first * array.strides[0])
                    file.write(array.data)
                del array
            file.truncate(size)
            file.flush()
            os.fsync(file.fileno())
        return cls.open(path)


@njit(cache=True, nogil=True)
def _scatter(codes: Array, rows: Array, places: Array, own: Array, keyframes: Array, shapes: Array) -> None:
    for point, place in enumerate(places):
        if 0 <= place < len(codes):
            codes[place] = own[point]
            for byte in range(3):
                rows[place, byte], rows[place, 3 + byte] = keyframes[point] >> 8 * byte & 255, shapes[point, byte]
