"""The multi-sequence algorithm: the cells of a multi-index in order of distance from a query.

A query is given as two rows of keys, one per half-codebook, each key being `distance << WORD_BITS | word`.
A cell's distance is the sum of its two words' distances. Words are ranked only as far as the walk needs.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

WORD_BITS = 11
MAX_WORDS = 1 << WORD_BITS
MAX_DISTANCE = (1 << (32 - WORD_BITS)) - 1
EXHAUSTED = 4 * MAX_DISTANCE
"""The frontier of a walk that has seen every cell."""

Keys = NDArray[np.uint32]
Ints = NDArray[np.int64]

_MASK = MAX_WORDS - 1
_HEAP, _FIRST, _SECOND, _COUNTS = 0, 1, 2, 3


@njit(cache=True, nogil=True)
def new_walks(count: int, words: int) -> Ints:
    """Room for the state of `count` walks: a heap, the two rankings, and how much of each is in use."""
    return np.empty((count, 4, max(words, 3)), np.int64)


@njit(cache=True, nogil=True, inline="always")
def _after(keys: Keys, half: int, previous: int) -> int:
    """The smallest key above `previous`. Smaller ones wrap round, which leaves a plain minimum for SIMD."""
    floor, least = np.uint32(previous + 1), np.uint32(0xFFFFFFFF)
    for word in range(keys.shape[1]):
        least = min(least, np.uint32(keys[half, word] - floor))
    return np.int64(least) + previous + 1  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def begin(keys: Keys, walk: Ints) -> None:
    walk[_FIRST, 0], walk[_SECOND, 0] = _after(keys, 0, -1), _after(keys, 1, -1)
    walk[_HEAP, 0] = ((walk[_FIRST, 0] >> WORD_BITS) + (walk[_SECOND, 0] >> WORD_BITS)) << 2 * WORD_BITS
    walk[_COUNTS, :3] = 1


@njit(cache=True, nogil=True)
def frontier(walk: Ints) -> int:
    """The distance of the nearest cell not yet yielded."""
    return int(walk[_HEAP, 0] >> 2 * WORD_BITS) if walk[_COUNTS, _HEAP] else EXHAUSTED


@njit(cache=True, nogil=True)
def advance(keys: Keys, walk: Ints, limit: int, cells: Ints, distances: Ints) -> int:
    """Fill `cells` and `distances` with the next cells nearer than `limit`, and return how many there were.

    The heap holds one entry `distance, i, j` for each rank i in the first half that has been reached.
    """
    words = keys.shape[1]
    size, firsts, seconds = walk[_COUNTS, _HEAP], walk[_COUNTS, _FIRST], walk[_COUNTS, _SECOND]
    count = 0
    while count < len(cells) and size and walk[_HEAP, 0] >> 2 * WORD_BITS < limit:
        top = walk[_HEAP, 0]
        i, j = top >> WORD_BITS & _MASK, top & _MASK
        cells[count] = (walk[_FIRST, i] & _MASK) * words + (walk[_SECOND, j] & _MASK)
        distances[count] = top >> 2 * WORD_BITS
        count += 1

        if j + 1 < words:
            if j + 1 == seconds:
                walk[_SECOND, seconds] = _after(keys, 1, walk[_SECOND, j])
                seconds += 1
            distance = (walk[_FIRST, i] >> WORD_BITS) + (walk[_SECOND, j + 1] >> WORD_BITS)
            entry = distance << 2 * WORD_BITS | i << WORD_BITS | j + 1
        else:
            size -= 1
            entry = walk[_HEAP, size]
        place, child = 0, 1
        while child < size:
            child += child + 1 < size and walk[_HEAP, child + 1] < walk[_HEAP, child]
            if entry <= walk[_HEAP, child]:
                break
            walk[_HEAP, place] = walk[_HEAP, child]
            place, child = child, 2 * child + 1
        walk[_HEAP, place] = entry

        if j == 0 and firsts < words:
            walk[_FIRST, firsts] = _after(keys, 0, walk[_FIRST, i])
            distance = (walk[_FIRST, firsts] >> WORD_BITS) + (walk[_SECOND, 0] >> WORD_BITS)
            entry, place = distance << 2 * WORD_BITS | firsts << WORD_BITS, size
            firsts += 1
            size += 1
            while place and entry < walk[_HEAP, (place - 1) >> 1]:
                walk[_HEAP, place] = walk[_HEAP, (place - 1) >> 1]
                place = (place - 1) >> 1
            walk[_HEAP, place] = entry
    walk[_COUNTS, _HEAP], walk[_COUNTS, _FIRST], walk[_COUNTS, _SECOND] = size, firsts, seconds
    return count
