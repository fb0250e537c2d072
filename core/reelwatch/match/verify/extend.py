"""Carrying a verified stretch forward or back, picture by picture, to where the copy ends or began."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from reelwatch.match.options.verify import RunOptions, VerifyOptions
from reelwatch.match.verify.fit import Fit, along, lines_for, within
from reelwatch.match.verify.line import ALL_SPEEDS, Line
from reelwatch.match.verify.stretch import Pair, Stretch, agreeing, contradicted, pair_up, spanning
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.history import History
from reelwatch.video.picture import Picture


def extend(
    strip: Strip, history: History, stretch: Stretch, step: int, limit: float, options: VerifyOptions
) -> list[Stretch]:
    """Go forward (step 1) or back (step -1) for as long as the copy holds, up to the stream time `limit`.

    Returns the stretch made longer, and then one for each other line on which the copy went on.
    """

    def beyond(stretch: Stretch) -> Iterator[Picture]:
        pictures = history.walk(_edge(stretch, step), step, stretch.exact)
        return takewhile(lambda picture: (limit - picture.time) * step >= 0, pictures)

    found = [_walk(strip, stretch, beyond(stretch), step, options)]
    while True:
        last = found[-1]
        position = last.line.at(_edge(last, step))
        if resumed := _resume(strip, last, beyond(last), step, options):
            found.append(_walk(strip, resumed, beyond(resumed), step, options))
        elif (
            not last.exact
            and strip.moves_fast(position, position + step * RATE * last.line.speed)
            and _lingers(strip, last, beyond(last), options)
        ):
            found[-1] = _walk(strip, replace(last, exact=True), beyond(replace(last, exact=True)), step, options)
        elif landed := _leap(strip, last, beyond(last), step, options):
            found[-1] = _walk(strip, landed, beyond(landed), step, options)
        else:
            return found


def _leap(
    strip: Strip, stretch: Stretch, beyond: Iterator[Picture], step: int, options: VerifyOptions
) -> Stretch | None:
    """The stretch carried over a hole, if the copy goes on after it just where its line says."""
    run, edge = options.run, _edge(stretch, step)
    if not stretch.exact or not stretch.placed:
        return None
    near = takewhile(lambda picture: abs(picture.time - edge) <= run.longest_hole + run.landing / RATE, beyond)
    needed, landing, missed, last = max(run.landing_likeness, run.landing_share * stretch.usual), list[Pair](), 0, edge
    for pair in pair_up(strip, stretch, near, run, rescue=False):
        missed += not (pair.blank or stretch.admits(pair.likeness, run)) or abs(pair.time - last) > run.max_lapse
        landing, last = [*landing, pair] if pair.likeness.score >= needed and not pair.blank else [], pair.time
        if len(landing) == run.landing:
            # Without a real break, the walk stopped because the same scene went on to do something else.
            sound = missed and not contradicted(strip, stretch, landing, options.changes)
            return spanning(stretch, landing, step) if sound else None
    return None


def _lingers(strip: Strip, stretch: Stretch, beyond: Iterator[Picture], options: VerifyOptions) -> bool:
    """Whether the pictures past a break are still somewhat like the reference's, as they are in fast motion."""
    run = options.run
    pairs = pair_up(strip, stretch, islice(beyond, run.glimpse), run, rescue=False)
    return (
        sum(
            pair.likeness.outline > run.lingering_outline or pair.likeness.score > run.lingering_likeness
            for pair in pairs
        )
        >= 3
    )


def _edge(stretch: Stretch, step: int) -> float:
    return stretch.end if step > 0 else stretch.start


def _walk(strip: Strip, stretch: Stretch, pictures: Iterator[Picture], step: int, options: VerifyOptions) -> Stretch:
    pairs = agreeing(pair_up(strip, stretch, pictures, options.run), stretch, _edge(stretch, step), options.run)
    recent: list[Pair] = []
    while batch := list(islice(pairs, RATE)):
        recent = [*recent[-RATE:], *(pair for pair in batch if not pair.blank)]
        if len(recent) >= RATE // 2 and contradicted(strip, stretch, recent, options.changes):
            break
        stretch = spanning(stretch, batch, step)
    return stretch


def _resume(
    strip: Strip, stretch: Stretch, beyond: Iterator[Picture], step: int, options: VerifyOptions
) -> Stretch | None:
    """The stretch on a nearby line, if the copy goes on there: at another speed, or past a moment that was cut."""
    edge, run = _edge(stretch, step), options.run
    if not RATE / 2 < stretch.line.at(edge) < strip.length - RATE / 2:
        return None
    pictures = list(islice(beyond, run.glimpse))[::step]
    if len(pictures) < run.glimpse - 3:
        return None
    middle = pictures[len(pictures) // 2].time
    expected, speed = stretch.line.at(middle), stretch.line.speed
    trial, reach = replace(stretch, line=Line(middle, expected, speed)), run.slip * RATE * max(abs(speed), 1)
    frames = [within(strip, expected - reach, expected + reach)]
    fits = []
    for line in lines_for(strip, trial, pictures, frames, options)[:1]:
        fit = along(strip, replace(trial, line=replace(line, speed=speed)), pictures, options)
        moves = fit.changes.prove_movement(options.changes)
        # A frozen picture fits the moments that have just aired. Only movement shows that they air again.
        frozen = stretch.placed and not moves and (fit.stretch.line.at(middle) - expected) * step * speed < 0
        if _goes_on(stretch, fit, run) and not frozen and (fit.changes.agreement >= run.resumed_agreement or not moves):
            fits.append(fit)
    if stretch.placed and not (fits and fits[0].changes.agreement > options.fit.perfect):
        speeds = ALL_SPEEDS[ALL_SPEEDS * speed > 0]
        for line in lines_for(strip, trial, pictures, frames, options, speeds=speeds)[:1]:
            fit = along(strip, replace(trial, line=line), pictures, options)
            joins = abs(line.at(edge) - stretch.line.at(edge)) <= options.speeds.bend_slip * RATE
            sure = (
                fit.changes.prove_movement(options.changes) and fit.changes.agreement >= options.speeds.bend_agreement
            )
            if (
                joins
                and sure
                and _goes_on(stretch, fit, run)
                and all(fit.merit > options.speeds.better * other.merit for other in fits)
            ):
                fits = [fit]
    # The pictures up to those that fit belong to it too: a cut may be followed by a moment of blur.
    near = edge + step / RATE
    return (
        spanning(replace(stretch, line=fits[0].stretch.line, start=near, end=near), fits[0].pairs, step)
        if fits
        else None
    )


def _goes_on(stretch: Stretch, fit: Fit, run: RunOptions) -> bool:
    needed = max(run.resumed_share * stretch.usual, run.resumed_likeness)
    return len(fit.pairs) >= run.glimpse - 3 and fit.stretch.usual >= needed
