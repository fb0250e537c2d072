"""Reading what was done to a copy from its transform."""

from itertools import pairwise

import numpy as np

from reelwatch.match.options import TrackOptions
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import Edits
from reelwatch.video.decode import RATE
from reelwatch.video.picture import CORNERS, WHOLE, Box, bounds, box_transform, moved_box, project, to_region


def describe_edits(stretches: list[Stretch], aspect: float, options: TrackOptions) -> Edits:
    """Going by the longest stretch. A speed that makes no difference over its length is noise."""
    stretch = max(stretches[::-1], key=lambda stretch: stretch.end - stretch.start)
    speed, seconds = _speed(stretches, stretch, options)
    drift = abs(speed - 1) * seconds
    transform, box = stretch.transform, stretch.box
    corners = project(transform, CORNERS)
    a, b, c, d = corners * (aspect, 1)
    across, down = (b - a + c - d) / 2, (d - a + c - b) / 2
    mirrored = bool(across[0] * down[1] < across[1] * down[0])
    upright = -across if mirrored else across
    rotation = np.degrees(np.arctan2(upright[1] - down[0], upright[0] + down[1]))
    on_air = project(np.linalg.inv(transform) @ box_transform(box), CORNERS)
    # A copy that shows the reference right up to its own bars is not cropped on that side.
    on_air[on_air < np.add(stretch.bars[:2], options.at_bars) * np.greater(stretch.bars[:2], 0)] = 0
    on_air[on_air > np.where(np.less(stretch.bars[2:], 1), np.subtract(stretch.bars[2:], options.at_bars), 1)] = 1
    return Edits(
        mirrored=mirrored,
        speed=round(float(speed), 2) if drift > options.same_line else 1.0,
        rotation=float(round(rotation)),
        perspective=bool(np.linalg.norm(a - b + c - d) > options.slant * np.linalg.norm(c - a)),
        region=to_region(region_of(stretch)),
        crop=to_region(bounds(on_air)),
    )


def _speed(stretches: list[Stretch], longest: Stretch, options: TrackOptions) -> tuple[float, float]:
    """The mean speed and the length of the run without a cut that holds the longest stretch."""
    runs = [stretches[:1]]
    for before, after in pairwise(stretches):
        jump = abs(after.line.at(after.start) - before.line.at(after.start)) / RATE
        if jump > options.max_rewind or before.line.speed * after.line.speed < 0:
            runs.append([])
        runs[-1].append(after)
    run = next(run for run in runs if any(stretch is longest for stretch in run))
    seconds = run[-1].end - run[0].start
    if len(run) == 1 or all(stretch.line.speed == 1 for stretch in run):
        return longest.line.speed, seconds
    return (run[-1].line.at(run[-1].end) - run[0].line.at(run[0].start)) / RATE / max(seconds, 1 / RATE), seconds


def region_of(stretch: Stretch) -> Box:
    return moved_box(stretch.transform, WHOLE, stretch.box)
