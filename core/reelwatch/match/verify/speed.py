"""Slow motion, fast motion and reverse: tried only where the usual speeds fit poorly, and held to more."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from reelwatch.match.options.verify import SpeedOptions, VerifyOptions
from reelwatch.match.verify.fit import Fit, FrameRange, along, around, fit_stretch, lines_for, realigned
from reelwatch.match.verify.line import ALL_SPEEDS, OTHER_SPEEDS
from reelwatch.match.verify.simplify import plain_transforms
from reelwatch.match.verify.stretch import Stretch, changes_of
from reelwatch.model.explanation import Refusal
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture


def at_another_speed(
    strip: Strip,
    stretch: Stretch,
    pictures: list[Picture],
    ranges: list[FrameRange],
    usual: Fit,
    options: VerifyOptions,
) -> Fit | None:
    """A fit that is better than the one at a usual speed, if there is one."""
    fits = [_searched(strip, stretch, pictures, ranges, usual, options), *_steady(strip, usual, pictures, options)]
    better = (
        fit
        for fit in fits
        if fit and worth(fit, options) > worth(usual, options) and _keeps_moving(strip, fit, options)
    )
    return max(better, key=lambda fit: worth(fit, options), default=None)


def worth(fit: Fit, options: VerifyOptions) -> float:
    """In a pan, a transform that wanders can make up for any speed. One that need not wander says more."""
    return fit.merit / (options.speeds.steady_better if fit.stretch.shaky else 1)


def _steady(strip: Strip, usual: Fit, pictures: list[Picture], options: VerifyOptions) -> Iterator[Fit]:
    """Where the usual fit is strained, other speeds through the same moment, each with a fixed transform of its own."""
    line = usual.stretch.line
    if usual.changes.agreement < options.changes.needed or not (line.at_limit or usual.stretch.shaky):
        return
    for speed in (2.0, 2.8) if line.speed > 1 else (0.5, 0.3):
        fit = realigned(strip, replace(usual.stretch, line=replace(line, speed=speed), shaky=False), pictures, options)
        yield realigned(strip, fit.stretch, pictures, options)


def _searched(
    strip: Strip,
    stretch: Stretch,
    pictures: list[Picture],
    ranges: list[FrameRange],
    usual: Fit,
    options: VerifyOptions,
) -> Fit | None:
    whole, changes = len(usual.pairs) >= len(pictures) - 1 and not usual.stretch.line.at_limit, usual.changes
    if not pictures or (
        whole and (changes.agreement > options.fit.perfect or changes.amount < options.changes.min_amount)
    ):
        return None
    # In a pan, the look may have been aligned to the wrong moment. A plain transform favours none.
    plain = (transform for transform, _ in plain_transforms(strip, stretch, pictures[0].aspect, options))
    trials = [stretch, *(replace(stretch, transform=transform) for transform in islice(plain, 1))]
    fits = [
        along(strip, replace(trial, line=line), pictures, options)
        for trial in trials
        for line in lines_for(strip, trial, pictures, ranges, options, speeds=OTHER_SPEEDS)[:1]
    ]
    first = max(
        fits,
        key=lambda fit: fit.merit * (1 if fit.stretch.transform is stretch.transform else options.speeds.better),
        default=None,
    )
    if (
        not first
        or first.merit < options.speeds.worth_fitting * usual.merit
        or first.changes.agreement < options.fit.hopeless
    ):
        return None
    fit = _fitted(
        strip, replace(stretch, transform=first.stretch.transform, line=first.stretch.line), pictures, options
    )
    if (
        fit.stretch.line.speed < 0 and fit.merit > usual.merit
    ):  # what swings to and fro also fits forwards, and that wins
        trial = replace(stretch, transform=fit.stretch.transform)
        for line in lines_for(strip, trial, pictures, ranges, options, speeds=ALL_SPEEDS[ALL_SPEEDS > 0])[:2]:
            forwards = _fitted(strip, replace(trial, line=line), pictures, options)
            if forwards.merit * (options.speeds.better if fit.stretch.line.speed < 0 else 1) > fit.merit:
                fit = forwards
    return fit


def _keeps_moving(strip: Strip, fit: Fit, options: VerifyOptions) -> bool:
    """A single change, such as a cut to black, fits at any speed and in either direction."""
    halves = fit.pairs[: len(fit.pairs) // 2], fit.pairs[len(fit.pairs) // 2 :]
    return all(changes_of(strip, fit.stretch, half).amount >= options.speeds.amount_in_each_half for half in halves)


def _fitted(strip: Strip, trial: Stretch, pictures: list[Picture], options: VerifyOptions) -> Fit:
    return fit_stretch(strip, trial, pictures, [around(strip, trial.line, pictures, 2 * RATE)], options)


def refuse_speed(fit: Fit, options: SpeedOptions) -> Refusal | None:
    speed, changes = fit.stretch.line.speed, fit.changes
    if fit.seconds < (needed := max(options.seconds, options.shown / abs(speed))):
        return Refusal(
            "length", f"the pictures agree for {fit.seconds:.1f} s at speed {speed:.2f}, and {needed:.1f} s are needed"
        )
    if changes.amount < options.amount:
        return Refusal("changes", f"too little moves to prove a speed of {speed:.2f}")
    needed = options.agreement if fit.seconds * abs(speed) >= options.ample else options.brief_agreement
    if changes.agreement < needed:
        return Refusal("changes", f"at speed {speed:.2f} its changes agree by {changes.agreement:.2f}, not {needed}")
    return None
