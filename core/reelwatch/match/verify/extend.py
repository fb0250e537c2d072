"""Carrying a verified stretch forward or back, picture by picture, to where the copy ends or began."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from statistics import median

from reelwatch.match.options.verify import VerifyOptions
from reelwatch.match.verify.resume import resume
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
        pictures = history.walk(stretch.edge(step), step, stretch.exact)
        return takewhile(lambda picture: (limit - picture.time) * step >= 0, pictures)

    def walk(stretch: Stretch) -> list[Stretch]:
        """At another speed, a copy that fits less and less may have changed its speed before it stops fitting."""
        walked: list[Stretch] = []
        while stretch.line.speed != 1:
            stretch = _walk(strip, stretch, beyond(stretch), step, options, options.speeds.sagging * stretch.usual)
            if not (bent := resume(strip, stretch, beyond(stretch), step, options, better=True)):
                break
            walked, stretch = [*walked, stretch], bent
        return [*walked, _walk(strip, stretch, beyond(stretch), step, options)]

    found = walk(stretch)
    while True:
        last = found[-1]
        position = last.line.at(last.edge(step))
        if resumed := resume(strip, last, beyond(last), step, options):
            found += walk(resumed)
        elif (
            not last.exact
            and strip.moves_fast(position, position + step * RATE * last.line.speed)
            and _lingers(strip, last, beyond(last), options)
        ):
            found[-1:] = walk(replace(last, exact=True))
        elif landed := _leap(strip, last, beyond(last), step, options):
            found[-1:] = walk(landed)
        else:
            return found


def _leap(
    strip: Strip, stretch: Stretch, beyond: Iterator[Picture], step: int, options: VerifyOptions
) -> Stretch | None:
    """The stretch carried over a hole, if the copy goes on after it just where its line says."""
    run, edge = options.run, stretch.edge(step)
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


def _walk(
    strip: Strip, stretch: Stretch, pictures: Iterator[Picture], step: int, options: VerifyOptions, least: float = 0.0
) -> Stretch:
    """It stops before a second of pictures whose usual likeness is below `least`."""
    pairs = agreeing(pair_up(strip, stretch, pictures, options.run), stretch, stretch.edge(step), options.run)
    recent: list[Pair] = []
    while batch := list(islice(pairs, RATE)):
        recent = [*recent[-RATE:], *(pair for pair in batch if not pair.blank)]
        if len(recent) >= RATE // 2 and contradicted(strip, stretch, recent, options.changes):
            break
        if least and median(pair.likeness.score for pair in batch[-RATE // 2 :]) < least:
            break
        stretch = spanning(stretch, batch, step)
    return stretch
