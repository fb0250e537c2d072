"""Differences of a single stroke, as between an 8 and a 0, which averaging over a patch would hide."""

from typing import cast

import cv2
import numpy as np

from reelwatch.match.close.differences import Comparison, Patch, patches
from reelwatch.match.close.overlay import CELL, Overlay
from reelwatch.match.options.close import StillOptions
from reelwatch.video.picture import Floats

_MOST_TRIED = 40
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def marks(overlay: Overlay, found: Comparison, options: StillOptions) -> list[Patch]:
    """The places, apart from those found, where one stroke is wrong and the print around it is right."""
    limits, error = options.marks, _peaks(found.seen_fine - found.known_fine)
    free = overlay.shown.copy()
    for patch in found.patches:
        free[cv2.dilate(patch.mask, _NEIGHBOURS, iterations=2) > 0] = 0
    wrong = (free > 0) & (error > limits.level + limits.per_motion * _spread(overlay.motion))
    if not 0 < np.count_nonzero(wrong) <= _MOST_TRIED:
        return []
    contrast = np.minimum(_peaks(found.seen_fine), _peaks(found.known_fine))
    contrast[overlay.shown == 0] = 0
    mask, (across, down) = np.zeros_like(free), limits.around
    for row, column in np.argwhere(wrong & (_spread(contrast) > limits.contrast * error)):
        around = np.s_[max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1]
        printed = error[around][contrast[around] > limits.contrast * error[row, column]]
        mask[row, column] = len(printed) >= limits.min_cells and (
            error[row, column] > limits.per_usual * np.percentile(printed, 75)
        )
    return patches(cv2.dilate(mask, _NEIGHBOURS).astype(np.uint8), options)


def _peaks(image: Floats) -> Floats:
    """The greatest magnitude in each cell."""
    return cast(Floats, cv2.dilate(np.abs(image), np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL])


def _spread(values: Floats) -> Floats:
    return cast(Floats, cv2.dilate(values, _NEIGHBOURS))
