"""Keeping tracks up with the stream: new stretches, plainer lines, and holes."""

from dataclasses import replace
from itertools import pairwise

from reelwatch.index.entry import Entry
from reelwatch.match.close.twins import is_short
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.track.compilation import cuts_beyond, next_cut
from reelwatch.match.track.context import Context
from reelwatch.match.track.family import gather, regroup
from reelwatch.match.track.follow import follow
from reelwatch.match.track.track import STEP, Track, Version
from reelwatch.match.verify.extend import extend
from reelwatch.match.verify.framing import widened
from reelwatch.match.verify.holes import find_holes, stands_still
from reelwatch.match.verify.simplify import holds, plainly_placed, straightened
from reelwatch.match.verify.stretch import Stretch, changes_of, pair_up, starting_at
from reelwatch.model.ranges import union
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture

_OVERLAP = 0.8
"""Seconds that are surveyed again, so that a hole across the end of a segment is seen whole."""


def begin_segment(context: Context) -> None:
    """Note the time that went unseen, and part the versions that the new segment tells apart."""
    history = context.history
    for track in list(context.tracker.tracks):
        if len(history.segments) > 1 and history.segments[-1].start - history.segments[-2].end > 3 * STEP:
            track.holes = union([*track.holes, (history.segments[-2].end, history.segments[-1].start)])
        regroup(context, track, track.stretches[-1], track.end - 1, history.end)


def follow_look(context: Context, picture: Picture) -> list[Candidate]:
    """Carry each track on to this look. Those that will not go are candidates to be verified afresh."""
    resumptions, now, previous = [], picture.time, context.history.look_before(picture.time)
    for track in list(context.tracker.tracks):
        strip, stretch = context.strip_of(track, now), track.stretches[-1]
        if stretch.end >= now - 0.05:
            continue
        if followed := follow(strip, stretch, picture, previous, context.options):
            # One look at a picture that stands still may fit a neighbouring frame better by chance.
            doubted = followed.line != stretch.line and stretch.placed and context.is_short(track)
            if doubted and holds(strip, context.history, followed, stretch.line, context.options.verify):
                followed = replace(followed, line=stretch.line)
            track.stretches[-1] = (
                followed if followed.shaky else widened(strip, followed, [picture], context.options.verify)
            )
            if followed.line != stretch.line:
                _straighten(context, track, 1)
            if previous and previous.time > stretch.end + 0.05:
                _survey(context, track, stretch.end, now)
        elif previous and previous.time <= stretch.end + 0.05:
            _extend(context, track, now + 0.05)
        if _froze(context, track, now):  # this look would pass for an earlier moment, so try the old line first
            _extend(context, track, context.history.end)
        _seek_cuts(context, track, now)
        stretch = track.stretches[-1]
        if stretch.end < now - 0.05 and 0 <= (predicted := round(stretch.line.at(now))) < strip.length:
            resumptions.append(Candidate(strip.entry, stretch.transform, (predicted,), "match", 1.0))
    return resumptions


def _froze(context: Context, track: Track, now: float) -> bool:
    options = context.options.verify
    if not (0 < now - track.end < options.run.longest_hole and context.is_short(track)):
        return False
    return stands_still(context.history.pictures(track.end, now + 0.5, track.stretches[-1].exact), options.holes)


def take(context: Context, entry: Entry, stretches: list[Stretch], aspect: float) -> None:
    """Give verified stretches to their reference's track, or open one."""
    tracker, reference, strip = context.tracker, entry.reference, context.strip(entry)
    stretches = [replace(stretch, exact=stretch.exact or is_short(entry)) for stretch in stretches]
    stretches[-1] = plainly_placed(strip, context.history, stretches[-1], context.options.verify)
    track = tracker.track_of(reference.id)
    if track and (version := track.version(reference.id)):
        moved = [replace(stretch, line=stretch.line.moved(-version.offset)) for stretch in stretches]
        if track.continued_by(moved[-1] if moved[-1].start <= track.end else moved[0], context.options.track):
            before = track.end
            for stretch in moved:
                _append(context, track, stretch)
            _survey(context, track, before - STEP, track.end)
            regroup(context, track, track.stretches[-1], track.stretches[-1].start, track.end)
            return
    floor = tracker.floor_for(reference, stretches[-1])
    if stretches[-1].end < floor + context.options.track.least_remainder:
        return
    track = Track([Version(reference, strip.content())], aspect, stretches[:1], floor)
    for stretch in stretches[1:]:
        _append(context, track, stretch)
    _straighten(context, track, 1)
    _trace_back(context, track)
    gather(context, track)
    tracker.tracks.append(track)
    for other in regroup(context, track, track.stretches[0], track.start - 1, track.end):
        _trace_back(context, other)


def end_segment(context: Context, *, last: bool = False) -> None:
    """A short reference is followed through every picture. With `last`, any is followed to the stream's end."""
    for track in list(context.tracker.tracks):
        short = context.is_short(track)
        if last or (short and context.history.end - track.end < 2 * context.options.track.grace):
            _extend(context, track, context.history.end)
        if short or last or track.end < context.history.segments[-1].looks[-1].time:
            _seek_cuts(context, track, context.history.end)
        if not track.stretches[-1].placed:
            _place(context, track)
        if short and track.surveyed < track.end:
            _survey(context, track, track.surveyed - _OVERLAP, track.end)
            track.surveyed = track.end


def _extend(context: Context, track: Track, limit: float) -> None:
    before, strip = track.end, context.strip_of(track, limit)
    track.stretches[-1], *later = extend(strip, context.history, track.stretches[-1], 1, limit, context.options.verify)
    for stretch in later:
        _append(context, track, stretch)
    if track.end > before and not context.is_short(track):
        _survey(context, track, before - STEP, track.end)


def _seek_cuts(context: Context, track: Track, until: float) -> None:
    """Where a track has broken off before a time, go on with any other cuts of its reference."""
    options, history = context.options, context.history
    while track.end < until - 2 * STEP and track.stretches[-1].placed and not track.ran_out(options.track):
        before, end = track.end, min(track.end + options.track.grace, until)
        if end <= track.sought:
            return
        during, strip = (max(before, track.sought), end), context.strip_of(track, until)
        track.sought = min(
            end, history.end - options.verify.cuts.seconds
        )  # a cut may have begun that has yet to prove itself
        cut = next_cut(context, strip, track.stretches[-1], 1, during, history.end, known=track.cuts >= 2)
        if not cut or not track.continued_by(cut[0], options.track):
            return
        for stretch in cut:
            _append(context, track, stretch)
        track.sought = 0.0
        if not context.is_short(track):
            _survey(context, track, before, track.end)
        regroup(context, track, track.stretches[-1], track.stretches[-1].start, track.end)


def _trace_back(context: Context, track: Track) -> None:
    start, options = track.stretches[0].start, context.options.verify
    earliest = max(track.floor, context.tracker.ended.get(track.head.id, 0.0), context.history.start) - 0.01
    if start - earliest > STEP:
        track.stretches[0], *earlier = extend(
            context.strip_of(track), context.history, track.stretches[0], -1, earliest, options
        )
        track.stretches[:0] = earlier[::-1]
        first = track.stretches[0]
        if (
            first.placed
            and first.line.at(first.start) / RATE > track.versions[0].content[0] + context.options.track.again_within
        ):
            for cut in cuts_beyond(context, context.strip_of(track), first, -1, earliest):
                if track.repeats(cut[0], context.options.track):
                    break
                track.stretches[:0] = cut[::-1]
    if track.stretches[0].start < start:
        track.look_again(max(track.stretches[0].start, context.history.start))
        if not context.is_short(track):
            _survey(context, track, track.start, start)


def _append(context: Context, track: Track, stretch: Stretch) -> None:
    last = track.stretches[-1]
    if stretch.end <= last.end:
        return
    track.stretches.append(stretch := starting_at(stretch, track.end))
    apart = max(abs(stretch.line.at(time) - last.line.at(time)) for time in (last.start, stretch.end)) / RATE
    if apart <= context.options.track.same_line:
        track.stretches[-2:] = [replace(stretch, start=last.start, placed=last.placed or stretch.placed)]
    else:
        _straighten(context, track, 2)


def _straighten(context: Context, track: Track, count: int) -> None:
    """Put one line in place of the last so many, if one will do."""
    latest = track.stretches[-count:]
    if count == 1 and (latest[0].line.speed == 1 or track.timed_line(context.options.close.timing)):
        return
    if not (plain := straightened(context.strip_of(track), context.history, latest, context.options.verify)):
        return
    track.stretches[-count:] = [plain]
    ends = ((stretch, time) for stretch in latest for time in (stretch.start, stretch.end))
    moved = [
        stretch.start
        for stretch, time in ends
        if abs(plain.line.at(time) - stretch.line.at(time)) > RATE * context.options.track.same_line
    ]
    if moved:
        track.look_again(max(moved[0], context.history.start))
        if len(track.stretches) == 1:
            _trace_back(context, track)
        else:
            _straighten(context, track, 2)


def _place(context: Context, track: Track) -> None:
    """A picture that was still has begun to move as the reference does, which fixes the line."""
    stretch, strip, options = track.stretches[-1], context.strip_of(track), context.options.verify
    start = max(stretch.start, context.history.end - 2 * context.options.track.grace)
    if start < stretch.end and context.is_short(track):
        pairs = pair_up(strip, stretch, context.history.pictures(start, track.end, stretch.exact), options.run)
        changes = changes_of(
            strip, stretch, [pair for pair in pairs if not pair.blank and stretch.admits(pair.likeness, options.run)]
        )
        if changes.prove_movement(options.changes) and changes.agreement >= options.changes.guiding_agreement:
            track.stretches[-1] = replace(stretch, placed=True)


def _survey(context: Context, track: Track, start: float, end: float) -> None:
    strip, history, holes = context.strip_of(track), context.history, list(track.holes)
    for stretch in track.stretches:
        first, last = max(start, stretch.start, track.floor) - 0.01, min(end, stretch.end + STEP) - 0.01
        if first < last:
            holes += find_holes(strip, stretch, history.pictures(first, last, stretch.exact), context.options.verify)
    unseen = ((before.end, after.start) for before, after in pairwise(history.segments))
    track.holes = union([*holes, *((first, last) for first, last in unseen if last - first > 3 * STEP)])
