"""Where each cell's postings lie. Most of the millions of cells are empty, and an empty one costs a bit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import intrinsic

from reelwatch.index.arrays import Array


class Directory(NamedTuple):
    occupied: Array
    """One bit a cell, in 64-bit groups."""
    ranks: Array
    """How many cells are occupied before each group."""
    offsets: Array
    """Where the postings of each occupied cell begin, and where the last ones end."""


@intrinsic
def _popcount(_: Any, bits: Any) -> tuple[Any, Callable[..., Any]]:
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@njit(cache=True, nogil=True, inline="always")
def locate(occupied: Array, ranks: Array, offsets: Array, cell: int) -> tuple[int, int]:
    """The start and end of a cell's postings."""
    group, bit = np.uint64(cell) >> np.uint64(6), np.uint64(1) << (np.uint64(cell) & np.uint64(63))
    bits = occupied[group]
    if not bits & bit:
        return 0, 0
    rank = ranks[group] + _popcount(bits & (bit - np.uint64(1)))  # type: ignore[call-arg]
    return np.int64(offsets[rank]), np.int64(offsets[rank + np.uint64(1)])


@njit(cache=True, nogil=True)
def tally(counts: Array, cells: Array) -> None:
    for cell in cells:
        counts[cell] += 1


def new_counts(words: int) -> Array:
    return np.zeros(-(-words * words // 64) * 64, np.uint32)


def build_directory(counts: Array) -> Directory:
    """The directory of postings sorted by cell. `counts` becomes the start of each occupied cell's postings."""
    return Directory(*_build(counts))


@njit(cache=True, nogil=True)
def _build(counts: Array) -> tuple[Array, Array, Array]:
    occupied, ranks = np.zeros(len(counts) // 64, np.uint64), np.empty(len(counts) // 64, np.uint32)
    offsets = np.empty(np.count_nonzero(counts) + 1, np.uint32)
    rank, total = 0, 0
    for group in range(len(occupied)):
        ranks[group] = rank
        for bit in range(64):
            count = counts[64 * group + bit]
            if count:
                occupied[group] |= np.uint64(1) << np.uint64(bit)
                offsets[rank] = counts[64 * group + bit] = total
                rank, total = rank + 1, total + count
    offsets[rank] = total
    return occupied, ranks, offsets


@njit(cache=True, nogil=True)
def take_places(starts: Array, cells: Array) -> Array:
    """The next free place in each of the cells."""
    places = np.empty(len(cells), np.int64)
    for number, cell in enumerate(cells):
        places[number] = starts[cell]
        starts[cell] += 1
    return places


@njit(cache=True, nogil=True)
def cell_sizes(occupied: Array, ranks: Array, offsets: Array, cells: Array) -> Array:
    """The number of postings in each of a table of cells."""
    sizes = np.empty(cells.shape, np.int64)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            start, end = locate(occupied, ranks, offsets, cells[row, column])
            sizes[row, column] = end - start
    return sizes
