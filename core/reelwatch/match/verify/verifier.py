"""The verifier: from a look that resembles a reference to a stretch that is a copy of it, or the reason why not."""

from dataclasses import replace
from statistics import median

import numpy as np

from reelwatch.match.propose.candidate import Look
from reelwatch.match.verify.alignment import Alignment, settle
from reelwatch.match.verify.extend import extend
from reelwatch.match.verify.fit import Fit, FrameRange, fit_stretch
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.stretch import Stretch
from reelwatch.match.verify.tiles import unit_rows, visible_tiles
from reelwatch.model.explanation import Refusal
from reelwatch.store.strips import Strip
from reelwatch.video.borders import content_boxes
from reelwatch.video.decode import RATE
from reelwatch.video.footage import History
from reelwatch.video.picture import WHOLE

_MIN_SECONDS = 1.4
_STILL_SECONDS, _STILL_LIKENESS, _STILL_TILES = 2.8, 0.8, 5
"""Where nothing moves, the pictures must agree for this long, this closely, and in this many central tiles."""
_LOOK_BACKS, _LOOK_AHEAD = (0.0, 2.0, 6.0), 4.0
"""Seconds around the look that are judged. Each step further back costs decoding, and is taken only if it may help."""
_REACH, _MOST_FRAMES = 15 * RATE, 64 * RATE
"""Strip frames searched on either side of a proposed time, and in all."""
_SAME_PICTURE = 0.96
_ROUGH_WILL_DO = 0.88


def verify(
    strip: Strip, history: History, look: Look, found: Alignment, times: tuple[int, ...], earliest: float
) -> Stretch | Refusal:
    """Decode around the look and judge it. Nothing before the stream time `earliest` is taken into the stretch."""
    found, now = settle(strip, look, found), look.picture.time
    ranges = _ranges((found.frame, *times), strip.length)
    stretch = Stretch(found.transform, look.box, Line(now, found.frame, 1.0), now, now, found.likeness.score)
    stretch = replace(stretch, bars=content_boxes(strip.at(found.frame))[-1])
    for back in _LOOK_BACKS:
        start = max(now - back - 0.01, earliest, history.start)
        fit = fit_stretch(strip, stretch, history.pictures(start, now + _LOOK_AHEAD, stretch.exact), ranges)
        verdict = _judge(fit)
        doubtful = isinstance(verdict, Refusal) or fit.changes.agreement < _ROUGH_WILL_DO
        if doubtful and not stretch.exact and strip.moves_fast(found.frame - 2 * RATE, found.frame + 2 * RATE):
            stretch = replace(stretch, exact=True)
            fit = fit_stretch(strip, stretch, history.pictures(start, now + _LOOK_AHEAD, True), ranges)
            verdict = _judge(fit)
        if isinstance(verdict, Stretch):
            return _traced_back(strip, history, verdict, fit, earliest)
        nothing_earlier = fit.stretch.start > start + 0.3 or start <= max(earliest, history.start)
        if nothing_earlier or (fit.seconds >= _MIN_SECONDS and fit.changes.contradictory and fit.changes.amount > 15):
            break
    return verdict


def _traced_back(strip: Strip, history: History, stretch: Stretch, fit: Fit, earliest: float) -> Stretch:
    """The stretch from where the copy began, with the line and the transform that hold at its end."""
    guided = stretch.placed or (fit.changes.amount > 0.2 and fit.changes.agreement > 0.7)
    first, last = (0, 0) if guided else _showing(strip, round(stretch.line.position))
    time, still = stretch.line.time, last - first >= (stretch.end - stretch.start) * RATE
    if (
        still
    ):  # it could be any moment that shows this picture: leave room before it, then take it to air from the first
        stretch = replace(stretch, line=Line(time, last - (stretch.end - time) * RATE, 1.0))
    head, tail = (fit.pairs[0].transform, fit.pairs[-1].transform) if stretch.shaky else (stretch.transform,) * 2
    traced = extend(strip, history, replace(stretch, transform=head), -1, earliest)
    if still:
        return replace(stretch, start=traced.start, line=Line(time, first + (time - traced.start) * RATE, 1.0))
    return replace(
        stretch, start=traced.start, transform=tail, slip=traced.line.at(traced.start) - stretch.line.at(traced.start)
    )


def _showing(strip: Strip, frame: int) -> tuple[int, int]:
    """The first and the last of the strip frames around one that show the same picture."""
    frame = min(max(frame, 0), strip.length - 1)
    ((start, end),) = _ranges((frame,), strip.length)
    rows = unit_rows(strip.frames(start, end), visible_tiles(np.eye(3), strip.size, WHOLE))
    alike = rows @ rows[frame - start]
    other = start + np.flatnonzero(alike < _SAME_PICTURE * alike[frame - start])
    return int(other[other < frame].max(initial=start - 1)) + 1, int(other[other > frame].min(initial=end)) - 1


def _ranges(times: tuple[int, ...], length: int) -> list[FrameRange]:
    """The parts of the strip to search, around the first of the times that the budget allows."""
    wanted = np.zeros(length + 1, bool)
    for time in times:
        if np.count_nonzero(wanted) < _MOST_FRAMES - _REACH:
            wanted[max(time - _REACH, 0) : min(time + _REACH, length)] = True
    edges = np.flatnonzero(np.diff(wanted, prepend=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _judge(fit: Fit) -> Stretch | Refusal:
    stretch, agreement = fit.stretch, fit.changes.agreement
    if fit.seconds < _MIN_SECONDS:
        return Refusal("length", f"the pictures agree for {fit.seconds:.1f} s, and {_MIN_SECONDS} s are needed")
    if fit.changes.decisive:
        if agreement < _needed(fit):
            return Refusal(
                "changes", f"the scene is alike, but its changes agree by {agreement:.2f}, not {_needed(fit):.2f}"
            )
        return replace(stretch, score=(stretch.usual + agreement) / 2, placed=True)
    central = median(pair.likeness.central for pair in fit.pairs)
    if fit.seconds < _STILL_SECONDS or stretch.usual < _STILL_LIKENESS or central < _STILL_TILES:
        reason = f"{fit.seconds:.1f} s at likeness {stretch.usual:.2f} in {central:.0f} tiles"
        return Refusal("stillness", f"nothing moves, and then {reason} is too little")
    return replace(stretch, score=0.8 * stretch.usual)


def _needed(fit: Fit) -> float:
    """The agreement that changes need. Chance does better over a short run, on little, and with more freedom."""
    brevity = min(max((4.0 - fit.seconds) / 2.5, 0.0), 1.0)
    freedom = 0.08 * fit.stretch.shaky + 0.05 * (abs(fit.stretch.line.speed - 1) > 0.03)
    detail = median(pair.likeness.agreeing for pair in fit.pairs)
    scantness = max(1 - fit.changes.amount / 12, 0.0) * min(max(2 - detail / 12, 0.0), 1.0)
    return min(0.58 + 0.2 * brevity + freedom, 0.88) + 0.4 * scantness
