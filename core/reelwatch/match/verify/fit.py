"""Fitting a line and a transform to a run of a stream's pictures."""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from reelwatch.match.options.verify import VerifyOptions
from reelwatch.match.tiles import unit_rows, visible_tiles
from reelwatch.match.verify.align import align
from reelwatch.match.verify.changes import NO_CHANGES, Changes
from reelwatch.match.verify.line import Line, best_lines
from reelwatch.match.verify.stretch import Pair, Stretch, agreeing, changes_of, pair_up
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats, Picture, Warp

FrameRange = tuple[int, int]
"""A run of strip frames."""


@dataclass(frozen=True, slots=True)
class Fit:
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
        value = self.seconds**0.5 * self.stretch.usual * (0.8 + alike - self.changes.residue)
        return float(value if self.stretch.line.speed == 1 else 0.98 * value)


def fit_stretch(
    strip: Strip, stretch: Stretch, pictures: list[Picture], ranges: list[FrameRange], options: VerifyOptions
) -> Fit:
    """The best stretch through the time of the given one's line: with a fixed transform, or else one that wanders."""
    lines, effort = lines_for(strip, stretch, pictures, ranges, options), options.fit
    if not lines:
        return Fit(stretch, [], NO_CHANGES)
    fit = along(strip, replace(stretch, line=lines[0]), pictures, options)
    # The transform was aligned to one moment, and favours it. Each line gets a transform of its own.
    for line in lines[: effort.rivals]:
        hopeless = line is not lines[0] and fit.changes.agreement < effort.hopeless < fit.changes.residue
        if hopeless or fit.changes.agreement > effort.perfect:
            break
        fit = _better(fit, realigned(strip, replace(stretch, line=line), pictures, options))
    if len(fit.pairs) < 3 or fit.changes.agreement > effort.good:
        return fit

    swaying = replace(fit.stretch, shaky=True)
    shaky = along(strip, swaying, pictures, options)
    if _closeness(shaky) > effort.steadied_closer * _closeness(fit):
        steadied = {pair.time: pair.transform for pair in shaky.pairs}
        for line in lines_for(strip, swaying, pictures, ranges, options, steadied)[:1]:
            if line != swaying.line:
                shaky = _better(shaky, along(strip, replace(swaying, line=line), pictures, options))
    return shaky if shaky.merit > effort.steadied_better * fit.merit else fit


def _better(one: Fit, other: Fit) -> Fit:
    return other if other.merit > one.merit else one


def _closeness(fit: Fit) -> float:
    return sum(pair.likeness.score for pair in fit.pairs)


def realigned(strip: Strip, stretch: Stretch, pictures: list[Picture], options: VerifyOptions) -> Fit:
    line = stretch.line
    near = [p for p in pictures if abs(p.time - line.time) < 1.6 and 0 <= line.at(p.time) < strip.length]
    samples = [(picture.luma, strip.at(line.at(picture.time))) for picture in near[:: len(near) // 3 + 1]]
    if samples:
        stretch = replace(stretch, transform=align(samples, stretch.transform, stretch.box))
        lines = lines_for(strip, stretch, pictures, [around(strip, line, pictures, RATE)], options)
        stretch = replace(stretch, line=lines[0]) if lines else stretch
    return along(strip, stretch, pictures, options)


def within(strip: Strip, start: float, end: float) -> FrameRange:
    return min(max(round(start), 0), strip.length - 1), min(max(round(end), 1), strip.length)


def around(strip: Strip, line: Line, pictures: list[Picture], reach: float) -> FrameRange:
    """The frames that a line gives these pictures, and so many more on each side."""
    low, high = line.between(pictures[0].time, pictures[-1].time)
    return within(strip, low - reach, high + reach)


def lines_for(
    strip: Strip,
    stretch: Stretch,
    pictures: list[Picture],
    ranges: list[FrameRange],
    options: VerifyOptions,
    own: dict[float, Floats] | None = None,
    speeds: Floats | None = None,
) -> list[Line]:
    """Distinct lines within the ranges, the best first, by default at speeds near the stretch's own.

    `own` gives pictures their own transforms, by time.
    """
    visible, warp = visible_tiles(stretch.transform, strip.size, stretch.box), Warp(stretch.transform, strip.size)
    if len(visible) < options.look.min_tiles or not pictures:
        return []
    images = [(Warp(own[p.time], strip.size) if own and p.time in own else warp)(p.luma) for p in pictures]
    seen, times = unit_rows(np.stack(images), visible), np.array([picture.time for picture in pictures])
    found = [
        rated
        for start, end in ranges
        for rated in best_lines(
            seen,
            times,
            stretch.line.time,
            unit_rows(strip.frames(start, end), visible),
            start,
            stretch.line.speeds_near if speeds is None else speeds,
            options.fit.other_speeds,
        )
    ]
    lines: list[Line] = []
    for _, line in sorted(found, key=lambda rated: -rated[0]):
        if all(abs(line.position - other.position) > RATE / 2 for other in lines):
            lines.append(line)
    return lines


def along(strip: Strip, stretch: Stretch, pictures: list[Picture], options: VerifyOptions) -> Fit:
    """The run of pictures, around the time of the stretch's line, that agree with the strip along that line."""
    now = stretch.line.time
    sides = [[picture for picture in pictures[::-1] if picture.time < now], [p for p in pictures if p.time >= now]]
    before, after = (
        list(agreeing(pair_up(strip, stretch, side, options.run), stretch, now, options.run)) for side in sides
    )
    pairs = before[::-1] + after
    shown = [pair for pair in pairs if not pair.blank]
    usual = median(pair.likeness.score for pair in shown) if shown else stretch.usual
    if pairs:
        stretch = replace(stretch, start=pairs[0].time, end=pairs[-1].time, usual=usual)
    return Fit(stretch, shown, changes_of(strip, stretch, shown))
