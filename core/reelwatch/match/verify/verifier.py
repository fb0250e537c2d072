"""The verifier: from a look that resembles a reference to a stretch that is a copy of it, or the reason why not."""

from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from reelwatch.match.options.verify import ChangeOptions, FitOptions, VerifyOptions
from reelwatch.match.tiles import unit_rows, visible_tiles
from reelwatch.match.verify.alignment import Aligner, Alignment
from reelwatch.match.verify.changes import Changes
from reelwatch.match.verify.extend import extend
from reelwatch.match.verify.fit import Fit, FrameRange, fit_stretch
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.speed import at_another_speed, refuse_speed, worth
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.explanation import Refusal
from reelwatch.store.strips import Strip
from reelwatch.video.borders import content_boxes
from reelwatch.video.decode import RATE
from reelwatch.video.history import History
from reelwatch.video.picture import WHOLE


class Verified(NamedTuple):
    stretches: list[Stretch]
    """In order of time."""
    since: float
    """The last was judged from this stream time on. What lies before was only traced."""
    changes: Changes


def verify(
    aligner: Aligner,
    history: History,
    found: Alignment,
    times: tuple[int, ...],
    earliest: float,
    options: VerifyOptions,
) -> Verified | Refusal:
    """Decode around the look and judge it. Nothing before the stream time `earliest` is taken into the stretch."""
    strip, found, now = aligner.strip, aligner.settled(found), aligner.picture.time
    ranges = ranges_around((found.frame, *times), strip.length, options.fit)
    stretch = Stretch(found.transform, aligner.box, Line(now, found.frame, 1.0), now, now, found.likeness.score)
    stretch = replace(stretch, bars=content_boxes(strip.at(found.frame))[-1])
    for back in options.fit.look_backs:
        start, end = max(now - back - 0.01, earliest, history.start), now + options.fit.look_ahead
        fit = fit_stretch(strip, stretch, history.pictures(start, end, stretch.exact), ranges, options)
        verdict = _judge(fit, options)
        doubtful = isinstance(verdict, Refusal) or fit.changes.agreement < options.fit.rough_will_do
        if doubtful and not stretch.exact and strip.moves_fast(found.frame - 2 * RATE, found.frame + 2 * RATE):
            stretch = replace(stretch, exact=True)
            fit = fit_stretch(strip, stretch, history.pictures(start, end, True), ranges, options)
            verdict = _judge(fit, options)
        pictures = history.pictures(start, end, stretch.exact)
        if other := at_another_speed(strip, stretch, pictures, ranges, fit, options):
            second = _judge(other, options)
            clearly = isinstance(second, Stretch) and (
                fit.stretch.line.at_limit or worth(other, options) > options.speeds.better * worth(fit, options)
            )
            if (
                clearly
                or isinstance(verdict, Refusal)
                or worth(other, options) > options.speeds.far_better * worth(fit, options)
            ):
                fit, verdict = other, second
        if isinstance(verdict, Stretch):
            return Verified(_traced_back(strip, history, verdict, fit, earliest, options), verdict.start, fit.changes)
        nothing_earlier = fit.stretch.start > start + 0.3 or start <= max(earliest, history.start)
        refuted = fit.changes.contradict(options.changes) and fit.changes.amount > options.changes.final_amount
        refusal = verdict
        if nothing_earlier or (refuted and fit.seconds >= options.min_seconds):
            break
    return refusal


def _traced_back(
    strip: Strip, history: History, stretch: Stretch, fit: Fit, earliest: float, options: VerifyOptions
) -> list[Stretch]:
    """The stretches from where the copy began, the last with the transform that holds at its end.

    A still picture fits several reference times. Trace back from the latest, then report the earliest.
    """
    changes, limits = fit.changes, options.changes
    guided = stretch.placed or (changes.amount > limits.guiding_amount and changes.agreement > limits.guiding_agreement)
    first, last = (0, 0) if guided else _showing(strip, round(stretch.line.position), options.fit)
    time, still = stretch.line.time, last - first >= (stretch.end - stretch.start) * RATE
    if not guided and (faded := _along_fade(strip, fit, (first, last), limits)):
        stretch, still = replace(stretch, line=faded), False
    if still:
        stretch = replace(stretch, line=Line(time, last - (stretch.end - time) * RATE, 1.0))
    head, tail = (fit.pairs[0].transform, fit.pairs[-1].transform) if stretch.shaky else (stretch.transform,) * 2
    traced, *earlier = extend(strip, history, replace(stretch, transform=head), -1, earliest, options)
    line = Line(time, first + (time - traced.start) * RATE, 1.0) if still and not earlier else stretch.line
    return [*earlier[::-1], replace(stretch, start=traced.start, transform=tail, line=line)]


def _along_fade(strip: Strip, fit: Fit, frames: tuple[int, int], options: ChangeOptions) -> Line | None:
    """A fade proves no copy, but it places one in time. None unless both sides fade alike."""
    seen, start = np.array([pair.seen.std() for pair in fit.pairs]), fit.pairs[0].time
    steps = np.rint([(pair.time - start) * RATE for pair in fit.pairs]).astype(int)
    first, last = max(frames[0] - RATE, 0), min(frames[1] + RATE, strip.length)
    if seen.min() > options.faded * seen.max() or last - first <= steps[-1]:
        return None
    known = strip.frames(first, last).std(axis=(1, 2))[np.arange(last - first - steps[-1])[:, None] + steps] + 1e-3
    errors = np.abs(known / known.max(axis=1, keepdims=True) - seen / seen.max()).max(axis=1)
    return Line(start, first + int(errors.argmin()), 1.0) if errors.min() < options.fade_error else None


def _showing(strip: Strip, frame: int, options: FitOptions) -> tuple[int, int]:
    """The first and the last of the strip frames around one that show the same picture."""
    frame = min(max(frame, 0), strip.length - 1)
    ((start, end),) = ranges_around((frame,), strip.length, options)
    rows = unit_rows(strip.frames(start, end), visible_tiles(np.eye(3), strip.size, WHOLE))
    alike = rows @ rows[frame - start]
    other = start + np.flatnonzero(alike < options.same_picture * alike[frame - start])
    return int(other[other < frame].max(initial=start - 1)) + 1, int(other[other > frame].min(initial=end)) - 1


def ranges_around(times: tuple[int, ...], length: int, options: FitOptions) -> list[FrameRange]:
    """The parts of the strip to search, around the first of the times that the budget allows."""
    wanted, reach = np.zeros(length + 1, bool), round(options.reach * RATE)
    for time in times:
        if np.count_nonzero(wanted) < options.most_searched * RATE - reach:
            wanted[max(time - reach, 0) : min(time + reach, length)] = True
    edges = np.flatnonzero(np.diff(wanted, prepend=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _judge(fit: Fit, options: VerifyOptions) -> Stretch | Refusal:
    stretch, agreement = fit.stretch, fit.changes.agreement
    if fit.seconds < options.min_seconds:
        return Refusal("length", f"the pictures agree for {fit.seconds:.1f} s, and {options.min_seconds} s are needed")
    if not stretch.line.usual and (refusal := refuse_speed(fit, options.speeds)):
        return refusal
    if fit.changes.prove_movement(options.changes):
        if agreement < (needed := _needed(fit, options.changes)):
            return Refusal("changes", f"the scene is alike, but its changes agree by {agreement:.2f}, not {needed:.2f}")
        return replace(stretch, score=(stretch.usual + agreement) / 2, placed=True)
    central = median(pair.likeness.central for pair in fit.pairs)
    if fit.seconds < options.still_seconds or stretch.usual < options.still_likeness or central < options.still_tiles:
        reason = f"{fit.seconds:.1f} s at likeness {stretch.usual:.2f} in {central:.0f} tiles"
        return Refusal("stillness", f"nothing moves, and then {reason} is too little")
    return replace(stretch, score=0.8 * stretch.usual)


def _needed(fit: Fit, options: ChangeOptions) -> float:
    """The agreement that changes need. Chance does better over a short run, on little, and with more freedom."""
    brevity = min(max((4.0 - fit.seconds) / 2.5, 0.0), 1.0)
    freedom = options.for_steadying * fit.stretch.shaky + options.for_speed * (abs(fit.stretch.line.speed - 1) > 0.03)
    detail = median(pair.likeness.agreeing for pair in fit.pairs)
    scantness = max(1 - fit.changes.amount / options.ample_amount, 0.0) * min(
        max(2 - detail / options.ample_amount, 0.0), 1.0
    )
    return (
        min(options.needed + options.for_brevity * brevity + freedom, options.most_needed)
        + options.for_scantness * scantness
    )
