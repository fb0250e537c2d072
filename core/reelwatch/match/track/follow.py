"""Following an open match from look to look, at the place and the moment that its line predicts."""

from dataclasses import replace

import numpy as np

from reelwatch.match.propose.candidate import Look
from reelwatch.match.verify.alignment import aligned, similarities
from reelwatch.match.verify.line import SPEEDS, Line
from reelwatch.match.verify.stretch import Stretch, changes_of, pair_up, spanning
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture

_DRIFT = np.arange(-3, 4)
"""Strip frames by which a look may lie off the line."""
_SHARE_OF_USUAL = 0.7


def follow(strip: Strip, stretch: Stretch, picture: Picture, previous: Picture | None) -> Stretch | None:
    """The stretch carried on to a look, or None if the look does not clearly go on with it."""
    predicted = stretch.line.at(picture.time)
    frames = round(predicted) + _DRIFT
    frames = frames[(frames >= 0) & (frames < strip.length)]
    if not len(frames) or predicted > strip.length:
        return None
    look, transform = Look(picture, stretch.box), stretch.transform
    if stretch.shaky:
        transform = aligned(strip, look, transform, min(round(predicted), strip.length - 1), coarse=3).transform
    alike = similarities(strip, look, transform, int(frames[0]), int(frames[-1]) + 1)
    best, nearest = int(alike.argmax()), int(np.abs(frames - predicted).argmin())
    line = stretch.line
    if best != nearest and 1 - alike[best] < 0.8 * (1 - alike[nearest]):
        line = _through(line, picture.time, float(frames[best]))
    moved = replace(stretch, transform=transform, line=line)
    pairs = [pair for pair in pair_up(strip, moved, [picture], rescue=False) if not pair.blank]
    if not pairs or pairs[0].likeness.score < max(stretch.least_likeness, _SHARE_OF_USUAL * stretch.usual):
        return None
    if previous and previous.time >= stretch.start:
        both = [*pair_up(strip, stretch, [previous], rescue=False), *pairs]
        if changes_of(strip, stretch, both).contradictory:
            return None
    return spanning(replace(moved, usual=0.8 * stretch.usual + 0.2 * pairs[0].likeness.score), pairs, 1)


def _through(line: Line, time: float, position: float) -> Line:
    """The line bent to pass through a point. Its own point stays if that is far enough back to tell the speed."""
    if time - line.time < 1.5:
        return Line(time, position, line.speed)
    speed = (position - line.position) / ((time - line.time) * RATE)
    if not SPEEDS.min() <= speed <= SPEEDS.max() or time - line.time > 60:
        return Line(time, position, line.speed)
    return Line(line.time, line.position, speed)
