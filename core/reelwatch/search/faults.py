"""Telling other words in a picture from something that was laid over it."""

from dataclasses import replace

import cv2
import numpy as np

from reelwatch.match.close.detail import other_detail
from reelwatch.match.close.differences import Comparison, Patch
from reelwatch.match.close.overlay import CELL, Overlay
from reelwatch.match.options.close import DetailOptions
from reelwatch.model.alert import is_logo
from reelwatch.search.agreement import Mask
from reelwatch.video.picture import WHOLE, Box, to_region

_OPTIONS = DetailOptions()
_ONLY_REWRITTEN = replace(_OPTIONS, centre=(0.0, 0.0), hidden=0.15)
"""An image has no centre that is free of graphics: it may be any part of a frame, or have a play button on it.
The reference's words may be far dimmer than the image's, as when they fade."""
_STROKE = np.ones((11, 11), np.uint8)
"""Thicker than the strokes of small words, in a still's pixels."""
_SOLID = 0.25
"""The query has a solid thing there if this much more of the place is thicker than that."""
_BARE, _WRITTEN = 0.05, 0.1
"""The shares of a place below which nothing is on its backdrop, and above which something is."""
_BANNER_WIDTH = 0.6


def is_fault(patch: Patch, where: Box, overlay: Overlay, found: Comparison) -> bool:
    """Whether the reference has words there, and the query others or none. `where` is in the whole reference."""
    inside = cv2.resize(patch.mask, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST) > 0
    # Bold words may fill the patch itself.
    backdrop = np.median(found.known[cv2.dilate(inside.view(np.uint8), _STROKE) > 0], axis=0)
    sides = overlay.image, found.known
    seen, known = (np.abs(side - backdrop).max(axis=2) >= _OPTIONS.backdrop_level for side in sides)
    if seen[inside].mean() < _BARE and known[inside].mean() > _WRITTEN:
        return patch.mask.sum() >= _OPTIONS.min_cells and not is_logo(to_region(where))
    if _thick(seen)[inside].mean() > _thick(known)[inside].mean() + _SOLID:
        return False
    return other_detail(overlay, replace(found, patches=[patch]), WHOLE, _ONLY_REWRITTEN)


def is_graphic(box: Box) -> bool:
    """Whether it lies where a logo or a banner does."""
    left, top, right, bottom = box
    outside = bottom <= _OPTIONS.centre[0] or (top + bottom) / 2 >= _OPTIONS.centre[1]
    return is_logo(to_region(box)) or (outside and right - left >= _BANNER_WIDTH)


def _thick(marked: Mask) -> Mask:
    return cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_OPEN, _STROKE) > 0
