"""One airing that several runs saw, whole or in pieces, becomes one."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import timedelta

from msgspec.structs import replace

from reelwatch.model.alert import Sound
from reelwatch.model.parts import in_order
from reelwatch.model.ranges import Range, length, union, within, without
from reelwatch_streams.report.rows import SHORTEST_HOLE, Airing

MAX_SKEW = 5.0
"""How many seconds two runs may disagree by, when they tell the time from when video arrives."""
_EDGES = 0.5
"""Two measures of one airing's length can differ by this much."""
_WORST_FIRST: tuple[Sound, ...] = "silent", "different", "same"


@dataclass(slots=True)
class _Seen:
    airing: Airing
    runs: set[Hashable]


def once(sightings: Iterable[tuple[Airing, Hashable]]) -> list[Airing]:
    """From airings of one stream that have wall-clock times, each with the run that saw it."""
    done: list[_Seen] = []
    recent: dict[tuple[str, bool], list[_Seen]] = {}
    for airing, run in sorted(sightings, key=lambda sighting: _span(sighting[0])):
        near = recent.setdefault((airing.reference, airing.repeat), [])
        near[:] = [seen for seen in near if _may_go_on(seen.airing, _span(airing)[0])]
        same = [seen for seen in near if _same(seen.airing, airing, one_run=run in seen.runs)]
        if same:
            seen = min(same, key=lambda seen: abs(_skew(seen.airing, airing)))
            seen.airing = _merge(seen.airing, airing)
            seen.runs.add(run)
        else:
            near.append(_Seen(airing, {run}))
            done.append(near[-1])
    return [seen.airing for seen in done]


def _span(airing: Airing) -> Range:
    start = airing.wall_start.timestamp() if airing.wall_start else 0.0
    return start, start + airing.stream_end - airing.stream_start


def _shown(*airings: Airing) -> list[Range]:
    return union(shown for airing in airings for shown in airing.shown)


def _may_go_on(airing: Airing, time: float) -> bool:
    """Whether the rest of the reference could still be airing then, at half speed or more."""
    return time <= _span(airing)[1] + MAX_SKEW + 2 * airing.seconds * (1 / max(airing.coverage, 1e-3) - 1)


def _skew(first: Airing, later: Airing) -> float:
    """How long after `first` showed it, or would have, `later` shows its own first frame."""
    frame = later.reference_start
    part = min(first.pieces, key=lambda part: abs(frame - part.reference_start) + abs(frame - part.reference_end))
    shown, seconds = part.reference_end - part.reference_start, part.stream_end - part.stream_start
    into = part.stream_start - first.stream_start + (frame - part.reference_start) * (seconds / shown if shown else 1)
    return _span(later)[0] - _span(first)[0] - into


def _same(first: Airing, later: Airing, *, one_run: bool) -> bool:
    spans = _span(first), _span(later)
    together = length(within(spans[:1], spans[1:]))
    if together > max(end - start for start, end in spans) / 2:
        return True
    if one_run or first.repeat:  # a run tells its own airings apart, and a repeat's reference has no fixed times
        return False
    shared = length(within(first.shown, later.shown))
    if not _joinable(first, later) and shared <= min(length(first.shown), length(later.shown)) / 2:
        return False  # other cuts of a compilation: one row would lose some of them
    over = first.reason not in (None, "stream_interrupted", "stream_ended")
    if over and together < _EDGES and later.reference_start < first.reference_start + _EDGES:
        return False
    # Back to back, two airings lie a whole length apart.
    return abs(_skew(first, later)) < min(MAX_SKEW, length(_shown(first, later)) / 2)


def _joinable(*airings: Airing) -> bool:
    """Only if they run forwards does the reference's time say where one goes on from another."""
    return all(in_order(airing.pieces) for airing in airings)


def _merge(first: Airing, later: Airing) -> Airing:
    best = max(first, later, key=lambda airing: (airing.seconds + _EDGES * bool(airing.reason), airing.coverage))
    head, tail = sorted((first, later), key=lambda airing: airing.reference_start)
    forward = _joinable(head, tail) and all(piece.speed > 0 for piece in (*head.pieces, *tail.pieces))
    adds = length(without(_shown(head, tail), _shown(best))) >= SHORTEST_HOLE
    if head.parts and tail.parts and forward and adds and head.reference_end < tail.reference_end and not best.repeat:
        return _join(head, tail, best)
    return best


def _join(head: Airing, tail: Airing, best: Airing) -> Airing:
    """The tail is put on the head's clocks, where its frames belong."""
    shift = head.stream_start + _span(tail)[0] - _skew(head, tail) - _span(head)[0] - tail.stream_start
    parts = list(head.parts)
    for part in tail.parts:
        start, end, last = round(part.stream_start + shift, 2), round(part.stream_end + shift, 2), parts[-1]
        if start >= last.stream_end + SHORTEST_HOLE:
            parts.append(replace(part, stream_start=start, stream_end=end))
        elif end > last.stream_end:
            parts[-1] = replace(last, stream_end=end, reference_end=part.reference_end)
    differences = [
        replace(one, stream_start=one.stream_start + shift, stream_end=one.stream_end + shift)
        for one in tail.differences or ()
    ]
    joined = replace(
        best,
        stream_start=head.stream_start,
        stream_end=parts[-1].stream_end,
        reference_start=head.reference_start,
        reference_end=parts[-1].reference_end,
        wall_start=head.wall_start,
        wall_end=head.wall_start and head.wall_start + timedelta(seconds=parts[-1].stream_end - head.stream_start),
        parts=tuple(parts),
        reason=tail.reason,
        sound=next((sound for sound in _WORST_FIRST if sound in (head.sound, tail.sound)), None),
        differences=None if head.differences is tail.differences is None else (*(head.differences or ()), *differences),
        ambiguous=head.ambiguous and tail.ambiguous,
    )
    gain = length(_shown(joined)) / (length(_shown(best)) or math.inf)
    lacking = without([*head.missing, *tail.missing], _shown(joined))
    missing = tuple(hole for hole in lacking if round(length([hole]), 2) >= SHORTEST_HOLE)
    return replace(joined, coverage=round(min(1.0, best.coverage * gain), 3), missing=missing)
