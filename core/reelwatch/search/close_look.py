"""Whether an image that the strip has verified also has the sharp detail of the reference's stills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

import cv2
import numpy as np

from reelwatch.match.close.twins import still_interval
from reelwatch.match.close.versions import Contrasts, area_of, choose
from reelwatch.model.alert import is_logo
from reelwatch.search.faults import is_graphic
from reelwatch.search.places import OPTIONS, Reading, cut, lies_in, mask_of, read
from reelwatch.search.query_image import QueryPicture
from reelwatch.search.sighting import Sighting
from reelwatch.search.steady import alike
from reelwatch.store.closeups import Closeups, StillKey, StoredStill
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Gray, box_transform, moved_box, overlap, to_region

_MOST_STILLS = 40
"""Different ones of a reference that are read, those nearest to the best sighting."""
_VOUCHED = 0.9
"""A still clears another's faults if it agrees in this share of their area."""
_LARGEST_WORDS = 0.1
"""Of the picture. Where two references differ in more, one has a banner."""
_CARD_SHARE = 0.6
"""Of a reference's picture, what must be steady and in the image for anything to be painted out."""
_RIM = 10
"""That is widened by this part of the image, since a still's rim is not compared."""

Run = Sequence[Sighting]


@dataclass(frozen=True, slots=True)
class Shown:
    """A reference that the stills do not speak against."""

    best: Sighting
    runs: list[Run]
    """Without the frames that have other detail."""
    reading: Reading | None
    """Of the best frame. None if the reference has no still near it."""


def look_closely(closeups: Closeups, picture: QueryPicture, best: Sighting, runs: Sequence[Run]) -> Shown | None:
    """None if the image has other detail. A slide of the same template may be followed by the right one, though."""
    beside = _read_beside(closeups, picture, best)
    if not any(reading.places for reading in beside):
        return Shown(best, list(runs), None)
    along = _read_along(closeups, picture, best, runs)
    fitting = beside
    if faulty := [reading for reading in beside if reading.faults.any()]:
        others = (reading for reading in (*beside, *along.values()) if not reading.faults.any())
        fitting = [reading for reading in others if all(_clears(closeups, reading, one) for one in faulty)]
        if not fitting:
            return None
    chosen = max(fitting, key=lambda one: (one.steady.sum() - 4 * one.different.sum(), one.sighting.score))

    def fits(sighting: Sighting) -> bool:
        nearest = min(along, key=lambda stored: abs(stored.time * RATE - sighting.frame), default=None)
        return nearest is None or not along[nearest].faults.any()

    found = chosen.sighting
    if not fits(found):  # the strip's best frame has other words, and the still beside it the right ones
        found = min((one for run in runs for one in run), key=lambda one: abs(one.frame - chosen.stored.time * RATE))
    pieces = (piece for run in runs for piece in groupby(run, fits))
    return Shown(found, [list(piece) for kept, piece in pieces if kept] or [[found]], chosen)


def beaten(closeups: Closeups, shown: Mapping[str, Shown]) -> set[str]:
    """The versions that another fits better where the two differ. This sees one digit, even in a poor copy."""
    readings = {id: one.reading for id, one in shown.items() if one.reading}
    if len(readings) < 2:
        return set()
    contrasts = Contrasts(closeups, OPTIONS.stills)
    leader = max(readings.values(), key=lambda reading: reading.sighting.score)
    for reading in readings.values():
        if _beats(closeups, contrasts, reading, leader):
            leader = reading
    return {id for id, reading in readings.items() if _beats(closeups, contrasts, leader, reading)}


def uncovered(closeups: Closeups, picture: QueryPicture, found: Sighting) -> QueryPicture | None:
    """The image with the logo and banner that a still lacks painted out of its luma. None if it has neither.

    A card has so little detail that theirs can outweigh it on the strip. What is painted out is no evidence.
    """
    readings = [one for one in _read_beside(closeups, picture, found) if one.steady.mean() >= _CARD_SHARE]
    if not readings:
        return None
    reading = max(readings, key=lambda one: one.steady.sum())
    extents = cv2.connectedComponentsWithStats((reading.different & ~reading.faults).view(np.uint8))[2][1:, :4]
    height, width = picture.luma.shape
    cover = np.zeros_like(picture.luma)
    for left, top, across, down in (extents / (found.strip.size * 2)).tolist():
        if is_graphic(box := moved_box(found.transform, (left, top, left + across, top + down))):
            cover |= mask_of(box, (width, height))
    if not cover.any():
        return None
    rim = np.ones((height // _RIM + 1, width // _RIM + 1), np.uint8)
    return replace(picture, luma=cast(Gray, cv2.inpaint(picture.luma, cv2.dilate(cover, rim), 1, cv2.INPAINT_NS)))


def _read_beside(closeups: Closeups, picture: QueryPicture, found: Sighting) -> list[Reading]:
    """The stills on either side of a sighting."""
    entry, time = found.strip.entry, found.frame / RATE
    reach = still_interval(entry) + 1 / RATE
    return [read(closeups, picture, found, stored) for stored in closeups.stills(entry, time - reach, time + reach)]


def _read_along(
    closeups: Closeups, picture: QueryPicture, best: Sighting, runs: Sequence[Run]
) -> dict[StoredStill, Reading]:
    """The stills within the runs. One that is stored for several times, as a card's is, is read once."""
    nearest: dict[StoredStill, Sighting] = {}
    for run in runs:
        for stored in closeups.stills(best.strip.entry, (run[0].frame - 1) / RATE, (run[-1].frame + 1) / RATE):
            nearest[stored] = min(run, key=lambda sighting: abs(sighting.frame - stored.time * RATE))
    readings: dict[StillKey, Reading] = {}
    for stored in sorted(nearest, key=lambda stored: abs(stored.time * RATE - best.frame)):
        if stored.key not in readings and len(readings) < _MOST_STILLS:
            readings[stored.key] = read(closeups, picture, nearest[stored], stored)
    return {stored: readings[stored.key] for stored in nearest if stored.key in readings}


def _clears(closeups: Closeups, reading: Reading, faulty: Reading) -> bool:
    """Whether a still has something else where another is at fault, and the image agrees with that."""
    same = alike(closeups, reading.stored, faulty.stored, faulty.sighting.strip.size)
    agreeing = reading.steady & ~reading.different
    return bool(agreeing[faulty.faults].mean() >= _VOUCHED and not same[faulty.faults].all())


def _beats(closeups: Closeups, contrasts: Contrasts, one: Reading, other: Reading) -> bool:
    box = contrasts.between(one.stored.key, other.stored.key).box
    ours, theirs = closeups.image(one.stored.key), closeups.image(other.stored.key)
    if not (box and ours and theirs) or is_logo(region := to_region(box)) or region[2] * region[3] > _LARGEST_WORDS:
        return False
    if not all(lies_in(box, reading.steady) for reading in (one, other)):
        return False
    place = max(one.places, key=lambda place: overlap(place.box, box))
    inside = moved_box(np.linalg.inv(box_transform(place.box)), box)
    area = area_of(place.overlay, inside)
    first, second = (place.overlay.soften(cut(still, place.box), area) for still in (ours, theirs))
    return "other" in choose(place.overlay, inside, {"one": first, "other": second}, OPTIONS.stills)[1]
