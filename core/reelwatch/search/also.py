"""The references that a clip's match names in `also`: which of them show its footage, and where."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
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
from reelwatch.model.stats import Stats
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import Gray, Picture, Warp, box_transform
from reelwatch.video.sharp import from_bgr

_OPTIONS = MatchOptions()
_SAMPLE_RATE, _MOST_SAMPLES = 2, 40
_TOLERANCE = 1.0
"""Seconds by which a keyframe may lie from the moment that it is found for."""
_LEAST_HITS = 3
_SURE = 2.0
"""A weaker candidate counts only if it is nearly as strong as the match's own reference, as for a poor copy."""


class Hit(NamedTuple):
    sample: int
    shift: float
    """By how many seconds the other reference shows it later than the match's does."""


class Showing(NamedTuple):
    reference: str
    part: Part


def showings(clusters: Clusters, path: Path, match: Match, others: Collection[str]) -> list[Showing]:
    """Those of `others` whose keyframes follow the clip's, where it moves.

    Where it does not move, the keyframes cannot tell other words from the same. Only a tie in the match can.
    """
    samples = list(_samples(path, match)) if others else []
    found = []
    for id, hits in sorted(_hits(clusters, match, others, samples).items()):
        agreeing = max(([hit for hit in hits if abs(hit.shift - one.shift) <= _TOLERANCE] for one in hits), key=len)
        numbers = sorted({hit.sample for hit in agreeing})
        if len(numbers) < min(_LEAST_HITS, len(samples)):
            continue
        # Its keyframes need not be of the very moments at which the clip begins and ends.
        start = match.stream_start if numbers[0] <= 1 else samples[numbers[0]][0].time
        end = match.stream_end if numbers[-1] >= len(samples) - 2 else samples[numbers[-1]][0].time
        shift = float(np.median([hit.shift for hit in agreeing]))
        times = _shown_at(samples[numbers[0]][1], start), _shown_at(samples[numbers[-1]][1], end)
        first, last = np.add(times, shift).clip(0, clusters.entries[id].reference.duration).round(2).tolist()
        moves = _moves(match, [samples[number][0] for number in numbers])
        found.append((Showing(id, Part(round(start, 2), round(end, 2), first, last)), moves))
    tied = match.ambiguous and len(found) == 1
    return [one for one, moves in found if moves or tied or clusters.entries[one.reference].reference.format < 2]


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
        strength, origin = max(own, default=(_SURE, _shown_at(part, picture.time)))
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


def _shown_at(part: Part, time: float) -> float:
    return float(np.interp(time, (part.stream_start, part.stream_end), (part.reference_start, part.reference_end)))


def _moves(match: Match, pictures: Sequence[Picture]) -> bool:
    """Whether the copy moves, whatever goes on around it."""
    left, top, width, height = match.edits.region
    view = Warp(box_transform((left, top, left + width, top + height)), (216, 120))
    lumas: list[Gray] = [view(picture.luma) for picture in pictures[:: len(pictures) // 6 + 1]]
    stills = [from_bgr(np.asarray(cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR), np.uint8), 1.0) for luma in lumas]
    return moved_share(stills) >= _OPTIONS.close.detail.still_share
