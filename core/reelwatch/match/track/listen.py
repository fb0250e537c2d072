"""The close look at the sound of a stream's tracks. All are heard together, so that they can be told apart."""

from reelwatch.match.close.hearing import BIN, Listening, Verdict
from reelwatch.match.track.context import Context
from reelwatch.match.track.examine import pieces
from reelwatch.match.track.rivals import same_place
from reelwatch.match.track.track import Track, Version
from reelwatch.model.ranges import Range, union, without

_CHUNK = 4.0
"""The longest time over which the lag is taken to be one."""
_UNSETTLED = 1.5
"""A segment's last seconds are heard again with the next, which may bring the rest of their sound."""


def listen(context: Context) -> None:
    history = context.history
    tracks = [
        track for track in context.tracker.tracks if any(version.reference.format > 1 for version in track.versions)
    ]
    waiting = [track for track in tracks if track.listened < track.end]
    if not waiting:
        return
    start = max(min(max(track.listened, track.start) for track in waiting), history.start) // BIN * BIN
    end = max(track.end for track in waiting)
    while start < end:
        until = end if end - start < 1.5 * _CHUNK else start + _CHUNK
        _hear(context, [track for track in tracks if track.start < until and track.end > start], (start, until))
        start = until
    for track in waiting:
        track.listened = min(track.end, history.end - _UNSETTLED)


def _hear(context: Context, tracks: list[Track], during: Range) -> None:
    options, closeups = context.options.close.sound, context.catalog.closeups
    if not (sound := context.history.sound(during[0] - 1, during[1] + 1)):
        return
    listening = Listening(sound, *during, options)
    heard: list[tuple[Track, Version, dict[int, Verdict]]] = []
    for track in tracks:
        own = list(pieces(track, during))
        for version in track.versions:
            verdicts: dict[int, Verdict] = {}
            for stretch, start, end in own:
                verdicts |= listening.compare(
                    closeups, context.entry(version), stretch.line.moved(version.offset), start, end
                )
            heard.append((track, version, verdicts))
    for track in tracks:
        best: dict[int, float] = {}
        near = {id(other) for other in tracks if other is track or same_place(other, track)}
        for verdicts in (verdicts for other, _, verdicts in heard if id(other) in near):
            best |= {
                n: one.agreement
                for n, one in verdicts.items()
                if one.audible and one.agreement > best.get(n, options.same)
            }
        for _, version, verdicts in (row for row in heard if row[0] is track):
            audible = {number: one for number, one in verdicts.items() if one.audible}
            wrong = {number: one for number, one in audible.items() if one.agreement < options.same}
            outheard = [n for n, one in verdicts.items() if one.agreement < best.get(n, -1.0) - options.better_by]
            version.heard = _renewed(version.heard, verdicts, list(audible))
            version.mute = _renewed(version.mute, verdicts, [number for number, one in wrong.items() if one.mute])
            version.other_sound = _renewed(
                version.other_sound, verdicts, [number for number, one in wrong.items() if not one.mute]
            )
            version.outheard = _renewed(version.outheard, verdicts, outheard)


def _renewed(ranges: list[Range], judged: dict[int, Verdict], chosen: list[int]) -> list[Range]:
    def spans(numbers: list[int] | dict[int, Verdict]) -> list[Range]:
        return [(number * BIN, (number + 1) * BIN) for number in numbers]

    return union(without(ranges, spans(judged)) + spans(chosen)) if ranges or chosen else ranges
