"""Search by frame descriptor: the pruned top-K over all shards, then the detailed search among those K."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.clusters import Clusters
from reelwatch.index.multisequence import WORD_BITS, Ints, Keys
from reelwatch.index.pruning import prune
from reelwatch.index.quantizer import PARTS, UNIT
from reelwatch.video.picture import Floats

CLIP_SLACK, CLIP_SHARE = 0.6, 0.55
"""The caps and the radius, as `make_query` takes them, beyond which a model holds no copy of most of a clip."""


@dataclass(frozen=True, slots=True)
class Query:
    """A batch of queries, each of the same number of keyframes. Distances are in 1 / UNIT."""

    vectors: Floats
    """(queries, keyframes, dimensions), projected."""
    keys: Keys
    weights: Ints
    caps: Ints
    """(queries, keyframes): the most that a keyframe adds, as when the model does not show it at all."""
    radii: Ints
    """(queries,): no model further than this is returned."""


@dataclass(frozen=True, slots=True)
class TopK:
    found: list[Ints]
    """For each of the clusters' shards, rows of query, model and distance."""
    scored: int
    """How many models had to be scored in full."""


@dataclass(frozen=True, slots=True)
class Nearby:
    """Reference keyframes close to query keyframes, one to a row."""

    queries: Ints
    keyframes: Ints
    serials: Ints
    times: Ints
    boxes: Floats
    distances: Floats


def make_query(clusters: Clusters, descriptors: Floats, slack: float, share: float = 0.0) -> Query:
    """Cap each keyframe at `slack` beyond its nearest cell. A model must save over `share` of the total slack."""
    quantizer = clusters.codebooks.frames
    queries, keyframes, _ = descriptors.shape
    vectors = quantizer.project(descriptors)
    keys = quantizer.keys(vectors.reshape(queries * keyframes, -1)).reshape(queries, keyframes, 2, -1)
    caps = (keys.min(axis=3) >> WORD_BITS).sum(axis=2, dtype=np.int64) + round(slack * UNIT)
    radii = caps.sum(axis=1) - round(share * slack * UNIT * keyframes) - 1
    return Query(vectors, keys, np.ones(keyframes, np.int64), caps, radii)


def top_k(clusters: Clusters, query: Query, k: int) -> TopK:
    """Each query's K nearest models within its radius, and all that tie with the K-th."""
    best = np.repeat(query.radii[:, None], k, axis=1)
    found, scored = [], 0
    for part in clusters.shards:
        shard = part.shard
        arrays = shard.frame_starts, shard.frame_words, *shard.model_directory, shard.models, part.alive
        rows, count = _prune_each(arrays, query.keys, query.weights, query.caps, best)
        found.append(rows)
        scored += count
    return TopK([rows[rows[:, 2] <= best[rows[:, 0], -1]] for rows in found], scored)


@njit(cache=True, nogil=True)
def _prune_each(
    arrays: tuple[Array, Array, Array, Array, Array, Array, Array], keys: Keys, weights: Ints, caps: Ints, best: Ints
) -> tuple[Ints, int]:
    rows, scored = np.empty((0, 3), np.int64), 0
    for query in range(len(keys)):
        models, distances, count = prune(*arrays, keys[query], weights, caps[query], best[query])
        more = np.empty((len(rows) + len(models), 3), np.int64)
        for row in range(len(rows)):
            more[row, 0], more[row, 1], more[row, 2] = rows[row, 0], rows[row, 1], rows[row, 2]
        for row in range(len(models)):
            more[len(rows) + row, 0], more[len(rows) + row, 1], more[len(rows) + row, 2] = (
                query,
                models[row],
                distances[row],
            )
        rows, scored = more, scored + count
    return rows, scored


def detail(clusters: Clusters, query: Query, top: TopK, radius: float) -> Nearby:
    """The top models' keyframes within `radius` of a query keyframe, by L1 distance to their full codes."""
    quantizer = clusters.codebooks.frames
    columns: list[list[Array]] = [[np.empty(0, np.int64)] * 4 + [np.empty((0, 4)), np.empty(0)]]
    for part, rows in zip(clusters.shards, top.found, strict=True):
        if len(rows):
            shard = part.shard
            arrays = shard.frame_starts, shard.frame_words, shard.frame_codes, quantizer.centres, quantizer.offsets
            near = _detail(*arrays, rows, query.vectors, query.keys, query.caps, round(radius * UNIT))
            if len(near):
                queries, keyframes, models, frames, distances = near.T
                places = shard.serials[models], shard.frame_times[frames], shard.frame_boxes[frames] / 255
                columns.append([queries, keyframes, *places, distances / UNIT])
    return Nearby(*map(np.concatenate, zip(*columns, strict=True)))


@njit(cache=True, nogil=True, fastmath=True)
def _detail(
    starts: Array,
    words: Array,
    codes: Array,
    centres: Floats,
    offsets: Floats,
    rows: Ints,
    vectors: Floats,
    keys: Keys,
    caps: Ints,
    radius: int,
) -> Ints:
    span, near = centres.shape[2], [np.int64(0) for _ in range(0)]
    rest = np.empty(2 * span, np.float32)
    for row in range(len(rows)):
        query, model = rows[row, 0], rows[row, 1]
        for k in range(vectors.shape[1]):
            for frame in range(starts[model], starts[model + 1]):
                first, second = words[frame, 0], words[frame, 1]
                apart = (keys[query, k, 0, first] >> WORD_BITS) + (keys[query, k, 1, second] >> WORD_BITS)
                if apart >= caps[query, k]:
                    continue
                for axis in range(span):
                    rest[axis] = vectors[query, k, axis] - centres[0, first, axis]
                    rest[span + axis] = vectors[query, k, span + axis] - centres[1, second, axis]
                code, distance = codes[frame], np.float32(0)
                for part in range(PARTS):
                    pick = code >> np.uint64(8 * part) & np.uint64(255)
                    for axis in range(offsets.shape[2]):
                        distance += abs(rest[axis * PARTS + part] - offsets[part, pick, axis])
                if distance * UNIT <= radius:
                    for value in (query, np.int64(k), model, np.int64(frame), np.int64(distance * UNIT)):
                        near.append(value)
    return np.array(near).reshape(-1, 5)
