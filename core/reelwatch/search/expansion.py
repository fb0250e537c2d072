"""Query expansion: the stored features of a verified region are a second query, free of the image's own flaws."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reelwatch.fingerprint.block import Block
from reelwatch.fingerprint.features import Features, unpack_shapes
from reelwatch.fingerprint.frame import describe, thumbnail
from reelwatch.index.clusters import Clusters
from reelwatch.index.topk import CLIP_SLACK, detail, make_query, top_k
from reelwatch.match.options import CloseOptions, WordSearch
from reelwatch.match.propose.by_words import word_candidates
from reelwatch.match.propose.candidate import Candidate
from reelwatch.search.sighting import Sighting
from reelwatch.video.borders import content_boxes
from reelwatch.video.decode import RATE
from reelwatch.video.picture import box_transform, project

_KEYFRAMES = 3
"""Taken from each run, evenly."""
_TWINS = CloseOptions()


def expand(
    clusters: Clusters, read_block: Callable[[int], Block | None], run: Sequence[Sighting], search: WordSearch
) -> list[Candidate]:
    """Candidates for the image, proposed by the keyframes in and beside a run of verified sightings."""
    entry, candidates = run[0].strip.entry, []
    keyframes: dict[int, tuple[Block, int, Sighting]] = {}
    for sighting in (run[place] for place in np.linspace(0, len(run) - 1, _KEYFRAMES, dtype=int)):
        placed = entry.blocks[bisect_right(entry.blocks, sighting.frame, key=lambda block: block.first) - 1]
        block = read_block(placed.serial)
        if block and len(block.feature_times):
            number = int(np.abs(block.feature_times - sighting.frame).argmin())
            time = int(block.feature_times[number])
            keyframes[time] = block, number, min(run, key=lambda other: abs(other.frame - time))
    for block, number, sighting in keyframes.values():
        found = word_candidates(clusters, _inside(clusters, block, number, sighting), entry.reference.aspect, search)
        candidates += [replace(one, transform=sighting.transform @ one.transform) for one in found]
    return candidates


def lookalikes(clusters: Clusters, found: Sighting) -> list[Candidate]:
    """The references that have all but the same frames around a verified one, as the versions of an advert do.

    The other searches return a few dozen at most, and cannot know which of them has the right words.
    """
    strip = found.strip
    frames = [frame for frame in range(found.frame - RATE, found.frame + RATE + 1, 2) if 0 <= frame < strip.length]
    pictures = (strip.at(frame) for frame in frames)
    descriptors = [describe(thumbnail(one, box_transform(content_boxes(one)[-1]))) for one in pictures]
    query = make_query(clusters, np.array(descriptors)[:, None], CLIP_SLACK)
    near = detail(clusters, query, top_k(clusters, query, _TWINS.most_twins), _TWINS.twin_radius)
    candidates: dict[str, Candidate] = {}
    for row in np.lexsort((near.times, near.distances)).tolist():
        entry = clusters.owners[near.serials[row]]
        time = int(near.times[row])
        candidates.setdefault(entry.reference.id, Candidate(entry, found.transform, (time,), "frame", 1.0))
    return [candidates[id] for id in sorted(candidates)]


def _inside(clusters: Clusters, block: Block, keyframe: int, sighting: Sighting) -> Features:
    """A keyframe's features that lie in the sighted region."""
    start = int(block.feature_counts[:keyframe].sum())
    points = np.arange(start, start + int(block.feature_counts[keyframe]))
    shapes = unpack_shapes(block.point_shapes[points] @ np.array([1, 1 << 8, 1 << 16]))
    inside = (np.abs(project(sighting.transform, shapes[:, :2]) - 0.5) < 0.5).all(axis=1)
    quantizer, points = clusters.codebooks.features, points[inside]
    vectors = quantizer.decode(block.point_cells[points], block.point_codes[points])
    return Features(vectors @ quantizer.basis.T + quantizer.mean, shapes[inside])
