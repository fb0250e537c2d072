"""Recall@T: how often the true neighbour is among the first T postings that an index visits, before any reranking."""

from pathlib import Path

import faiss
import matplotlib.pyplot as plt
import numpy as np

from benchmarks.multi_index.dataset import Dataset, cached
from reelwatch.fingerprint.arrays import Array
from reelwatch.index.clusters import Clusters
from reelwatch.index.directory import locate_all
from reelwatch.index.multisequence import EXHAUSTED, advance, begin, new_walks

LONGEST = 1 << 15
_QUERIES, _STEP = 2000, 256


def multi_index_places(data: Dataset, clusters: Clusters) -> Array:
    """For each query, how many postings come before its neighbour's cell, and how many are in that cell."""
    quantizer, directory = clusters.codebooks.features, clusters.shards[0].shard.point_directory
    targets = quantizer.encode(quantizer.project(data.base[data.truth[:_QUERIES]]))[0]
    walk, (cells, distances) = new_walks(1, quantizer.size)[0], np.empty((2, _STEP), np.int64)
    places = np.tile([0, 1], (len(targets), 1))
    for keys, target, place in zip(
        quantizer.keys(quantizer.project(data.queries[:_QUERIES])), targets, places, strict=True
    ):
        begin(keys, walk)
        while place[0] < LONGEST:
            count = advance(keys, walk, EXHAUSTED, cells, distances)
            sizes = np.zeros(count, np.int64)
            locate_all(*directory, cells[None, :count], sizes[None], 1)
            if hit := np.flatnonzero(cells[:count] == target).tolist():
                place[:] = place[0] + sizes[: hit[0]].sum(), sizes[hit[0]]
                break
            place[0] += sizes.sum()
    return places


def inverted_index_places(data: Dataset, work: Path, words: int) -> Array:
    """The same for a plain inverted index, with k-means words in all 128 dimensions."""

    def measure() -> dict[str, Array]:
        k_means = faiss.Kmeans(data.base.shape[1], words, niter=16)
        k_means.train(data.training)
        cells = k_means.assign(data.base)[1]
        sizes, targets = np.bincount(cells, minlength=words), cells[data.truth[:_QUERIES]]
        distances = faiss.pairwise_distances(data.queries[:_QUERIES], k_means.centroids)
        nearer = distances < np.take_along_axis(distances, targets[:, None], axis=1)
        return {"places": np.stack([nearer @ sizes, sizes[targets]], axis=1)}

    return cached(work / f"inverted-{words}.npz", measure)["places"]


def recall_at(places: Array, lengths: Array) -> Array:
    """The order within a cell is arbitrary, so a cell that is cut short counts in proportion."""
    return np.asarray(np.clip((lengths[:, None] - places[:, 0]) / places[:, 1], 0, 1).mean(axis=1))


def plot(curves: dict[str, Array], postings: int, path: Path) -> None:
    lengths = np.geomspace(1, LONGEST, 61)
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, places in curves.items():
        axes.semilogx(lengths, recall_at(places, lengths), label=name)
    axes.set(xlabel=f"T: postings visited, of {postings:,}", ylabel="recall@T", xlim=(1, LONGEST), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=100, metadata={"Software": None})
