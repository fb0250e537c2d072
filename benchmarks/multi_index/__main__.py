"""Queries a second at equal recall and code size, against FAISS, on one thread.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.multi_index VIDEOS WORK

Descriptors, true neighbours and indexes are kept in WORK for the next run; use a new one for other videos.
The sweep's every point is written to WORK/sweep.csv, and the plot to WORK/recall-at-t.png.
"""

import argparse
import csv
import time
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import cv2
import faiss
import numpy as np

from benchmarks.multi_index import short_lists
from benchmarks.multi_index.contenders import TOP, Contender, from_faiss, multi_index, reelwatch
from benchmarks.multi_index.dataset import Dataset, load_dataset
from reelwatch.index.training import DIMENSIONS, FEATURE_WORDS
from reelwatch.model.errors import VideoError

OURS = ((FEATURE_WORDS, DIMENSIONS), (1024, DIMENSIONS), (1024, 42))
FAISS = (
    "IMI2x10,PQ8np",
    "OPQ8_32,IMI2x8,PQ8np",
    "OPQ8_32,IMI2x9,PQ8np",
    "OPQ8_32,IMI2x10,PQ8np",
    "OPQ8_32,IMI2x11,PQ8np",
    "OPQ16_32,IVF4096,PQ16x4fsr",
    "OPQ16_32,IVF16384_HNSW32,PQ16x4fsr",
)
TARGETS = {1: (0.4, 0.45, 0.5), TOP: (0.65, 0.75, 0.8, 0.85)}


@dataclass
class Point:
    index: str
    setting: str
    recall_at_1: float
    recall_at_10: float
    queries_a_second: float

    def recall(self, top: int) -> float:
        return self.recall_at_1 if top == 1 else self.recall_at_10


def sweep(contenders: list[Contender], data: Dataset, rounds: int) -> list[Point]:
    """Each setting's best CPU time. Rounds run through all contenders, so that a busy spell favours none."""
    points: dict[tuple[str, str], Point] = {}
    for _ in range(rounds):
        for contender in contenders:
            for setting, search in contender.settings.items():
                search(data.queries[:10])
                start = time.process_time()
                rows = search(data.queries)
                speed = len(rows) / (time.process_time() - start)
                hits = rows == data.truth[:, None]
                point = Point(contender.name, setting, hits[:, 0].mean(), hits.any(axis=1).mean(), speed)
                point = points.setdefault((contender.name, setting), point)
                point.queries_a_second = max(point.queries_a_second, speed)
    return list(points.values())


def speed_at(points: list[Point], top: int, target: float) -> float | None:
    """Interpolated between the settings that no other beats on both recall and speed."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: -point.queries_a_second):
        if not front or point.recall(top) > front[-1].recall(top):
            front.append(point)
    if front[-1].recall(top) < target:
        return None
    recalls, speeds = [point.recall(top) for point in front], [point.queries_a_second for point in front]
    return float(np.exp(np.interp(target, recalls, np.log(speeds))))


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    for row in (heads, ["---"] + ["---:"] * (len(heads) - 1), *rows):
        print("|", " | ".join(row), "|")
    print()


def print_speeds(points: list[Point]) -> None:
    targets = [(top, target) for top, levels in TARGETS.items() for target in levels]
    rows = []
    for name in dict.fromkeys(point.index for point in points):
        own = [point for point in points if point.index == name]
        speeds = [speed_at(own, *target) for target in targets]
        ceilings = [f"{max(point.recall(top) for point in own):.3f}" for top in TARGETS]
        rows.append([name, *(f"{speed / 1000:.0f}" if speed else "-" for speed in speeds), *ceilings])
    print("Thousands of queries a second at each recall:\n")
    print_table(
        ["index", *(f"R@{top} {target}" for top, target in targets), *(f"best R@{top}" for top in TARGETS)], rows
    )


def compare_short_lists(data: Dataset, work: Path) -> None:
    clusters = multi_index(data, work, FEATURE_WORDS, DIMENSIONS)
    curves = {
        f"multi-index, 2 x {FEATURE_WORDS} words": short_lists.multi_index_places(data, clusters),
        f"inverted index, {FEATURE_WORDS} words": short_lists.inverted_index_places(data, work, FEATURE_WORDS),
    }
    short_lists.plot(curves, len(data.base), work / "recall-at-t.png")
    lengths = np.array([10, 100, 1000, 10_000, 30_000])
    rows = [[name, *(f"{r:.3f}" for r in short_lists.recall_at(places, lengths))] for name, places in curves.items()]
    print_table(["recall@T", *(f"T = {length:,}" for length in lengths)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="times each setting is timed")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    try:
        data = load_dataset(arguments.videos, work)
    except VideoError as error:
        parser.error(str(error))
    print(f"{len(data.base):,} descriptors, {len(data.queries):,} queries")
    print(f"FAISS {faiss.__version__} ({faiss.get_compile_options().strip()})\n", flush=True)
    contenders = [reelwatch(data, work, *shape) for shape in OURS] + [from_faiss(data, work, name) for name in FAISS]
    points = sweep(contenders, data, arguments.rounds)
    with (work / "sweep.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[field.name for field in fields(Point)], *map(astuple, points)])
    print_speeds(points)
    compare_short_lists(data, work)


if __name__ == "__main__":
    main()
