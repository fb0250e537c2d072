"""Reading what was done to a copy from its transform."""

import numpy as np

from reelwatch.match.options import TrackOptions
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import Edits
from reelwatch.video.picture import CORNERS, WHOLE, Box, Floats, box_transform, project


def describe_edits(stretch: Stretch, aspect: float, options: TrackOptions) -> Edits:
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
        speed=round(stretch.line.speed, 2),
        rotation=float(round(rotation)),
        perspective=bool(np.linalg.norm(a - b + c - d) > options.slant * np.linalg.norm(c - a)),
        region=_bounds(corners, box),
        crop=_bounds(on_air, WHOLE),
    )


def _bounds(points: Floats, within: Box) -> tuple[float, float, float, float]:
    (left, top), (right, bottom) = np.clip([points.min(axis=0), points.max(axis=0)], within[:2], within[2:]).tolist()
    return round(left, 2), round(top, 2), round(right - left, 2), round(bottom - top, 2)
