"""Where each cell's postings lie. Most of the millions of cells are empty, and an empty one costs a bit."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.intrinsics import popcount, prefetch

_AHEAD = 24
"""How many cells ahead memory is asked for."""


class Directory(NamedTuple):
    occupied: Array
    """One bit a cell, in 64-bit groups."""
    ranks: Array
    """How many cells are occupied before each group."""
    offsets: Array
    """Where the postings of each occupied cell begin, and where the last ones end."""


@njit(cache=True, nogil=True, inline="always")
def _bounds(occupied: Array, ranks: Array, cell: int) -> tuple[np.uint64, np.uint64]:
    """Where in `offsets` the start and the end of a cell's postings are: in one place, if it has none."""
    group, place = np.uint64(cell) >> np.uint64(6), np.uint64(cell) & np.uint64(63)
    bits, one = occupied[group], np.uint64(1)
    rank = ranks[group] + popcount(bits & ((one << place) - one))
    return rank, rank + (bits >> place & one)


@njit(cache=True, nogil=True, inline="always")
def locate(occupied: Array, ranks: Array, offsets: Array, cell: int) -> tuple[int, int]:
    """The start and end of a cell's postings."""
    first, last = _bounds(occupied, ranks, cell)
    return (np.int64(offsets[first]), np.int64(offsets[last])) if first != last else (0, 0)  # type: ignore[return-value]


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
def locate_all(occupied: Array, ranks: Array, offsets: Array, cells: Array, sizes: Array, sign: int) -> Array:
    """The start and end of the postings of each of a table of cells. Adds `sign` times their number to `sizes`.

    Nearly every look-up misses the cache, so they are made in two passes without branches, where misses overlap.
    """
    flat, totals = cells.reshape(-1), sizes.reshape(-1)
    spans, last = np.empty((len(flat), 2), np.uint32), len(flat) - 1
    for number in range(len(flat)):
        group = flat[min(number + _AHEAD, last)] >> 6
        prefetch(occupied, group)
        prefetch(ranks, group)
        spans[number, 0], spans[number, 1] = _bounds(occupied, ranks, flat[number])
    for number in range(len(flat)):
        prefetch(offsets, spans[min(number + 2 * _AHEAD, last), 0])
        start, end = offsets[spans[number, 0]], offsets[spans[number, 1]]
        spans[number, 0], spans[number, 1] = start, end
        totals[number] += sign * np.int64(end - start)
    return spans.reshape(cells.shape[0], cells.shape[1], 2)
