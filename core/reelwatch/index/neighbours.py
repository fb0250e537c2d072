"""Nearest neighbours of local features: walk the multi-index, and rerank its postings by their residual codes."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reelwatch.index.arrays import Array
from reelwatch.index.clusters import Clusters
from reelwatch.index.directory import cell_sizes, locate
from reelwatch.index.multisequence import EXHAUSTED, Ints, advance, begin, new_walks
from reelwatch.index.quantizer import PARTS, UNIT, rank_keys
from reelwatch.video.picture import Floats

TIME_BITS = 27
_LEVELS = 256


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
    cells, distances = _walk(vectors, quantizer.words, effort.cells)
    sizes: Ints = np.zeros(cells.shape, np.int64)
    for part in clusters.parts:
        sizes += cell_sizes(*part.shard.point_directory, cells)
    if clusters.graves:
        sizes -= cell_sizes(*clusters.graves, cells)
    _close_cells(sizes, effort.postings, max(effort.postings, int(effort.stop_share * clusters.keyframes)))

    # A histogram of each feature's distances gives a cut-off that does not depend on the order of the postings.
    histograms, horizons = np.zeros((len(vectors), _LEVELS + 1), np.int32), np.full(len(vectors), _LEVELS, np.int64)
    scale = np.float32(_LEVELS / effort.radius)
    plan = vectors, quantizer.residuals, quantizer.biases, cells, distances, sizes
    cutoff = scale, effort.neighbours, histograms, horizons
    seen = []
    for part in clusters.parts:
        shard = part.shard
        life = shard.point_keyframes, shard.feature_models, part.alive, part.whole
        arguments = *shard.point_directory, shard.point_codes, life, *plan, *cutoff
        seen.append(_scan(*arguments))
    rows = [np.empty((0, 5), np.int64)]
    for part, found in zip(clusters.parts, seen, strict=True):
        shard = part.shard
        places = shard.point_keyframes, shard.point_shapes, shard.feature_models, shard.feature_times, shard.serials
        rows.append(_resolve(found, horizons, sizes, *places))
    features, keyframes, shapes, levels, counts = np.concatenate(rows).T.copy()
    return Neighbours(features, keyframes, shapes, (levels + 0.5) / scale, counts, horizons / scale)


@njit(cache=True, nogil=True)
def _walk(vectors: Floats, words: Floats, count: int) -> tuple[Ints, Ints]:
    _, span, size = words.shape
    count = min(count, size * size)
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


@njit(cache=True, nogil=True, fastmath=True)
def _scan(
    occupied: Array,
    ranks: Array,
    offsets: Array,
    codes: Array,
    life: tuple[Array, Array, Array, bool],
    vectors: Floats,
    residuals: Floats,
    biases: Floats,
    cells: Ints,
    distances: Ints,
    sizes: Ints,
    scale: np.float32,
    wanted: int,
    histograms: Array,
    horizons: Ints,
) -> Ints:
    """Rows of feature, column in `cells`, posting and distance level, for postings within the feature's horizon.

    The last entry of a feature's histogram is how many postings lie within its horizon.
    """
    keyframes, models, alive, whole = life
    table, spans = np.empty((8, 256), np.float32), np.empty((cells.shape[1], 3), np.int64)
    table[PARTS] = biases * scale
    found = [np.int64(0) for _ in range(0)]
    for row in range(len(vectors)):
        count = 0
        for column in range(cells.shape[1]):
            if sizes[row, column]:
                spans[count, 0], spans[count, 1] = locate(occupied, ranks, offsets, cells[row, column])
                spans[count, 2] = column
                count += spans[count, 1] > spans[count, 0]
        if not count:
            continue
        table[:PARTS] = 0
        for part in range(PARTS):
            for axis in range(residuals.shape[1]):
                factor = np.float32(-2) * scale * vectors[row, axis * PARTS + part]
                for pick in range(256):
                    table[part, pick] += factor * residuals[part, axis, pick]
        horizon = horizons[row]
        for span in range(count):
            column = spans[span, 2]
            base = np.float32(distances[row, column]) * scale / np.float32(UNIT)
            for posting in range(np.uint64(spans[span, 0]), np.uint64(spans[span, 1])):
                code, distance = codes[posting], base
                for part in range(8):
                    distance += table[part, code >> np.uint64(8 * part) & np.uint64(255)]
                if distance < horizon and (whole or alive[models[keyframes[posting]]]):
                    level = max(int(distance), 0)
                    for value in (np.int64(row), column, np.int64(posting), np.int64(level)):
                        found.append(value)
                    histograms[row, level] += 1
                    histograms[row, _LEVELS] += 1
                    while histograms[row, _LEVELS] - histograms[row, horizon - 1] >= wanted:
                        horizon -= 1
                        histograms[row, _LEVELS] -= histograms[row, horizon]
        horizons[row] = horizon
    return np.array(found).reshape(-1, 4)


@njit(cache=True, nogil=True)
def _resolve(
    found: Ints,
    horizons: Ints,
    sizes: Ints,
    keyframes: Array,
    shapes: Array,
    models: Array,
    times: Array,
    serials: Array,
) -> Ints:
    rows, count = np.empty((len(found), 5), np.int64), 0
    for number in range(len(found)):
        feature, column, posting, level = found[number, 0], found[number, 1], found[number, 2], found[number, 3]
        if level < horizons[feature]:
            keyframe = keyframes[posting]
            rows[count, 0], rows[count, 1] = feature, serials[models[keyframe]] << TIME_BITS | times[keyframe]
            rows[count, 2] = shapes[posting, 0] | shapes[posting, 1] << 8 | shapes[posting, 2] << 16
            rows[count, 3], rows[count, 4] = level, sizes[feature, column]
            count += 1
    return rows[:count]
