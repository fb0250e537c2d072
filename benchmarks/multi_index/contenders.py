"""The indexes that are compared. All have 8-byte codes, and learn from the same sample."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from benchmarks.multi_index.dataset import Dataset, cached
from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Block
from reelwatch.index.clusters import Clusters, LiveShard
from reelwatch.index.codebook import Codebooks
from reelwatch.index.neighbours import Effort, find_neighbours
from reelwatch.index.quantizer import Quantizer
from reelwatch.index.shard import Shard
from reelwatch.index.training import train_quantizer
from reelwatch.video.picture import Floats

TOP = 10
_BATCH = 250
"""About as many features as one live query has."""
_PER_KEYFRAME = 250
_RADIUS = 0.5

Search = Callable[[Floats], Array]
"""From descriptors to the rows of their TOP nearest neighbours, nearest first, and -1 where there are fewer."""


@dataclass(frozen=True)
class Contender:
    name: str
    settings: Mapping[str, Search]


def multi_index(data: Dataset, work: Path, words: int, dimensions: int) -> Clusters:
    """One shard, in which a posting's keyframe and shape spell its row in `data.base`."""
    stem = f"reelwatch-{words}-{dimensions}"
    rng = np.random.default_rng(0)
    arrays = cached(work / f"{stem}.npz", lambda: asdict(train_quantizer(data.training, words, 2, rng, dimensions)))
    quantizer = Quantizer(power=int(arrays.pop("power")), **arrays)
    codebooks, path = Codebooks(Codebooks.default().frames, quantizer), work / f"{stem}.shard"
    if not path.exists():
        block = _block(*quantizer.encode(quantizer.project(data.base)))
        Shard.build([0], lambda _: block, codebooks, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    shard = Shard.open(path)
    return Clusters(codebooks, shards=(LiveShard(shard, np.ones(1, bool), True),), keyframes=len(shard.feature_times))


def _block(cells: Array, codes: Array) -> Block:
    keyframes, places = np.divmod(np.arange(len(cells)), _PER_KEYFRAME)
    counts, none = np.bincount(keyframes), np.empty(0, np.uint32)
    return Block(
        span=none,
        frame_times=none,
        frame_cells=none,
        frame_codes=none,
        frame_boxes=none.reshape(0, 4),
        feature_times=np.arange(len(counts)),
        feature_counts=counts,
        point_cells=cells,
        point_codes=codes,
        point_shapes=np.outer(places, (1, 0, 0)),
        strip=none,
        strip_ends=none,
    )


def reelwatch(data: Dataset, work: Path, words: int, dimensions: int) -> Contender:
    clusters = multi_index(data, work, words, dimensions)

    def search(effort: Effort, queries: Floats) -> Array:
        rows = np.full((len(queries), TOP), -1)
        for start in range(0, len(queries), _BATCH):
            vectors = clusters.codebooks.features.project(queries[start : start + _BATCH])
            near = find_neighbours(clusters, vectors, effort)
            order = np.argsort(near.features + near.distances)
            counts = np.bincount(near.features)
            ranks = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
            best = order[ranks < TOP]
            found = near.keyframes[best] * _PER_KEYFRAME + near.shapes[best]
            rows[start + near.features[best], ranks[ranks < TOP]] = found
        return rows

    # No cell is a stop word: none holds more than _PER_KEYFRAME postings for each keyframe.
    efforts = (
        Effort(cells, cap or len(data.base), TOP, _RADIUS, stop_share=_PER_KEYFRAME) for cells, cap in _limits(1024)
    )
    settings = {f"{effort.cells} cells, {effort.postings} postings": partial(search, effort) for effort in efforts}
    return Contender(f"reelwatch 2x{words}, {dimensions} dimensions", settings)


def _limits(most: int) -> list[tuple[int, int]]:
    """The sweep of every multi-index: cells to visit, and the postings after which to stop (0 for no limit)."""
    return [(cells, cap) for cells in _doubling(most) for cap in (0, 100 + 16 * cells)]


def _doubling(most: int) -> list[int]:
    return [1 << power for power in range(most.bit_length())]


def from_faiss(data: Dataset, work: Path, factory: str) -> Contender:
    path = work / f"{factory}.faiss"
    if not path.exists():
        index: Any = faiss.index_factory(data.base.shape[1], factory)
        if factory.startswith("OPQ"):
            _train_rotation(faiss.downcast_VectorTransform(index.chain.at(0)), data, work / factory.split(",")[0])
        index.train(data.training)
        index.add(data.base)
        faiss.write_index(index, str(path.with_suffix(".part")))
        path.with_suffix(".part").rename(path)
    index = faiss.read_index(str(path))  # which also precomputes the tables of IVFPQ
    lists = faiss.extract_index_ivf(index)

    def search(cells: int, cap: int, queries: Floats) -> Array:
        lists.nprobe, lists.max_codes = cells, cap
        return np.asarray(index.search(queries, TOP)[1])

    limits = _limits(256) if "IMI" in factory else [(cells, 0) for cells in _doubling(32)]
    settings = {f"nprobe {cells}, max_codes {cap}": partial(search, cells, cap) for cells, cap in limits}
    return Contender(f"FAISS {factory}", settings)


def _train_rotation(rotation: Any, data: Dataset, stem: Path) -> None:
    """OPQ is slow to learn, so indexes with the same transform share it."""

    def learn() -> dict[str, Array]:
        rotation.train(data.training)
        return {"matrix": faiss.vector_to_array(rotation.A)}

    faiss.copy_array_to_vector(cached(stem.with_suffix(".npz"), learn)["matrix"], rotation.A)
    rotation.is_trained = True
