"""Taking a copy up again just past a break: a moment was cut, or its speed was off or has changed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from reelwatch.match.options.verify import RunOptions, VerifyOptions
from reelwatch.match.verify.fit import Fit, FrameRange, along, lines_for, within
from reelwatch.match.verify.line import ALL_SPEEDS, Line
from reelwatch.match.verify.stretch import Stretch, spanning
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture


def resume(
    strip: Strip,
    stretch: Stretch,
    beyond: Iterator[Picture],
    step: int,
    options: VerifyOptions,
    *,
    better: bool = False,
) -> Stretch | None:
    """The stretch on a nearby line, if the copy goes on there. With `better`, only if its own line fits worse."""
    edge, run, speed = stretch.edge(step), options.run, stretch.line.speed
    if not RATE / 2 < stretch.line.at(edge) < strip.length - RATE / 2:
        return None
    pictures = list(islice(beyond, run.glimpse))[::step]
    if len(pictures) < run.glimpse - 3:
        return None
    middle = pictures[len(pictures) // 2].time
    expected, reach = stretch.line.at(middle), run.slip * RATE * max(abs(speed), 1)
    trial, frames = (
        replace(stretch, line=Line(middle, expected, speed)),
        [within(strip, expected - reach, expected + reach)],
    )
    fit = along(strip, trial, pictures, options) if better else _shifted(strip, trial, pictures, frames, step, options)
    if stretch.placed and not (fit and fit.changes.agreement > options.fit.perfect):
        bent = _bent(strip, trial, pictures, frames, edge, options)
        if bent and (fit is None or bent.merit > options.speeds.better * fit.merit):
            fit, better = bent, False
    if better or fit is None:
        return None
    # The pictures up to those that fit belong to it too: a cut may be followed by a moment of blur.
    near = edge + step / RATE
    return spanning(replace(stretch, line=fit.stretch.line, start=near, end=near), fit.pairs, step)


def _shifted(
    strip: Strip, trial: Stretch, pictures: list[Picture], frames: list[FrameRange], step: int, options: VerifyOptions
) -> Fit | None:
    """At the same speed."""
    own = trial.line
    for line in lines_for(strip, trial, pictures, frames, options)[:1]:
        fit = along(strip, replace(trial, line=replace(line, speed=own.speed)), pictures, options)
        moves = fit.changes.prove_movement(options.changes)
        # A frozen picture fits the moments that have just aired. Only movement shows that they air again.
        frozen = trial.placed and not moves and (line.position - own.position) * step * own.speed < 0
        agrees = fit.changes.agreement >= options.run.resumed_agreement or not moves
        if agrees and not frozen and _goes_on(trial, fit, options.run):
            return fit
    return None


def _bent(
    strip: Strip, trial: Stretch, pictures: list[Picture], frames: list[FrameRange], edge: float, options: VerifyOptions
) -> Fit | None:
    """At any speed in the same direction. A line that was not at normal speed may have drifted further."""
    own, limits = trial.line, options.speeds
    for line in lines_for(strip, trial, pictures, frames, options, speeds=ALL_SPEEDS[ALL_SPEEDS * own.speed > 0])[:1]:
        fit = along(strip, replace(trial, line=line), pictures, options)
        joins = abs(line.at(edge) - own.at(edge)) <= (limits.bend_slip if own.speed == 1 else options.run.slip) * RATE
        sure = fit.changes.prove_movement(options.changes) and fit.changes.agreement >= limits.bend_agreement
        if joins and sure and _goes_on(trial, fit, options.run):
            return fit
    return None


def _goes_on(stretch: Stretch, fit: Fit, run: RunOptions) -> bool:
    needed = max(run.resumed_share * stretch.usual, run.resumed_likeness)
    return len(fit.pairs) >= run.glimpse - 3 and fit.stretch.usual >= needed
