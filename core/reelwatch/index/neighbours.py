"""Nearest neighbours of local features: walk the multi-index, and rerank its postings by their residual codes."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.clusters import Clusters
from reelwatch.index.directory import locate_all
from reelwatch.index.intrinsics import prefetch
from reelwatch.index.multisequence import EXHAUSTED, Ints, advance, begin, new_walks
from reelwatch.index.quantizer import rank_keys
from reelwatch.index.rerank import FINE_BITS, LEVELS, keep_within, make_tables, scan, three_bytes
from reelwatch.video.picture import Floats

TIME_BITS = 27
_ROWS_AHEAD = 16
"""How many rows ahead memory is asked for."""


@dataclass(frozen=True, slots=True)
class Effort:
    """How far each feature's search goes. Larger values find more and cost more."""

    cells: int
    postings: int
    """No further cell is opened once this many postings have been."""
    neighbours: int
    radius: float
    """Squared L2 distance between RootSIFT descriptors, which have length 1."""
    stop_share: float = 1.0
    """A cell is a stop word, and never opened, if its postings exceed `postings` and this share of all keyframes."""


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Pairs of a query feature and a posting, one to a row."""

    features: Ints
    keyframes: Ints
    """`serial << TIME_BITS | time`."""
    shapes: Ints
    distances: Floats
    cell_sizes: Ints
    horizons: Floats
    """For each query feature, the distance up to which all that was seen was kept."""


def find_neighbours(clusters: Clusters, vectors: Floats, effort: Effort) -> Neighbours:
    quantizer = clusters.codebooks.features
    cells, distances = _walk(vectors, quantizer.padded_words, quantizer.size, effort.cells)
    sizes: Ints = np.zeros(cells.shape, np.int64)
    spans = [locate_all(*part.shard.point_directory, cells, sizes, 1) for part in clusters.shards]
    if clusters.dead_points:
        locate_all(*clusters.dead_points, cells, sizes, -1)
    _close_cells(sizes, effort.postings, max(effort.postings, int(effort.stop_share * clusters.keyframes)))

    # A histogram of each feature's distances gives a cut-off that does not depend on the order of the postings.
    histograms, horizons = np.zeros((len(vectors), LEVELS + 1), np.int32), np.full(len(vectors), LEVELS, np.int64)
    scale = np.float32((LEVELS << FINE_BITS) / effort.radius)
    tables = make_tables(vectors, quantizer.residuals, quantizer.biases, scale)
    cutoff = scale, effort.neighbours, histograms, horizons
    seen = []
    for part, located in zip(clusters.shards, spans, strict=True):
        shard = part.shard
        life = shard.point_places, shard.feature_models, part.alive, part.whole
        seen.append(scan(located, shard.point_codes, life, tables, distances, sizes, *cutoff))
    columns = [np.empty((5, 0), np.int64)]
    for part, found in zip(clusters.shards, seen, strict=True):
        shard = part.shard
        places = shard.point_places, shard.feature_models, shard.feature_times, shard.serials
        columns.append(_resolve(found, horizons, sizes, *places))
    features, keyframes, shapes, steps, counts = np.hstack(columns)
    return Neighbours(features, keyframes, shapes, steps / scale, counts, (horizons << FINE_BITS) / scale)


@njit(cache=True, nogil=True)
def _walk(vectors: Floats, words: Floats, size: int, count: int) -> tuple[Ints, Ints]:
    span, count = words.shape[1], min(count, size * size)
    cells, distances = np.empty((len(vectors), count), np.int64), np.empty((len(vectors), count), np.int64)
    keys, scratch, walk = np.empty((2, size), np.uint32), np.empty(size, np.float32), new_walks(1, size)[0]
    for row in range(len(vectors)):
        for half in range(2):
            rank_keys(vectors[row, half * span : (half + 1) * span], words[half], 2, scratch, keys[half])
        begin(keys, walk)
        advance(keys, walk, EXHAUSTED, cells[row], distances[row])
    return cells, distances


@njit(cache=True, nogil=True)
def _close_cells(sizes: Ints, budget: int, stop_size: int) -> None:
    """Zero the size of each cell that is not to be opened."""
    for row in range(sizes.shape[0]):
        opened = 0
        for column in range(sizes.shape[1]):
            if opened >= budget or sizes[row, column] > stop_size:
                sizes[row, column] = 0
            opened += sizes[row, column]


@njit(cache=True, nogil=True)
def _resolve(
    found: Array,
    horizons: Ints,
    sizes: Ints,
    places: Array,
    models: Array,
    times: Array,
    serials: Array,
) -> Ints:
    """Columns of feature, keyframe, shape, distance and cell size, for the rows within the final horizons."""
    count = keep_within(found, 0, len(found), horizons)
    out = np.empty((5, count), np.int64)
    for number in range(count):
        later = np.int64(found[min(number + _ROWS_AHEAD, count - 1), 2])
        prefetch(places, 6 * later)
        feature, column, posting = found[number, 0], found[number, 1], found[number, 2]
        out[0, number], out[1, number] = feature, three_bytes(places, posting, 0)
        out[2, number] = three_bytes(places, posting, 3)
        out[3, number], out[4, number] = found[number, 3], sizes[feature, column]
    for number in range(count):
        keyframe = out[1, number]
        out[1, number] = serials[models[keyframe]] << TIME_BITS | times[keyframe]
    return out
