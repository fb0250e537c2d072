"""Where a frame that is laid on a still is not that still."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from reelwatch.match.close.overlay import CELL, MOVING, Overlay, cells
from reelwatch.match.options.close import StillOptions
from reelwatch.video.picture import Box, Floats, Gray


@dataclass(frozen=True, slots=True)
class Patch:
    """One place that differs."""

    box: Box
    """In the reference's picture."""
    mask: Gray
    """1 for each of its cells."""


@dataclass(frozen=True, slots=True)
class Comparison:
    known: Floats
    """The still at the overlay's size and sharpness."""
    patches: list[Patch]
    share: float
    """Of the cells on air, those that differ."""
    seen_detail: Floats
    known_detail: Floats
    """For each cell, the contrast of the fine detail."""
    seen_fine: Floats
    known_fine: Floats
    """For each pixel, that detail itself."""


def compare(overlay: Overlay, known: Floats, options: StillOptions) -> Comparison:
    """Fine detail, shade and colour are judged apart, so that a grade that is not quite undone hides no caption."""
    shown, seen_fine, known_fine = overlay.shown > 0, _fine(overlay.image[..., 0]), _fine(known[..., 0])
    seen_detail, known_detail = (_around(cells(np.abs(fine)), 3) for fine in (seen_fine, known_fine))
    error, coarse = _around(cells(np.abs(seen_fine - known_fine)), 2), np.abs(_around(cells(overlay.image - known), 3))
    shade, colour = coarse[..., 0], np.maximum(coarse[..., 1], coarse[..., 2]) * overlay.coloured

    motion = cast(Floats, cv2.dilate(_around(overlay.motion, 2), np.ones((3, 3), np.uint8)))
    moving = shown & (motion > MOVING)
    off = float(np.median(np.maximum(error, shade)[moving] / motion[moving])) if moving.sum() > 20 else 0.0
    motion = motion * min(max(4 * off, options.per_motion[0]), options.per_motion[1])

    noise, detail = float(np.median(error[shown])), (seen_detail + known_detail) / 2
    different = error > options.detail_level + options.per_noise * noise + options.per_detail * detail + motion
    for values, level in ((shade, options.shade_level), (colour, options.colour_level)):
        different |= values > level + options.per_spread * np.percentile(values[shown], 80) + motion + detail / 2
    different &= shown
    share = float((different | (shade > 2 * options.shade_level + motion))[shown].mean())
    # A sliver along the border is the edge of a bar, which is known only to a few pixels.
    inner = cv2.erode(overlay.shown, np.ones((3, 3), np.uint8)) > 0
    found = [
        patch
        for patch in patches(different.view(np.uint8), options)
        if patch.mask[inner].any() and not _shifted(patch, overlay.image, known, options)
    ]
    return Comparison(known, found, share, seen_detail, known_detail, seen_fine, known_fine)


def patches(mask: Gray, options: StillOptions) -> list[Patch]:
    """The places that a mask of cells marks, the largest first."""
    if not mask.any():
        return []
    count, labels = cv2.connectedComponents(cv2.dilate(mask, np.ones((3, options.join_cells), np.uint8)))
    height, width, found = *mask.shape, []
    sizes = np.bincount(labels[mask > 0], minlength=count)
    for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= options.min_cells)][:12]:
        own = ((labels == label) & (mask > 0)).view(np.uint8)
        left, top, across, down = cv2.boundingRect(own)
        found.append(Patch((left / width, top / height, (left + across) / width, (top + down) / height), own))
    return found


def _shifted(patch: Patch, seen: Floats, known: Floats, options: StillOptions) -> bool:
    """Whether the same thing lies a little way off, as a caption does when a pan is laid on the frame beside it."""
    left, top, across, down = (CELL * value for value in cv2.boundingRect(patch.mask))
    reach = options.shift
    around = seen[max(top - reach, 0) : top + down + reach, max(left - reach, 0) : left + across + reach]
    wanted = known[top : top + down, left : left + across]
    errors = cv2.matchTemplate(
        cv2.GaussianBlur(around, (5, 5), 0.8), cv2.GaussianBlur(wanted, (5, 5), 0.8), cv2.TM_SQDIFF
    )
    return bool(errors.min() < options.shift_leaves * errors[min(reach, top), min(reach, left)])


def _fine(luma: Floats) -> Floats:
    smooth = cv2.GaussianBlur(luma, (5, 5), 0.8)
    return smooth - cv2.blur(smooth, (11, 11))


def _around(values: Floats, side: int) -> Floats:
    return cast(Floats, cv2.blur(values, (side, side)))
