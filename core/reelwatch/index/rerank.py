"""Reranking: the distance from each query feature to each posting in its open cells, from the residual codes.

Distances are whole numbers, so that sums are exact: the search radius is LEVELS levels of 2 ** FINE_BITS each.
A feature's horizon is the level from which on postings are no longer kept. It falls as nearer ones are found.
"""

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.intrinsics import prefetch
from reelwatch.index.multisequence import Ints
from reelwatch.index.quantizer import PARTS, UNIT
from reelwatch.video.picture import Floats

LEVELS, FINE_BITS = 256, 8

_CELLS_AHEAD, _CODES_AHEAD, _CODES_PER_LINE = 12, 64, 8
"""While one cell is scanned, the first codes of a later one are fetched."""


@njit(cache=True, nogil=True, inline="always")
def three_bytes(rows: Array, row: int, first: int) -> int:
    return int(np.int64(rows[row, first]) | np.int64(rows[row, first + 1]) << 8 | np.int64(rows[row, first + 2]) << 16)


@njit(cache=True, nogil=True)
def _open_spans(spans: Array, sizes: Ints) -> tuple[Array, Ints]:
    """Rows of start, end and column for the open cells that have postings, and where each feature's rows begin."""
    opened, firsts = np.zeros((sizes.size + _CELLS_AHEAD + 1, 3), np.uint32), np.zeros(len(sizes) + 1, np.int64)
    count = np.uint64(0)
    for row in range(sizes.shape[0]):
        for column in range(sizes.shape[1]):
            start, end = spans[row, column, 0], spans[row, column, 1]
            opened[count, 0], opened[count, 1], opened[count, 2] = start, end, column
            count += np.uint64((sizes[row, column] > 0) & (end > start))
        firsts[row + 1] = count
    return opened, firsts


@njit(cache=True, nogil=True, fastmath=True)
def make_tables(vectors: Floats, residuals: Floats, biases: Floats, scale: np.float32) -> Array:
    """For each feature q, what each value of each byte of a code adds: -2 q.r for a part's centre r, or a bias."""
    tables, sums = np.empty((len(vectors), 8 * 256), np.int32), np.empty(256, np.float32)
    factor, axes, last = np.float32(-2) * scale, residuals.shape[1], np.rint(biases * scale).astype(np.int32)
    for row in range(len(vectors)):
        vector, table = vectors[row], tables[row]
        for part in range(PARTS):
            sums[:] = 0
            for axis in range(0, axes, 2):  # the dimensions are two halves, so there is an even number
                first, second = factor * vector[axis * PARTS + part], factor * vector[(axis + 1) * PARTS + part]
                for pick in range(256):
                    sums[pick] += first * residuals[part, axis, pick] + second * residuals[part, axis + 1, pick]
            for pick in range(256):
                table[part << 8 | pick] = np.int32(np.rint(sums[pick]))
        for pick in range(256):
            table[PARTS << 8 | pick] = last[pick]
    return tables


@njit(cache=True, nogil=True)
def scan(
    spans: Array,
    codes: Array,
    life: tuple[Array, Array, Array, bool],
    tables: Array,
    distances: Ints,
    sizes: Ints,
    scale: np.float32,
    wanted: int,
    histograms: Array,
    horizons: Ints,
) -> Array:
    """Rows of feature, column in `sizes`, posting and distance, for postings within the feature's horizon."""
    opened, firsts = _open_spans(spans, sizes)
    found, count = np.empty((2 * min(wanted, 64) * len(tables), 4), np.uint32), 0
    for row in range(len(tables)):
        first, last, room = firsts[row], firsts[row + 1], np.int64(count + 1)
        if first == last:
            continue
        for span in range(first, last):
            room += np.int64(opened[span, 1] - opened[span, 0])
        if room > len(found):
            found = _grown(found, count, 2 * int(room))
        table = tables[row]
        for entry in range(0, len(table), 16):
            prefetch(table, entry)
        bases = distances[row], scale / np.float32(UNIT)
        cutoff = wanted, histograms[row], horizons
        count = _scan_feature(row, opened[first:], last - first, codes, life, table, bases, cutoff, found, count)
    return found[:count]


@njit(cache=True, nogil=True)
def _grown(rows: Array, used: int, length: int) -> Array:
    larger = np.empty((length, 4), np.uint32)
    larger[:used] = rows[:used]
    return larger


@njit(cache=True, nogil=True)
def _scan_feature(
    row: int,
    opened: Array,
    spans: int,
    codes: Array,
    life: tuple[Array, Array, Array, bool],
    table: Array,
    bases: tuple[Ints, np.float32],
    cutoff: tuple[int, Array, Ints],
    found: Array,
    count: int,
) -> int:
    """Append one feature's rows to the `count` in `found`, and return how many there now are.

    The last entry of a feature's histogram is how many postings lie within its horizon.
    """
    places, models, alive, whole = life
    (distances, factor), (wanted, histogram, horizons) = bases, cutoff
    horizon, within, end = horizons[row], np.int64(histogram[LEVELS]), np.uint64(count)
    for span in range(spans):
        start, stop = np.int64(opened[span + _CELLS_AHEAD, 0]), np.int64(opened[span + _CELLS_AHEAD, 1])
        for line in range(0, _CODES_AHEAD, _CODES_PER_LINE):
            prefetch(codes, min(start + line, stop - 1))
        column = opened[span, 2]
        base = np.int64(np.float32(distances[column]) * factor)
        for posting in range(np.uint64(opened[span, 0]), np.uint64(opened[span, 1])):
            code, distance = codes[posting], base
            for part in range(8):
                distance += table[np.uint64(part << 8) + (code >> np.uint64(8 * part) & np.uint64(255))]
            if distance < horizon << FINE_BITS and (whole or alive[models[three_bytes(places, posting, 0)]]):
                distance = max(distance, np.int64(0))
                found[end, 0], found[end, 1], found[end, 2], found[end, 3] = row, column, posting, distance
                end += np.uint64(1)
                histogram[np.uint64(distance >> FINE_BITS)] += 1
                within += 1
                while within - histogram[np.uint64(horizon - 1)] >= wanted:
                    horizon -= 1
                    within -= histogram[np.uint64(horizon)]
    horizons[row], histogram[LEVELS] = horizon, within
    return keep_within(found, count, int(np.int64(end)), horizons)


@njit(cache=True, nogil=True, inline="always")
def keep_within(found: Array, start: int, end: int, horizons: Ints) -> int:
    """Of the rows from `start` to `end`, move those within their feature's horizon to the front. Return their end."""
    kept = np.uint64(start)
    for number in range(np.uint64(start), np.uint64(end)):
        near = np.int64(found[number, 3]) < horizons[found[number, 0]] << FINE_BITS
        for field in range(4):
            found[kept, field] = found[number, field]
        kept += np.uint64(near)
    return int(np.int64(kept))
