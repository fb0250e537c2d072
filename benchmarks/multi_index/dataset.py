"""RootSIFT descriptors from videos, queries from held-out frames, and each query's true nearest neighbour."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.features import DIMENSIONS, find_features
from reelwatch.ingest import find_videos
from reelwatch.model.errors import VideoError
from reelwatch.video.decode import open_video
from reelwatch.video.picture import WHOLE, Floats

RATE, POINTS, PIXELS = 6, 600, 384 * 216
HELD_OUT = 25
"""One sampled frame in this many gives queries and is not indexed."""
BASE, QUERIES, TRAINING = 2_000_000, 4000, 150_000


@dataclass(frozen=True)
class Dataset:
    base: Floats
    training: Floats
    queries: Floats
    truth: Array
    """The row of `base` nearest to each query by L2 distance in all 128 dimensions."""


def cached(path: Path, make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    if not path.exists():
        unfinished = path.with_suffix(".part.npz")
        np.savez(unfinished, allow_pickle=False, **make())
        unfinished.rename(path)
    with np.load(path) as arrays:
        return dict(arrays)


def load_dataset(videos: Path, work: Path) -> Dataset:
    found = cached(work / "descriptors.npz", lambda: _describe(videos))
    base, queries = found["base"], found["queries"]
    truth = cached(work / "truth.npz", lambda: {"truth": _nearest(base, queries)})["truth"]
    return Dataset(base, base[np.random.default_rng(1).permutation(len(base))[:TRAINING]], queries, truth)


def _describe(videos: Path) -> dict[str, Array]:
    frames = []
    for path in sorted(find_videos([videos])):
        with open_video(path) as video:
            frames += [find_features(picture, WHOLE, POINTS, PIXELS).descriptors for picture in video.sample(RATE)]
    if sum(map(len, frames)) < 2 * TRAINING:
        raise VideoError(f"the videos in {videos} give fewer than {2 * TRAINING:,} descriptors")
    rng = np.random.default_rng(0)
    queries = rng.permutation(np.concatenate(frames[::HELD_OUT]))[:QUERIES]
    del frames[::HELD_OUT]
    # Frozen frames repeat descriptors exactly, which would leave "the" nearest neighbour undefined.
    distinct = np.unique(np.concatenate(frames).view(f"V{4 * DIMENSIONS}"))
    return {
        "base": distinct[rng.permutation(len(distinct))[:BASE]].view(np.float32).reshape(-1, DIMENSIONS),
        "queries": queries,
    }


def _nearest(base: Floats, queries: Floats) -> Array:
    return np.asarray(faiss.knn(queries, base, 1)[1][:, 0])
