"""The references that a clip's match names in `also`: which of them show its footage, and where."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from reelwatch.index.clusters import Clusters
from reelwatch.match.close.detail import moved_share
from reelwatch.match.options import MatchOptions
from reelwatch.match.propose.fingerprint import fingerprint
from reelwatch.match.propose.proposers import propose
from reelwatch.model.alert import Match, Part
from reelwatch.model.ranges import Range, within, without
from reelwatch.model.stats import Stats
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import Gray, Picture, Warp, box_transform
from reelwatch.video.sharp import from_bgr

_OPTIONS = MatchOptions()
_SAMPLE_RATE, _MOST_SAMPLES = 2, 40
_TOLERANCE = 1.0
"""Seconds by which a keyframe may lie from the moment that it is found for."""
_LEAST_HITS = 3
_SLIVER = 0.25
"""Seconds on air below which what is left of a part is dropped."""
_SURE = 2.0
"""A weaker candidate counts only if it is nearly as strong as the match's own reference, as for a poor copy."""


class Hit(NamedTuple):
    sample: int
    shift: float
    """By how many seconds the other reference shows it later than the match's does."""


class Showing(NamedTuple):
    reference: str
    parts: list[Part]


def showings(clusters: Clusters, path: Path, match: Match, others: Collection[str]) -> list[Showing]:
    """Those of `others` whose keyframes follow the clip's, where it moves.

    Where it does not move, the keyframes cannot tell other words from the same. Only a tie in the match can.
    """
    samples = list(_samples(path, match)) if others else []
    samples.sort(key=lambda sample: sample[1].shown_at(sample[0].time))
    times = [part.shown_at(picture.time) for picture, part in samples]
    found = []
    for id, hits in sorted(_hits(clusters, match, others, samples).items()):
        parts, pictures, taken = list[Part](), list[Picture](), list[Range]()
        for numbers, shift in _agreements(hits, min(_LEAST_HITS, len(samples))):
            # Its keyframes need not be of the very moments at which the clip begins and ends.
            low = -inf if numbers[0] <= 1 else times[numbers[0]]
            high = inf if numbers[-1] >= len(samples) - 2 else times[numbers[-1]]
            has = within([(low, high)], [(-shift, clusters.entries[id].reference.duration - shift)])
            parts += _shifted(match.parts, without(has, taken), shift)
            pictures += [samples[number][0] for number in numbers]
            taken += has
        if parts:
            found.append((Showing(id, parts), _moves(match, pictures)))
    tied = match.ambiguous and len(found) == 1
    return [one for one, moves in found if moves or tied or clusters.entries[one.reference].reference.format < 2]


def _agreements(hits: list[Hit], least: int) -> Iterator[tuple[list[int], float]]:
    """The samples that agree on a shift, and that shift. Another edit of the footage has one for each of its cuts."""
    while hits:
        agreeing = max(([hit for hit in hits if abs(hit.shift - one.shift) <= _TOLERANCE] for one in hits), key=len)
        numbers = sorted({hit.sample for hit in agreeing})
        if len(numbers) < least:
            return
        yield numbers, float(np.median([hit.shift for hit in agreeing]))
        hits = [hit for hit in hits if not numbers[0] <= hit.sample <= numbers[-1]]


def _shifted(parts: Sequence[Part], ranges: Sequence[Range], shift: float) -> Iterator[Part]:
    """What the parts show of these ranges of the match's reference, in the other reference's time."""
    for part in parts:
        for shown in within([part.shown], ranges):
            first, last = shown if part.speed > 0 else shown[::-1]
            start, end = (part.stream_start + (time - part.reference_start) / part.speed for time in (first, last))
            if end - start >= _SLIVER:
                yield Part(*(round(time, 2) + 0.0 for time in (start, end, first + shift, last + shift)))


def _samples(path: Path, match: Match) -> Iterator[tuple[Picture, Part]]:
    """Pictures of the clip from all through the match, each with the part that it lies in."""
    step = int((match.stream_end - match.stream_start) * _SAMPLE_RATE / _MOST_SAMPLES) + 1
    with open_video(path) as video:
        for picture in islice(video.sample(_SAMPLE_RATE), 0, None, step):
            if picture.time >= match.stream_end:
                break
            yield from ((picture, part) for part in match.parts if part.stream_start <= picture.time < part.stream_end)


def _hits(
    clusters: Clusters, match: Match, others: Collection[str], samples: Sequence[tuple[Picture, Part]]
) -> dict[str, list[Hit]]:
    hits = defaultdict(list)
    for number, (picture, part) in enumerate(samples):
        proposed = list(_proposed(clusters, picture, len(others)))
        own = [(strength, time) for id, strength, time in proposed if id == match.reference]
        # Versions have their keyframes at the same moments, so keyframe against keyframe is exact.
        strength, origin = max(own, default=(_SURE, part.shown_at(picture.time)))
        least = min(max(0.8 * strength, 1), _SURE)
        for id, strength, time in proposed:
            if id in others and strength >= least:
                hits[id].append(Hit(number, time - origin))
    return hits


def _proposed(clusters: Clusters, picture: Picture, count: int) -> Iterator[tuple[str, float, float]]:
    """The monitor's searches, with room for so many more references: each one's id, strength and time."""
    options = _OPTIONS.propose
    room = options.frames.k + 4 * count
    frames = replace(options.frames, k=room, most_candidates=room, most_times=room, crowd=options.frames.crowd + count)
    effort = replace(options.words.effort, neighbours=options.words.effort.neighbours + 2 * count)
    words = replace(options.words, effort=effort, shortlist=options.words.shortlist + 2 * count)
    look = fingerprint(picture, options, words=True)
    for candidate in propose(clusters, look, replace(options, frames=frames, words=words), Stats()):
        yield candidate.entry.reference.id, candidate.strength, candidate.times[0] / RATE


def _moves(match: Match, pictures: Sequence[Picture]) -> bool:
    """Whether the copy moves, whatever goes on around it."""
    left, top, width, height = match.edits.region
    view = Warp(box_transform((left, top, left + width, top + height)), (216, 120))
    lumas: list[Gray] = [view(picture.luma) for picture in pictures[:: len(pictures) // 6 + 1]]
    stills = [from_bgr(np.asarray(cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR), np.uint8), 1.0) for luma in lumas]
    return moved_share(stills) >= _OPTIONS.close.detail.still_share
