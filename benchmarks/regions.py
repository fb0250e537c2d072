"""Region queries: is the right reference first, and what do TF-IDF, stop words and expansion each add?

    python benchmarks/regions.py FOLDER [--queries N] [--seed S] [--data DIR] [--default-only]

A query is a quarter of a frame's area, from a random video, time and place, rescaled and saved as JPEG.
No query is left out for being blank or blurred.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from reelwatch import Catalog
from reelwatch.ingest import Added, add_videos, find_videos
from reelwatch.search.image import THOROUGH, ImageSearch, search_image
from reelwatch.search.query_image import read_still
from reelwatch.video.decode import open_video
from reelwatch.video.picture import Floats, Gray, Warp, box_transform

SHOWN_RATE, SHOWN_CORRELATION = 2, 0.9
"""A time shows the region if the same place then has detail that correlates this well with the query's."""


@dataclass(frozen=True)
class Query:
    path: Path
    reference: str
    time: float
    shown: list[float]
    """The other times that show the region, at least a second from its own."""


def variants() -> dict[str, ImageSearch]:
    words = THOROUGH.words
    return {
        "everything": THOROUGH,
        "no TF-IDF": replace(THOROUGH, words=replace(words, tf_idf=False)),
        "no stop words": replace(THOROUGH, words=replace(words, effort=replace(words.effort, stop_share=1e6))),
        "no expansion": replace(THOROUGH, expansion=False),
    }


def frame_at(path: Path, seconds: float) -> Image.Image:
    """The upright frame on screen at a time from the first frame's."""
    with av.open(str(path), metadata_errors="replace") as container:
        frames = container.decode(video=0)
        first = chosen = next(frames)
        for frame in frames:
            if frame.time - first.time > seconds:
                break
            chosen = frame
        return Image.fromarray(chosen.to_ndarray(format="rgb24")).rotate(first.rotation, expand=True)


def detail(luma: Gray, view: Floats) -> Floats:
    levels = Warp(view, (48, 48))(luma).astype(np.float32)
    fine = (levels - cv2.GaussianBlur(levels, (0, 0), 3)).ravel()
    return np.asarray(fine / (np.linalg.norm(fine) + 1e-6))


def make_query(video: Added, path: Path, rng: np.random.Generator) -> Query:
    seconds = rng.uniform(0, video.reference.duration)
    image = frame_at(video.path, seconds)
    left, top = rng.uniform(0, 0.5, 2)
    box = left, top, left + 0.5, top + 0.5
    height = image.height / 2 * rng.uniform(0.6, 1.6)
    size = max(16, round(height * video.reference.aspect)), max(16, round(height))
    part = image.resize(size, Image.Resampling.BICUBIC, tuple(np.multiply(box, image.size * 2)))
    part.save(path, quality=int(rng.integers(60, 91)))
    own, view = detail(np.array(part.convert("L")), np.eye(3)), box_transform(box)
    with open_video(video.path) as opened:
        others = (picture for picture in opened.sample(SHOWN_RATE) if abs(picture.time - seconds) >= 1)
        shown = [picture.time for picture in others if detail(picture.luma, view) @ own >= SHOWN_CORRELATION]
    return Query(path, video.reference.id, seconds, shown)


def measure(catalog: Catalog, queries: list[Query], search: ImageSearch) -> tuple[list[str], list[str]]:
    """A row of the table, and a line for each wrongly verified result."""
    first = verified = timed = found = 0
    wrong, seconds = [], []
    for query in queries:
        start, still = time.process_time(), read_still(query.path)
        assert still
        results = search_image(catalog, still.picture(), 10, search)
        seconds.append(time.process_time() - start)
        for rank, result in enumerate(results):
            if result.reference == query.reference:
                first, verified = first + (rank == 0), verified + result.verified
                timed += rank == 0 and abs(result.reference_start - query.time) <= 1
                found += sum(any(a - 0.2 <= t <= b + 0.2 for a, b in result.spans) for t in query.shown)
            elif result.verified:
                wrong.append(f"{query.reference} at {query.time:.1f} s as {result.reference}, score {result.score}")
    shares = [f"{count / len(queries):.3f}" for count in (first, timed, verified)]
    others = found / max(sum(len(query.shown) for query in queries), 1)
    return [*shares, f"{others:.3f}", str(len(wrong)), f"{1000 * np.median(seconds):.0f}"], wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--queries", type=int, help="by default one for each video")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--data", type=Path, help="keep the catalog here, for the next run")
    parser.add_argument("--default-only", action="store_true", help="measure only the search that the product uses")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, Catalog(arguments.data or Path(scratch, "catalog")) as catalog:
        with catalog.writer() as writer:
            outcomes = list(add_videos(writer, [(path.stem, path) for path in find_videos([arguments.folder])]))
        videos = sorted((one for one in outcomes if isinstance(one, Added)), key=lambda video: video.path)
        if not videos:
            parser.error(f"there is no video in {arguments.folder}")
        catalog.merge()
        catalog.refresh()
        rng = np.random.default_rng(arguments.seed)
        order = np.resize(rng.permutation(len(videos)), arguments.queries or len(videos))
        queries = [make_query(videos[index], Path(scratch, f"{n}.jpg"), rng) for n, index in enumerate(order)]
        minutes = sum(video.reference.duration for video in videos) / 60
        print(f"{len(videos)} references, {minutes:.0f} minutes; {len(queries)} queries, seed {arguments.seed}\n")
        print("| search | right first | and within 1 s | verified | other times found | wrongly verified | CPU ms |")
        print("| --- " * 7 + "|")
        mistakes = {}
        for name, search in list(variants().items())[: 1 if arguments.default_only else None]:
            row, mistakes[name] = measure(catalog, queries, search)
            print("|", " | ".join([name, *row]), "|", flush=True)
        for line in mistakes["everything"]:
            print("wrongly verified:", line)


if __name__ == "__main__":
    main()
