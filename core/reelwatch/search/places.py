"""The query laid on the steady places of one still, and what differs there."""

from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from reelwatch.match.close.differences import compare
from reelwatch.match.close.overlay import Overlay, lay
from reelwatch.match.options import CloseOptions
from reelwatch.search.agreement import Mask
from reelwatch.search.faults import is_fault
from reelwatch.search.query_image import QueryPicture
from reelwatch.search.sighting import Sighting, shared_pixels
from reelwatch.search.steady import steady_parts
from reelwatch.store.closeups import Closeups, StoredStill
from reelwatch.video.picture import CORNERS, WHOLE, Box, Floats, Gray, bounds, box_transform, moved_box, project
from reelwatch.video.sharp import Sharp, from_bgr, resized

OPTIONS = CloseOptions()

_EDGE_LEVEL, _LEAST_EDGES = 40, 6
"""A place is worth comparing if so many strip pixels of it have so much contrast in the still, as words do."""
_STILL_SHARE = 0.9
"""If less of the picture is steady, only what lies around its steady edges is compared."""
_MOST_PLACES = 4
_MARGIN = 2
"""Strip pixels around a place, since the rim of an overlay is not compared."""
_ALONE_MARGIN, _SAME_WORDS = 4, 0.9
"""A difference is laid again with so many strip pixels around it, and is none if it then correlates this well."""
_STEADY_SHARE = 0.85
"""A box lies where nothing moves if this much of it does."""


@dataclass(frozen=True, slots=True)
class Place:
    """The query laid on one part of a still."""

    box: Box
    overlay: Overlay


@dataclass(frozen=True, slots=True)
class Reading:
    """What one still says of a sighting. The masks are of the strip's size."""

    stored: StoredStill
    sighting: Sighting
    places: list[Place]
    steady: Mask
    """Where the two were compared."""
    different: Mask
    faults: Mask
    """The differences that are in the picture itself, and are not something laid over it."""


def read(closeups: Closeups, picture: QueryPicture, sighting: Sighting, stored: StoredStill) -> Reading:
    size, places = sighting.strip.size, []
    compared, different, faults = np.zeros((3, *size[::-1]), bool)
    if still := closeups.image(stored.key):
        steady, shared = steady_parts(closeups, sighting, stored), shared_pixels(sighting.transform, size)
        for box, own in _worth_comparing(still, steady, shared):
            overlay = _laid(picture, part := cut(still, box), sighting.transform @ box_transform(box))
            if overlay is None or not (shown := overlay.shown & _cells(own, box, overlay)).any():
                continue
            places.append(Place(box, overlay := replace(overlay, shown=shown)))
            compared |= own
            found = compare(overlay, overlay.soften(part), OPTIONS.stills)
            for patch in found.patches:
                where = moved_box(box_transform(box), patch.box)
                fault = lies_in(where, steady) and is_fault(patch, where, overlay, found)
                if not (fault and _same_alone(picture, still, sighting, where)):
                    different |= (mask := mask_of(where, size))
                    faults |= mask & fault
    return Reading(stored, sighting, places, compared, different & compared, faults & compared)


def cut(still: Sharp, box: Box) -> Sharp:
    height, width = still.luma.shape
    area = _area(box, (width, height))
    luma = np.ascontiguousarray(still.luma[area])
    return Sharp(luma, resized(still.chroma, (width, height))[area], luma.shape[1] / len(luma), still.time)


def mask_of(box: Box, size: tuple[int, int]) -> Mask:
    mask = np.zeros(size[::-1], bool)
    mask[_area(box, size)] = True
    return mask


def lies_in(box: Box, steady: Mask) -> bool:
    """Whether nothing moves in a box or just beside it. A thing that moved leaves a difference around its place."""
    around = cv2.dilate(mask_of(box, (steady.shape[1], len(steady))).view(np.uint8), np.ones((3, 3), np.uint8))
    return bool(steady[around > 0].mean() >= _STEADY_SHARE)


def _area(box: Box, size: tuple[int, int]) -> tuple[slice, slice]:
    """At least one pixel."""
    left, top, right, bottom = (round(side) for side in np.multiply(box, size * 2))
    left, top = min(left, size[0] - 1), min(top, size[1] - 1)
    return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))


def _cells(mask: Mask, box: Box, overlay: Overlay) -> Gray:
    """A mask of the strip's size, as the cells of an overlay on a box of it."""
    part = mask[_area(box, (mask.shape[1], len(mask)))].astype(np.uint8)
    return cast(Gray, cv2.resize(part, overlay.shown.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))


def _worth_comparing(still: Sharp, steady: Mask, shared: Mask) -> list[tuple[Box, Mask]]:
    """The connected steady parts with the most edges. Each is laid alone, so that what moves cannot drag it along."""
    height, width = steady.shape
    contrast = cast(Gray, cv2.morphologyEx(still.luma, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
    solid = cv2.morphologyEx((steady & shared).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    edged = (solid > 0) & (resized(contrast, (width, height)) >= _EDGE_LEVEL)
    if solid.sum() < _STILL_SHARE * shared.sum():  # a sky or a wall then seems steady, but moves with the rest
        solid = cv2.bitwise_and(solid, cv2.dilate(edged.view(np.uint8), np.ones((3, 5), np.uint8)))
    count, labels, extents, _ = cv2.connectedComponentsWithStats(solid)
    edges = np.bincount(labels[edged], minlength=count)
    found = []
    for label in np.argsort(-edges, kind="stable")[: min(np.count_nonzero(edges >= _LEAST_EDGES), _MOST_PLACES)]:
        left, top, across, down = extents[label, :4].tolist()
        sides = np.array([left - _MARGIN, top - _MARGIN, left + across + _MARGIN, top + down + _MARGIN])
        left, top, right, bottom = (sides / (width, height, width, height)).clip(0, 1).tolist()
        found.append(((left, top, right, bottom), labels == label))
    return found


def _same_alone(picture: QueryPicture, still: Sharp, sighting: Sighting, where: Box) -> bool:
    """Whether the same words are there after all: in another colour, or where the fit of the rest did not put them."""
    reach = _ALONE_MARGIN / np.array(sighting.strip.size)
    box = bounds(np.array([where[:2] - reach, where[2:] + reach]))
    overlay = _laid(picture, part := cut(still, box), sighting.transform @ box_transform(box))
    if overlay is None:
        return False
    height, width = overlay.image.shape[:2]
    area = _area(moved_box(np.linalg.inv(box_transform(box)), where), (width, height))
    seen, known = (cv2.GaussianBlur(side[..., 0], (5, 5), 0.8)[area] for side in (overlay.image, overlay.soften(part)))
    return bool(cv2.matchTemplate(seen, known, cv2.TM_CCOEFF_NORMED).item() >= _SAME_WORDS)


def _laid(picture: QueryPicture, part: Sharp, transform: Floats) -> Overlay | None:
    """The query is first brought down to the still's scale, since laying it would otherwise alias."""
    height, width = picture.colour.shape[:2]
    area = cv2.contourArea((project(transform, CORNERS) * (width, height)).astype(np.float32))
    scale = min(1.4 * (part.luma.size / max(area, 1.0)) ** 0.5, 1.0)
    frame = from_bgr(resized(picture.colour, (max(round(width * scale), 2), max(round(height * scale), 2))), 1.0)
    return lay(part, [frame], transform, WHOLE)
