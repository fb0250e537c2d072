"""Looks between the I-frames for the next cut of a compilation, wherever in the reference it comes from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from reelwatch.match.propose.fingerprint import fingerprint
from reelwatch.match.propose.proposers import propose
from reelwatch.match.track.context import Context
from reelwatch.match.track.second_opinion import refuse
from reelwatch.match.verify.alignment import Aligner, Alignment
from reelwatch.match.verify.cut import cut_through, cuts_among
from reelwatch.match.verify.extend import extend
from reelwatch.match.verify.fit import Fit
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.simplify import plainly_placed
from reelwatch.match.verify.stretch import Stretch
from reelwatch.match.verify.verifier import Verified, ranges_around
from reelwatch.model.stats import Stats
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE


def next_cut(
    context: Context,
    strip: Strip,
    stretch: Stretch,
    step: int,
    during: tuple[float, float],
    limit: float,
    *,
    known: bool,
) -> list[Stretch]:
    """The stretches of the nearest cut after (step 1) or before (step -1) a stretch, as far as the time `limit`.

    It must show in the times `during`. `known` says that this is a compilation already.
    """
    history, options = context.history, context.options.verify
    edge = stretch.edge(step)
    far = min(limit, during[1] + 1) if step > 0 else max(limit, during[0] - 1)
    beyond = list(takewhile(lambda picture: (far - picture.time) * step >= 0, history.walk(edge, step, stretch.exact)))
    every = round(options.cuts.look_every * RATE)
    for first in range(1, len(beyond), every):
        if not (
            tried := [
                picture for picture in beyond[first : first + every : 2] if during[0] <= picture.time <= during[1]
            ]
        ):
            continue
        look = fingerprint(tried[len(tried) // 2], context.options.propose, words=True)
        found = propose(context.clusters, look, context.options.propose, Stats())
        times = [time for one in found if one.entry is strip.entry for time in one.times if time < strip.length]
        ranges = ranges_around((*times, round(stretch.line.at(edge))), strip.length, options.fit)
        for fit in cuts_among(strip, stretch, tried, beyond[::step], ranges, options):
            if (fit.stretch.placed or known) and _bears_close_look(context, strip, fit):
                return extend(strip, history, replace(fit.stretch, placed=True), step, limit, options)
    return []


def brief_cuts(context: Context, aligner: Aligner, found: Alignment, earliest: float) -> list[Stretch]:
    """The cuts around a look that is in none long enough to be a match, if together they are enough."""
    strip, history, options, now = aligner.strip, context.history, context.options.verify, aligner.picture.time
    found = aligner.settled(found)
    trial = Stretch(
        found.transform, aligner.box, Line(now, found.frame, 1.0), now, now, found.likeness.score, exact=True
    )
    fit = cut_through(strip, trial, history.pictures(max(now - 2, earliest), now + 2, True), options)
    if not fit or not fit.stretch.placed or not _bears_close_look(context, strip, fit):
        return []
    seed = plainly_placed(strip, history, fit.stretch, options)
    before, after = (
        list(cuts_beyond(context, strip, seed, step, limit)) for step, limit in ((-1, earliest), (1, history.end))
    )
    if 1 + len(before) + len(after) < options.cuts.fewest:
        return []
    return [*(one for cut in before[::-1] for one in cut[::-1]), seed, *(one for cut in after for one in cut)]


def cuts_beyond(context: Context, strip: Strip, stretch: Stretch, step: int, limit: float) -> Iterator[list[Stretch]]:
    """One cut after another, going away from a stretch."""
    reach, count = context.options.verify.cuts.look_back, 1
    while True:
        during = (stretch.end, stretch.end + reach) if step > 0 else (stretch.start - reach, stretch.start)
        known = count >= context.options.verify.cuts.fewest
        if not (cut := next_cut(context, strip, stretch, step, during, limit, known=known)):
            return
        yield cut
        stretch, reach, count = cut[-1], context.options.track.grace, count + 1


def _bears_close_look(context: Context, strip: Strip, fit: Fit) -> bool:
    return refuse(context, strip.entry, Verified([fit.stretch], fit.stretch.start, fit.changes))[0] is None
