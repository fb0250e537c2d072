"""The pruned top-K beside a compiled linear scan, and beside Algorithm 1 with each refinement in turn.

    python -m benchmarks.top_k --footage DIR --large DIR

All score a model with the same kernel, and each answer is checked against the scan's. Times include the query's
distance tables. A copy's query is 60 s of a catalog's model, decoded from its codes, with the noise of a real copy.
The other queries are the footage, at one keyframe a second, or one look.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from numba import njit

from reelwatch import Catalog
from reelwatch.fingerprint import frame
from reelwatch.fingerprint.arrays import Array
from reelwatch.index.clusters import Clusters
from reelwatch.index.directory import locate
from reelwatch.index.multisequence import Ints, Keys, advance, begin, frontier, new_walks
from reelwatch.index.pruning import model_distance
from reelwatch.index.topk import CLIP_SHARE, CLIP_SLACK, Query, make_query, top_k
from reelwatch.ingest import find_videos
from reelwatch.match.options import FrameSearch
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import Floats

K, SECONDS, NOISE = 10, 60, 0.03
NO_RADIUS = 1 << 60


@njit(cache=True)
def _scan(starts: Array, words: Array, keys: Keys, weights: Ints, caps: Ints) -> Ints:
    distances, floors = np.empty(len(starts) - 1, np.int64), np.zeros(len(weights), np.int64)
    for model in range(len(distances)):
        distances[model] = model_distance(
            words, starts[model], starts[model + 1], keys, weights, caps, NO_RADIUS, floors
        )
    return distances


@njit(cache=True)
def _algorithm_1(
    shard: tuple[Array, Array, Array, Array, Array, Array],
    keys: Keys,
    weights: Ints,
    caps: Ints,
    best: Ints,
    summed: bool,
) -> None:
    """Each pass takes every keyframe's next cell and scores each new model. `summed` stops on the frontiers' sum."""
    starts, words, occupied, ranks, offsets, postings = shard
    count, seen, unseen = len(weights), np.zeros(len(starts) - 1, np.bool_), len(starts) - 1
    walks, floors, zeros = new_walks(count, keys.shape[2]), np.empty(count, np.int64), np.zeros(count, np.int64)
    cell, distance = np.empty(1, np.int64), np.empty(1, np.int64)
    for k in range(count):
        begin(keys[k], walks[k])
    while unseen:
        for k in range(count):
            floors[k] = min(frontier(walks[k]), caps[k])
        if ((weights * floors).sum() if summed else weights.sum() * floors.min()) >= best[-1] or (floors == caps).all():
            return
        for k in range(count):
            if advance(keys[k], walks[k], caps[k], cell, distance):
                start, end = locate(occupied, ranks, offsets, cell[0])
                for model in postings[start:end]:
                    if not seen[model]:
                        seen[model], unseen = True, unseen - 1
                        found = model_distance(
                            words, starts[model], starts[model + 1], keys, weights, caps, NO_RADIUS, zeros
                        )
                        if found < best[-1]:
                            best[-1] = found
                            best.sort()


def scan(clusters: Clusters, query: Query, k: int) -> Ints:
    arguments = query.keys[0], query.weights, query.caps[0]
    found = [_scan(part.shard.frame_starts, part.shard.frame_words, *arguments)[part.alive] for part in clusters.shards]
    return np.sort(np.concatenate(found))[:k]


def algorithm_1(clusters: Clusters, query: Query, k: int, summed: bool) -> Ints:
    best = np.full(k, query.caps.sum())
    for shard in (part.shard for part in clusters.shards):
        arrays = shard.frame_starts, shard.frame_words, *shard.model_directory, shard.models
        _algorithm_1(arrays, query.keys[0], query.weights, query.caps[0], best, summed)
    return best


def pruned(clusters: Clusters, query: Query, k: int, radius: bool) -> Ints:
    query = query if radius else replace(query, radii=query.caps.sum(axis=1))
    return np.sort(np.concatenate([rows[:, 2] for rows in top_k(clusters, query, k).found]))[:k]


METHODS: dict[str, Callable[[Clusters, Query, int], Ints]] = {
    "linear scan": scan,
    "Algorithm 1": partial(algorithm_1, summed=False),
    "+ stop on the frontiers' sum": partial(algorithm_1, summed=True),
    "+ bound each touched model": partial(pruned, radius=False),
    "+ radius (reelwatch)": partial(pruned, radius=True),
}


def copies(clusters: Clusters, count: int, rng: np.random.Generator) -> list[Floats]:
    quantizer, queries = clusters.codebooks.frames, list[Floats]()
    while len(queries) < count:
        shard = clusters.shards[rng.integers(len(clusters.shards))].shard
        model = rng.integers(len(shard.serials))
        start, end = shard.frame_starts[model : model + 2]
        times = shard.frame_times[start:end]
        if len(times) and times[-1] - times[0] > SECONDS * RATE:
            rows = start + np.searchsorted(times, times[0] + RATE * np.arange(SECONDS), "right") - 1
            cells = shard.frame_words[rows].astype(np.uint32) @ np.array([quantizer.size, 1], np.uint32)
            vectors = quantizer.decode(cells, shard.frame_codes[rows])
            queries.append((vectors + rng.normal(0, NOISE, vectors.shape)) @ quantizer.basis.T + quantizer.mean)
    return queries


def real_keyframes(footage: Path, count: int, rng: np.random.Generator) -> Floats:
    descriptors: list[Floats] = []
    for path in rng.permutation(np.array(find_videos([footage]))):
        with open_video(path) as video:
            descriptors += (frame.describe(frame.thumbnail(picture.luma, np.eye(3))) for picture in video.sample(1))
        if len(descriptors) >= count:
            break
    return np.array(descriptors[:count])


def measure(clusters: Clusters, queries: list[Floats], slack: float, share: float, k: int) -> dict[str, float]:
    """Each method's median CPU milliseconds."""
    spent: dict[str, list[float]] = {name: [] for name in METHODS}
    for descriptors in queries[:1] + queries:
        answers = {}
        for name, method in METHODS.items():
            start = time.process_time()
            query = make_query(clusters, descriptors[None], slack, share)
            found = method(clusters, query, k)
            spent[name].append(1000 * (time.process_time() - start))
            answers[name] = found[found <= query.radii[0]].tolist()
        if any(answer != answers["linear scan"] for answer in answers.values()):
            raise SystemExit(f"the answers differ: {answers}")
    return {name: median(times[1:]) for name, times in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True)
    parser.add_argument("--large", type=Path, required=True, help="a catalog from benchmarks.large_catalog")
    parser.add_argument("--queries", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    with Catalog(args.large) as catalog:
        clusters, real = catalog.clusters(), real_keyframes(args.footage, args.queries * SECONDS, rng)
        looks = list(real[:: SECONDS // 4, None])
        columns = {
            "60 s copy": measure(clusters, copies(clusters, args.queries, rng), CLIP_SLACK, CLIP_SHARE, K),
            "60 s, no copy": measure(
                clusters, list(real.reshape(-1, SECONDS, real.shape[1])), CLIP_SLACK, CLIP_SHARE, K
            ),
            "one segment": measure(clusters, looks, FrameSearch().slack, 0.0, FrameSearch().k),
        }
    print("| method | " + " | ".join(columns) + " |\n|" + " --- |" * (len(columns) + 1))
    for name in METHODS:
        cells = (f"{times[name]:.3g} ms ({times['linear scan'] / times[name]:.1f}x)" for times in columns.values())
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
