"""Versions share a track for as long as they share their footage, so that sixty cost little more than one."""

from dataclasses import replace

import numpy as np

from reelwatch.match.close.twins import still_interval
from reelwatch.match.track.context import Context
from reelwatch.match.track.track import Track, Version
from reelwatch.match.verify.stretch import Stretch, pair_up
from reelwatch.model.ranges import Range, union
from reelwatch.video.decode import RATE

_AHEAD = 60.0
"""Seconds of a reference, around the start of a match, by which its twins are found and the most usual is chosen."""


def gather(context: Context, track: Track) -> None:
    """Add the twins of a new track's reference, unless they are being followed already."""
    head, entry = track.versions[0], context.entry(track.versions[0])
    if entry.reference.learned or entry.reference.format < 2:
        return
    position = track.stretches[-1].line.at(track.end) / RATE
    during = max(position - _AHEAD, head.content[0]), min(position + _AHEAD, head.content[1])
    for twin in context.twins.of(context.clusters, entry, during):
        reference = twin.entry.reference
        if (
            twin.offset is None
            or context.expired(reference, track.end)
            or context.tracker.covers(track.end - 0.5, reference.id)
        ):
            continue
        track.versions.append(Version(reference, context.twins.content(twin.entry), twin.offset))
    if len(track.versions) < 3:
        return
    unlike = np.zeros((len(track.versions), 2, round(2 * (during[1] - during[0])) + 1), bool)
    for marks, version in zip(unlike[1:], track.versions[1:], strict=True):
        for row, ranges in zip(
            marks, context.twins.differences(entry, context.entry(version), version.offset, during), strict=True
        ):
            for start, end in ranges or ():
                row[int(2 * (start - during[0])) : round(2 * (end - during[0]))] = True
    shares = unlike.mean(axis=0)
    for version, marks in zip(track.versions, unlike, strict=True):
        version.oddness = round(float(np.abs(marks - shares).sum()), 2)


def regroup(context: Context, track: Track, stretch: Stretch, start: float, end: float) -> list[Track]:
    """Deal with the versions that show other footage than the first between two stream times.

    One whose own footage aired goes on in a track of its own. Returns those tracks.
    """
    start = max(start, context.history.start)
    leaving = [
        version
        for version in track.versions[1:]
        if start < end and _goes_its_own_way(context, track, version, stretch, (start, end))
    ]
    if not leaving:
        return []
    moved = replace(stretch, line=stretch.line.moved(leaving[0].offset))
    context.tracker.tracks.append(other := track.split(leaving))
    return [other, *regroup(context, other, moved, start, end)]


def _goes_its_own_way(context: Context, track: Track, version: Version, stretch: Stretch, during: Range) -> bool:
    head, entry, run = context.entry(track.versions[0]), context.entry(version), context.options.verify.run
    first, last = (position / RATE for position in stretch.line.between(*during))
    step, pictures = still_interval(head), []
    for time in context.twins.other_footage(head, entry, version.offset, (first, last)):
        at = stretch.line.when(time * RATE)
        pictures += context.history.pictures(at + 0.07, at + 0.17, stretch.exact)[:1]

    def scores(own: Version) -> list[float]:
        strip, along = context.strip(context.entry(own)), replace(stretch, line=stretch.line.moved(own.offset))
        pairs = (next(pair_up(strip, along, [picture], run), None) for picture in pictures)
        return [pair.likeness.score if pair and stretch.admits(pair.likeness, run) else 0.0 for pair in pairs]

    if not pictures:
        return False
    both = list(zip(pictures, scores(version), scores(track.versions[0]), strict=True))
    lost = [(picture.time - 0.1, picture.time - 0.1 + step) for picture, ours, theirs in both if ours < theirs - 0.25]
    fitting = sum(ours > 0 and ours >= theirs - 0.25 for _, ours, theirs in both)
    if fitting > len(lost):
        return True
    version.beaten = union(version.beaten + lost)
    return False
