"""The plainest account of a copy. A speed, a slant or a cut is believed only if the pictures fit worse without it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from reelwatch.fingerprint.frame import MIRROR
from reelwatch.match.options.verify import VerifyOptions
from reelwatch.match.tiles import difference, visible_tiles
from reelwatch.match.verify.fit import around, lines_for, within
from reelwatch.match.verify.framing import widened
from reelwatch.match.verify.line import ALL_SPEEDS, Line
from reelwatch.match.verify.stretch import Stretch, pair_up
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.history import History
from reelwatch.video.picture import CORNERS, Floats, Picture, box_transform, moved_box, project

_SAME_PLACE = 0.006
_MIDDLE = 0.0, 0.2, 1.0, 0.75
_FEWEST_TILES = 12


def plainly_placed(strip: Strip, history: History, stretch: Stretch, options: VerifyOptions) -> Stretch:
    """The stretch with the plainest transform that fits as well as its own, and with as wide a box as holds."""
    pictures = _samples(history, stretch, options)
    if len(pictures) < 3:
        return stretch
    trials = []
    for transform, move in plain_transforms(strip, stretch, pictures[0].aspect, options):
        trials.append(plain := replace(stretch, transform=transform, shaky=False))
        # In a pan, the transform that was found may have made up for a line that is off.
        reach = RATE * (1 + options.plain.reach_per_move * move)
        frames = around(strip, stretch.line, pictures, reach)
        lines = lines_for(strip, plain, pictures, [frames], options)[:1] if stretch.placed else []
        trials += [replace(plain, line=line) for line in lines]
    # A banner may have pushed the transform out of shape, so the middle of the picture has a say of its own.
    for box in (stretch.box, moved_box(stretch.transform, _MIDDLE, stretch.box)):
        if best := _Misfit(strip, replace(stretch, box=box), pictures, options).first_fit(trials):
            return widened(strip, best, pictures[::4], options, flat=True)
    return stretch


def straightened(strip: Strip, history: History, stretches: list[Stretch], options: VerifyOptions) -> Stretch | None:
    """One stretch in place of these, at normal speed if possible. None if no line fits each as well as its own."""
    first, last = stretches[0], stretches[-1]
    samples = [_samples(history, stretch, options) for stretch in stretches]
    misfits = [_Misfit(strip, *pair, options) for pair in zip(stretches, samples, strict=True) if pair[1]]
    if not misfits:
        return None
    # What is too long ago to be looked at again holds the line in place.
    fixed = first.placed and (not samples[0] or samples[0][0].time > first.start + 0.5)
    pictures = [picture for own in samples for picture in own]
    for line in chain(_plain_lines(stretches), _refitted(strip, stretches, pictures, options)):
        slips = abs(line.at(first.start) - first.line.at(first.start)) > options.plain.max_slip * RATE
        if not (fixed and slips) and all(misfit.allows(replace(misfit.stretch, line=line)) for misfit in misfits):
            placed = any(stretch.placed for stretch in stretches)
            return replace(last, start=first.start, line=line, placed=placed)
    return None


def holds(strip: Strip, history: History, stretch: Stretch, line: Line, options: VerifyOptions) -> bool:
    """Whether the stretch's pictures fit along this line as well as along its own."""
    pictures = _samples(history, stretch, options)
    return bool(pictures) and _Misfit(strip, stretch, pictures, options).allows(replace(stretch, line=line))


def _plain_lines(stretches: list[Stretch]) -> Iterator[Line]:
    for stretch in sorted(stretches, key=lambda stretch: (not stretch.placed, -stretch.start)):
        line = stretch.line
        times = [line.time] if line.speed == 1 else [line.time, *np.linspace(stretch.end, stretch.start, 5).tolist()]
        yield from (Line(time, line.at(time), 1.0) for time in times)
    if len(stretches) > 1:
        yield from (stretch.line for stretch in stretches[::-1] if stretch.line.speed != 1)
        before, after = ((stretch.start + stretch.end) / 2 for stretch in (stretches[0], stretches[-1]))
        start, end = stretches[0].line.at(before), stretches[-1].line.at(after)
        if stretches[-1].line.allows(speed := (end - start) / max(after - before, 0.1) / RATE):
            yield Line(before, start, speed)


def _refitted(
    strip: Strip, stretches: list[Stretch], pictures: list[Picture], options: VerifyOptions
) -> Iterator[Line]:
    """A line at any speed. What looked like small steps back or forth may be another speed altogether."""
    first, last = stretches[0], stretches[-1]
    if (
        first is not last
        and last.placed
        and abs(first.line.at(last.start) - last.line.at(last.start)) < options.run.slip * RATE
    ):
        middle = pictures[len(pictures) // 2].time
        ends = [
            stretch.line.at(time)
            for stretch in stretches
            for time in (max(stretch.start, pictures[0].time), stretch.end)
        ]
        frames = within(strip, min(ends) - 2 * RATE, max(ends) + 2 * RATE)
        trial = replace(last, line=replace(last.line, time=middle))
        yield from lines_for(strip, trial, pictures, [frames], options, speeds=ALL_SPEEDS)[:1]


def plain_transforms(
    strip: Strip, stretch: Stretch, aspect: float, options: VerifyOptions
) -> Iterator[tuple[Floats, float]]:
    """The whole picture; the reference at its own shape within bars; box on box; and merely upright.

    Each comes with how far it moves a corner.
    """
    corners = project(stretch.transform, CORNERS)
    flip = MIRROR if corners[1, 0] < corners[0, 0] else np.eye(3)
    ratio = strip.entry.reference.aspect / aspect
    across, down = min(ratio, 1.0) / 2, min(1 / ratio, 1.0) / 2
    a, b, c, d = corners
    upright = (a[0] + d[0]) / 2, (a[1] + b[1]) / 2, (b[0] + c[0]) / 2, (c[1] + d[1]) / 2
    tried: list[Floats] = []
    for transform in (
        flip,
        box_transform((0.5 - across, 0.5 - down, 0.5 + across, 0.5 + down)) @ flip,
        box_transform(stretch.box) @ flip @ np.linalg.inv(box_transform(stretch.bars)),
        box_transform(upright),
    ):
        own = project(transform, CORNERS)
        fresh = all(np.abs(own - other).max() > _SAME_PLACE for other in tried)
        if fresh and (move := float(np.abs(own - corners).max())) <= options.plain.max_move:
            tried.append(own)
            yield transform, move


def _samples(history: History, stretch: Stretch, options: VerifyOptions) -> list[Picture]:
    start = max(stretch.start, history.end - options.plain.look_back)
    pictures = history.pictures(start - 0.01, stretch.end + 0.01, stretch.exact)
    return pictures[:: len(pictures) // 24 + 1]


class _Misfit:
    """How far some pictures are from the strip along a stretch, and whether they are no further along another."""

    def __init__(self, strip: Strip, stretch: Stretch, pictures: list[Picture], options: VerifyOptions) -> None:
        self.stretch = stretch
        self._strip, self._pictures, self._options = strip, pictures, options
        self._visible = visible_tiles(stretch.transform, strip.size, stretch.box)
        self._own = self._misfits(stretch)

    def allows(self, other: Stretch) -> bool:
        return self._bears(self._misfits(other), self._own)

    def first_fit(self, others: list[Stretch]) -> Stretch | None:
        """The first that fits as well as the stretch, and as the best of them."""
        if len(self._visible) < _FEWEST_TILES:
            return None
        found = [(other, misfits) for other in others if self._bears(misfits := self._misfits(other), self._own)]
        least = min((misfits for _, misfits in found), key=lambda misfits: misfits.mean(), default=self._own)
        return next((other for other, misfits in found if self._bears(misfits, least)), None)

    def _bears(self, misfits: Floats, standard: Floats) -> bool:
        if len(misfits) < max(len(standard) - 1, 1):  # its line leaves the reference
            return False
        plain, standard = self._options.plain, standard[: len(misfits)]
        return bool(
            (misfits[: len(standard)] - standard).sum() <= (plain.worse_by + plain.worse_share * standard).sum()
        )

    def _misfits(self, stretch: Stretch) -> Floats:
        """For each picture, the share of the strip frame's detail that it fails to show."""
        pairs = pair_up(self._strip, stretch, self._pictures, self._options.run, rescue=False)
        fits = (
            (difference(p.seen, p.known, self._visible), difference(p.known, p.known, self._visible)) for p in pairs
        )
        return np.array([max(seen - known, 0.0) / (2 - known) for seen, known in fits])
