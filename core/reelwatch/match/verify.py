"""The verifier: from a look that resembles a reference to a stretch that is a copy of it, or the reason why not."""

from dataclasses import dataclass, replace
from itertools import islice, takewhile
from statistics import median

import numpy as np

from reelwatch.explanation import Refusal
from reelwatch.match.align import align
from reelwatch.match.candidate import Look
from reelwatch.match.changes import NO_CHANGES, Changes
from reelwatch.match.glance import MIN_TILES, Glance, settle
from reelwatch.match.line import Line, best_line
from reelwatch.match.stretch import Pair, Stretch, agreeing, changes_of, pair_up, spanning
from reelwatch.match.strips import Strip
from reelwatch.match.tiles import unit_rows, visible_tiles
from reelwatch.video.decode import RATE
from reelwatch.video.footage import History
from reelwatch.video.picture import WHOLE, Floats, Picture, Warp

_MIN_SECONDS = 1.4
_HOPELESS, _PLAIN = 0.35, 0.85
"""Agreements at which no further effort can change the verdict."""
_LOOK_BACKS = 0.0, 2.0, 6.0
_SAME_PICTURE = 0.96
_LOOK_AHEAD = 4.0
_REACH, _MOST_FRAMES = 15 * RATE, 64 * RATE
"""Strip frames searched on either side of a proposed time, and in all."""


@dataclass(frozen=True, slots=True)
class _Fit:
    stretch: Stretch
    pairs: list[Pair]
    """Those that show something."""
    changes: Changes

    @property
    def seconds(self) -> float:
        return len(self.pairs) / RATE

    @property
    def merit(self) -> float:
        alike = self.changes.agreement * min(self.changes.amount / 3, 1.0)
        return float(self.seconds**0.5 * self.stretch.usual * (1.3 + alike - self.changes.residue))


def verify(
    strip: Strip, history: History, look: Look, found: Glance, times: tuple[int, ...], earliest: float
) -> Stretch | Refusal:
    """Decode around the look and judge it. Nothing before the stream time `earliest` is taken into the stretch."""
    found, now = settle(strip, look, found), look.picture.time
    spans = _spans((found.frame, *times), strip.length)
    stretch = Stretch(found.transform, look.box, Line(now, found.frame, 1.0), now, now, found.likeness.score)
    for back in _LOOK_BACKS:
        start = max(now - back - 0.01, earliest, history.start)
        fit = _fit(strip, stretch, history.pictures(start, now + _LOOK_AHEAD), spans)
        verdict = _judge(fit)
        if isinstance(verdict, Stretch):
            if verdict.placed or (fit.changes.amount > 0.2 and fit.changes.agreement > _PLAIN - 0.15):
                return extend(strip, history, verdict, -1, earliest, fit.pairs[0].transform)
            return _place_still(strip, history, verdict, earliest)
        if fit.stretch.start > start + 0.3 or start <= max(earliest, history.start):
            break  # there is nothing more to see further back
        if (
            fit.seconds >= _MIN_SECONDS
            and fit.changes.telling
            and fit.changes.agreement < _HOPELESS
            and fit.changes.amount > 15
        ):
            break
    return verdict


def _place_still(strip: Strip, history: History, stretch: Stretch, earliest: float) -> Stretch:
    """A still picture could be any moment at which the reference shows it. Take it to air from the first."""
    now = min(max(round(stretch.line.position), 0), strip.length - 1)
    ((start, end),) = _spans((now,), strip.length)
    rows = unit_rows(strip.frames(start, end), visible_tiles(np.eye(3), strip.size, WHOLE))
    other = start + np.flatnonzero(rows @ rows[now - start] < _SAME_PICTURE * (rows[now - start] @ rows[now - start]))
    first, last = int(other[other < now].max(initial=start - 1)) + 1, int(other[other > now].min(initial=end)) - 1
    if last - first < (stretch.end - stretch.start) * RATE:
        return extend(strip, history, stretch, -1, earliest)
    time = stretch.line.time
    late = replace(stretch, line=Line(time, last - (stretch.end - time) * RATE, 1.0))
    stretch = extend(strip, history, late, -1, earliest)
    return replace(stretch, line=Line(time, first + (time - stretch.start) * RATE, 1.0))


def _spans(times: tuple[int, ...], length: int) -> list[tuple[int, int]]:
    """The parts of the strip to search, around the first of the times that the budget allows."""
    wanted = np.zeros(length + 1, bool)
    for time in times:
        if np.count_nonzero(wanted) < _MOST_FRAMES - _REACH:
            wanted[max(time - _REACH, 0) : min(time + _REACH, length)] = True
    edges = np.flatnonzero(np.diff(wanted, prepend=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _fit(strip: Strip, stretch: Stretch, pictures: list[Picture], spans: list[tuple[int, int]]) -> _Fit:
    """The best stretch through the look: first with a fixed transform, then if need be with one that wanders."""
    if not pictures:
        return _Fit(stretch, [], NO_CHANGES)
    fit = _along(strip, _lined_up(strip, stretch, pictures, spans), pictures)
    if len(fit.pairs) < 3 or (fit.changes.agreement > _PLAIN and fit.stretch.usual > _PLAIN):
        return fit
    samples = [(pair.luma, pair.known) for pair in fit.pairs[1 :: len(fit.pairs) // 3]]
    refined = replace(fit.stretch, transform=align(samples, stretch.transform, stretch.box))
    middle = round(refined.line.position)
    nearby = [(max(middle - 8 * RATE, 0), min(middle + 6 * RATE, strip.length))]
    fit = max(fit, _along(strip, _lined_up(strip, refined, pictures, nearby), pictures), key=lambda fit: fit.merit)
    if fit.changes.agreement > _PLAIN:
        return fit

    shaky = _along(strip, replace(fit.stretch, shaky=True), pictures)
    if _closeness(shaky) > _closeness(fit) * 1.03:
        steadied = {pair.time: pair.transform for pair in shaky.pairs}
        again = _lined_up(strip, replace(fit.stretch, shaky=True), pictures, spans, steadied)
        if again.line != shaky.stretch.line:
            shaky = max(shaky, _along(strip, again, pictures), key=lambda fit: fit.merit)
    return shaky if shaky.merit > 1.05 * fit.merit else fit


def _closeness(fit: _Fit) -> float:
    return sum(pair.likeness.score for pair in fit.pairs)


def _lined_up(
    strip: Strip,
    stretch: Stretch,
    pictures: list[Picture],
    spans: list[tuple[int, int]],
    steadied: dict[float, Floats] | None = None,
) -> Stretch:
    """The stretch with the best line within the spans. `steadied` gives pictures their own transforms, by time."""
    visible, warp = visible_tiles(stretch.transform, strip.size, stretch.box), Warp(stretch.transform, strip.size)
    if len(visible) < MIN_TILES:
        return stretch
    images = [
        (Warp(steadied[p.time], strip.size) if steadied and p.time in steadied else warp)(p.luma) for p in pictures
    ]
    seen, times = unit_rows(np.stack(images), visible), np.array([picture.time for picture in pictures])
    lines = (best_line(seen, times, stretch.line.time, unit_rows(strip.frames(*s), visible), s[0]) for s in spans)
    return replace(stretch, line=max(lines, key=lambda line: line[0])[1])


def _along(strip: Strip, stretch: Stretch, pictures: list[Picture]) -> _Fit:
    """The run of pictures around the look that agree with the strip along the stretch's line."""
    now = stretch.line.time
    sides = [[picture for picture in pictures[::-1] if picture.time < now], [p for p in pictures if p.time >= now]]
    before, after = (list(agreeing(pair_up(strip, stretch, side), stretch, now)) for side in sides)
    pairs = before[::-1] + after
    shown = [pair for pair in pairs if not pair.blank]
    usual = median(pair.likeness.score for pair in shown) if shown else stretch.usual
    if pairs:
        stretch = replace(stretch, start=pairs[0].time, end=pairs[-1].time, usual=usual)
    return _Fit(stretch, shown, changes_of(strip, stretch, shown))


def _judge(fit: _Fit) -> Stretch | Refusal:
    stretch, agreement = fit.stretch, fit.changes.agreement
    if fit.seconds < _MIN_SECONDS:
        return Refusal("length", f"the pictures agree for only {fit.seconds:.1f} s")
    if stretch.shaky:
        stretch = replace(stretch, transform=fit.pairs[-1].transform)
    if fit.changes.telling:
        if agreement < _needed(fit):
            return Refusal("changes", f"the scene is alike but moves differently (agreement {agreement:.2f})")
        return replace(stretch, score=(stretch.usual + agreement) / 2, placed=True)
    if fit.seconds < 2.8 or stretch.usual < 0.8 or median(pair.likeness.central for pair in fit.pairs) < 5:
        return Refusal(
            "stillness", f"nothing moves, and {fit.seconds:.1f} s at likeness {stretch.usual:.2f} is too little"
        )
    return replace(stretch, score=0.8 * stretch.usual)


def _needed(fit: _Fit) -> float:
    """The agreement that changes need. Chance does better over a short run, and with more freedom to fit."""
    brevity = min(max((4.0 - fit.seconds) / 2.5, 0.0), 1.0)
    return 0.58 + 0.2 * brevity + 0.08 * fit.stretch.shaky + 0.05 * (abs(fit.stretch.line.speed - 1) > 0.03)


def contradicts(changes: Changes) -> bool:
    """Whether changes speak against a stretch that is already verified."""
    return changes.amount >= 3 and changes.residue >= 0.08 and changes.agreement < 0.4


def extend(
    strip: Strip, history: History, stretch: Stretch, step: int, limit: float, transform: Floats | None = None
) -> Stretch:
    """Carry a stretch forward (step 1) or back (step -1) for as long as it holds, up to the stream time `limit`."""
    edge = stretch.end if step > 0 else stretch.start
    moving = replace(stretch, transform=transform) if stretch.shaky and transform is not None else stretch
    pictures = takewhile(lambda picture: (limit - picture.time) * step >= 0, history.walk(edge, step))
    pairs, recent = agreeing(pair_up(strip, moving, pictures), moving, edge), []
    while batch := list(islice(pairs, RATE)):
        recent = [*recent[-RATE:], *(pair for pair in batch if not pair.blank)]
        if len(recent) >= RATE // 2 and contradicts(changes_of(strip, stretch, recent)):
            break
        stretch = spanning(stretch, batch)
    return stretch
