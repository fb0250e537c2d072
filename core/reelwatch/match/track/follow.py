"""Following an open match from look to look, at the place and the moment that its line predicts."""

from dataclasses import replace

import numpy as np

from reelwatch.match.options import MatchOptions, TrackOptions
from reelwatch.match.verify.alignment import Aligner
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.stretch import Stretch, contradicted, pair_up, spanning
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture


def follow(
    strip: Strip, stretch: Stretch, picture: Picture, previous: Picture | None, options: MatchOptions
) -> Stretch | None:
    """The stretch carried on to a look, or None if the look does not clearly go on with it."""
    predicted, limits, run = stretch.line.at(picture.time), options.track, options.verify.run
    frames = round(predicted) + np.arange(-limits.drift, limits.drift + 1)
    frames = frames[(frames >= 0) & (frames < strip.length)]
    if not len(frames) or predicted > strip.length:
        return None
    aligner, transform = Aligner(strip, picture, stretch.box, options.verify.look), stretch.transform
    if stretch.shaky:
        transform = aligner.aligned(transform, min(round(predicted), strip.length - 1), coarse=3).transform
    alike = aligner.similarities(transform, int(frames[0]), int(frames[-1]) + 1)
    best, nearest = int(alike.argmax()), int(np.abs(frames - predicted).argmin())
    line = stretch.line
    if best != nearest and 1 - alike[best] < limits.drift_gain * (1 - alike[nearest]):
        line = _through(line, picture.time, float(frames[best]), limits)
    moved = replace(stretch, transform=transform, line=line)
    pairs = [pair for pair in pair_up(strip, moved, [picture], run, rescue=False) if not pair.blank]
    if not pairs or pairs[0].likeness.score < max(stretch.least_likeness(run), limits.share_of_usual * stretch.usual):
        return None
    if previous and previous.time >= stretch.start:
        both = [*pair_up(strip, stretch, [previous], run, rescue=False), *pairs]
        if contradicted(strip, stretch, both, options.verify.changes):
            return None
    return spanning(replace(moved, usual=0.8 * stretch.usual + 0.2 * pairs[0].likeness.score), pairs, 1)


def _through(line: Line, time: float, position: float, options: TrackOptions) -> Line:
    """The line bent to pass through a point. Its own point stays if that is far enough back to tell the speed."""
    if time - line.time < options.speed_span[0]:
        return Line(time, position, line.speed)
    speed = (position - line.position) / ((time - line.time) * RATE)
    if not line.allows(speed) or time - line.time > options.speed_span[1]:
        return Line(time, position, line.speed)
    return Line(line.time, line.position, speed)
