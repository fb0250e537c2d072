"""Builds a catalog of many hours whose fingerprints have the statistics of real ones.

    python -m benchmarks.large_catalog --footage DIR --out DIR [--hours 16 160 1600]

Each reference is 152 s, a random run of the footage's clips, keeping their keyframe times and point counts.

- A clip's frame descriptors are flipped at random and turned 30 to 45 degrees towards another real descriptor.
- A point is a real RootSIFT descriptor, of the footage or of a photograph, with noise added. It keeps its cell and
  four of its code's seven bytes, takes the other three from another point, and gets a random place.
- The strip is the clip's, as a negative, so it costs what a real one does and matches nothing.
"""

import argparse
import json
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numba import njit

from reelwatch import Catalog, Reference
from reelwatch.fingerprint import frame
from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Block, join_chunks
from reelwatch.fingerprint.features import find_features, pack_shapes
from reelwatch.fingerprint.keyframes import KeyframeChooser
from reelwatch.fingerprint.strip import CHUNK, encode_chunk, strip_size
from reelwatch.index.codebook import Codebooks
from reelwatch.index.encoder import BLOCK_FRAMES, OVERLAP
from reelwatch.index.quantizer import PARTS
from reelwatch.ingest import find_videos
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import WHOLE, Floats, Warp, box_transform
from tools.default_codebook import sample_pictures

CHUNKS, ASPECT = 38, 16 / 9
POOL = 3_000_000
NOISE = 0.035
"""Per projected dimension: about as far as a point moves between a frame and its copy."""


@dataclass(frozen=True)
class Clip:
    """A real clip's whole chunks."""

    chunks: list[bytes]
    frame_times: Array
    descriptors: Floats
    feature_times: Array
    feature_counts: Array


def survey(footage: Path, rng: np.random.Generator) -> tuple[list[Clip], Floats, Floats]:
    """The footage's clips, and the descriptors and shapes of its points and of the photographs'."""
    clips, points, warp = [], [], Warp(np.eye(3), strip_size(ASPECT))
    for path in find_videos([footage]):
        with open_video(path) as video:
            pictures = list(video.sample())
        pictures, chooser = pictures[: len(pictures) // CHUNK * CHUNK], KeyframeChooser()
        small = [warp(picture.luma) for picture in pictures]
        keys = [(time, key) for time, key in enumerate(map(chooser.consider, pictures, small)) if key]
        described = [(time, key.descriptor) for time, key in keys if key.descriptor is not None]
        pointed = [(time, key.features) for time, key in keys if key.features]
        points += [found for _, found in pointed]
        if described and pointed:
            chunks = [
                encode_chunk([255 - image for image in small[at : at + CHUNK]]) for at in range(0, len(small), CHUNK)
            ]
            counts = [(time, len(found)) for time, found in pointed]
            clips.append(Clip(chunks, *map(np.array, zip(*described, strict=True)), *np.array(counts).T))
    for picture in sample_pictures() * 6:
        side = rng.uniform(0.3, 1)
        left, top = rng.uniform(0, 1 - side, 2)
        part = Warp(box_transform((left, top, left + side, top + side)), (200, round(200 / picture.aspect)))
        points.append(find_features(replace(picture, luma=part(picture.luma)), WHOLE, 70))
    points += [found.mirrored() for found in points]
    return clips, np.vstack([found.descriptors for found in points]), np.vstack([found.shapes for found in points])


@njit(cache=True)
def _rebias(cells: Array, codes: Array, centres: Floats, offsets: Floats, biases: Floats) -> None:
    """Set the last byte of each code to suit its other seven."""
    span, size = centres.shape[2], centres.shape[1]
    centre = np.empty(2 * span, np.float32)
    for row in range(len(cells)):
        for axis in range(span):
            centre[axis], centre[span + axis] = (
                centres[0, cells[row] // size, axis],
                centres[1, cells[row] % size, axis],
            )
        bias = 0.0
        for part in range(PARTS):
            for axis in range(offsets.shape[2]):
                offset = offsets[part, codes[row, part], axis]
                bias += (2 * centre[axis * PARTS + part] + offset) * offset
        codes[row, PARTS] = min(max(round((bias - biases[0]) / (biases[-1] - biases[0]) * 255), 0), 255)


class Synthesizer:
    def __init__(self, footage: Path) -> None:
        self.rng, self.books = np.random.default_rng(0), Codebooks.default()
        self.clips, descriptors, shapes = survey(footage, self.rng)
        self.layouts = np.vstack([clip.descriptors for clip in self.clips])
        vectors = self.books.features.project(descriptors)[self.rng.integers(len(descriptors), size=POOL)]
        vectors += NOISE * self.rng.standard_normal(vectors.shape, np.float32)
        self.cells, self.codes = self.books.features.encode(vectors)
        self.shapes = pack_shapes(shapes)

    def layouts_like(self, descriptors: Floats) -> Floats:
        if self.rng.random() < 0.5:
            descriptors = frame.mirrored(descriptors)
        angle = np.radians(self.rng.uniform(30, 45))
        mixed = np.cos(angle) * descriptors + np.sin(angle) * self.layouts[self.rng.integers(len(self.layouts))]
        return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)

    def points(self, count: int) -> tuple[Array, Array, Array]:
        own, other = self.rng.integers(POOL, size=(2, count))
        kept, quantizer = np.uint64(0x00FF00FF00FF00FF), self.books.features
        cells, codes = self.cells[own], self.codes[own] & kept | self.codes[other] & ~kept
        _rebias(cells, codes.view(np.uint8).reshape(-1, 8), quantizer.centres, quantizer.offsets, quantizer.biases)
        return cells, codes, self.shapes[self.rng.integers(len(self.shapes), size=count)]

    def timeline(self) -> Clip:
        chunks: list[bytes] = []
        runs = []
        while len(chunks) < CHUNKS:
            clip, start = self.clips[self.rng.integers(len(self.clips))], len(chunks) * CHUNK
            layouts = self.layouts_like(clip.descriptors)
            runs.append((start + clip.frame_times, layouts, start + clip.feature_times, clip.feature_counts))
            chunks += clip.chunks
        return Clip(chunks[:CHUNKS], *map(np.concatenate, zip(*runs, strict=True)))

    def blocks(self, clip: Clip) -> Iterator[Block]:
        cells, codes = self.books.frames.encode(self.books.frames.project(clip.descriptors))
        for first in range(0, CHUNKS * CHUNK, BLOCK_FRAMES):
            end = min(first + BLOCK_FRAMES, CHUNKS * CHUNK)
            framed = (clip.frame_times >= first - OVERLAP) & (clip.frame_times < end)
            pointed = (clip.feature_times >= first) & (clip.feature_times < end)
            yield Block(
                np.array([first, end - first], np.int32),
                clip.frame_times[framed].astype(np.int32),
                cells[framed],
                codes[framed],
                np.tile(np.array([0, 0, 255, 255], np.uint8), (framed.sum(), 1)),
                clip.feature_times[pointed].astype(np.int32),
                clip.feature_counts[pointed].astype(np.uint8),
                *self.points(int(clip.feature_counts[pointed].sum())),
                *join_chunks(clip.chunks[first // CHUNK : end // CHUNK]),
            )


def build(synthesizer: Synthesizer, hours: float, folder: Path) -> dict[str, float]:
    count, seconds = round(hours * 38_000 / 1600), CHUNKS * CHUNK / RATE
    with Catalog(folder) as catalog:
        with catalog.writer() as writer:
            for number in range(count):
                id, blocks = f"synthetic-{number:05}", list(synthesizer.blocks(synthesizer.timeline()))
                for place, block in enumerate(blocks):
                    writer.put_block(id, "0", place, block.to_bytes())
                writer.commit(Reference(id, "0", seconds, ASPECT, len(blocks)))
        start = time.monotonic()
        catalog.merge()
        merged, parts = time.monotonic() - start, catalog.clusters().shards
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        return {
            "hours": round(count * seconds / 3600),
            "references": count,
            "keyframes": sum(len(part.shard.frame_codes) for part in parts),
            "points": sum(len(part.shard.point_codes) for part in parts),
            "shards": len(parts),
            "shard_gb": round(sum(file.stat().st_size for file in folder.glob("shards/*")) / 1e9, 2),
            "disk_mb_per_hour": round(size / 1e6 / (count * seconds / 3600), 2),
            "merge_seconds": round(merged),
            "builder_peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True, help="a folder of real videos")
    parser.add_argument("--out", type=Path, required=True, help="gets a catalog for each size, named by its hours")
    parser.add_argument("--hours", type=int, nargs="+", default=[16, 160, 1600])
    args = parser.parse_args()
    synthesizer = Synthesizer(args.footage)
    for hours in args.hours:
        facts = json.dumps(build(synthesizer, hours, args.out / str(hours)))
        (args.out / str(hours) / "synthesis.json").write_text(facts)
        print(facts, flush=True)


if __name__ == "__main__":
    main()
