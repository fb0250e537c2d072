"""Telling versions of one video apart, by the places where their stills differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar, cast

import cv2
import numpy as np

from reelwatch.index.entry import Entry
from reelwatch.match.close.overlay import CELL, Overlay
from reelwatch.match.options.close import StillOptions
from reelwatch.store.closeups import Closeups, StillKey, StoredStill
from reelwatch.video.picture import Box, Floats, Gray
from reelwatch.video.sharp import from_jpeg, resized

K = TypeVar("K")

_SAME_INSTANT = 0.012
_CACHED_CONTRASTS = 20_000


@dataclass(frozen=True, slots=True)
class Contrast:
    """How one reference's still differs from another's of the same instant."""

    share: float
    """Of the picture."""
    box: Box | None = None
    """None if they are the same."""


UNLIKE = Contrast(1.0, (0.0, 0.0, 1.0, 1.0))


class Contrasts:
    """Each pair of stills is compared once."""

    def __init__(self, closeups: Closeups, options: StillOptions) -> None:
        self._closeups, self._options = closeups, options
        self.between = lru_cache(_CACHED_CONTRASTS)(self._compare)
        self._halved = lru_cache(64)(self._read)

    def counterparts(self, stills: list[StoredStill], other: Entry, offset: float) -> list[StillKey | None]:
        """For each still, the other reference's of the same instant, where that shows everything `offset` later."""
        theirs = (
            self._closeups.stills(other, stills[0].time + offset - 0.1, stills[-1].time + offset + 0.1)
            if stills
            else []
        )
        near = ((one.key for one in theirs if abs(one.time - offset - still.time) < _SAME_INSTANT) for still in stills)
        return [next(keys, None) for keys in near]

    def along(self, stills: list[StoredStill], other: Entry, offset: float) -> list[Contrast]:
        keys = self.counterparts(stills, other, offset)
        return [self.between(still.key, key) if key else UNLIKE for still, key in zip(stills, keys, strict=True)]

    def _compare(self, one: StillKey, other: StillKey) -> Contrast:
        if self._closeups.jpeg(one) == self._closeups.jpeg(other):
            return Contrast(0.0)
        first, second = self._halved(one), self._halved(other)
        if first is None or second is None or abs(first.shape[1] / len(first) - second.shape[1] / len(second)) > 0.03:
            return UNLIKE
        second = second if second.shape == first.shape else resized(second, first.shape[1::-1])
        change = cv2.blur(cv2.absdiff(first, second), (4, 4))
        different = cv2.bitwise_not(cv2.inRange(change, np.zeros(3), np.full(3, self._options.twin_level)))
        # Sharp edges come out of two encoders a little differently, but nowhere by twice as much.
        if change.max() < 2 * self._options.twin_level:
            return Contrast(0.0)
        (height, width), (left, top, across, down) = different.shape, cv2.boundingRect(different)
        box = left / width, top / height, (left + across) / width, (top + down) / height
        return Contrast(cv2.countNonZero(different) / different.size, box)

    def _read(self, key: StillKey) -> Gray | None:
        return from_jpeg(self._closeups.jpeg(key), cv2.IMREAD_REDUCED_COLOR_2)


def choose(overlay: Overlay, places: Box, stills: Mapping[K, Floats], options: StillOptions) -> tuple[K, dict[K, Box]]:
    """The still that the frame is most like, and those that it surely is not, each with where it differs.

    The stills are cut to the `area_of` the places where they differ. Only those count, which suits a poor copy.
    """
    area = area_of(overlay, places)
    shown = cv2.resize(overlay.shown, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)[area][..., None]
    weights = shown * np.array([1, overlay.coloured, overlay.coloured], np.float32)
    seen = _smooth(overlay.image[area]) * weights
    known = {key: _smooth(still) * weights for key, still in stills.items()}
    errors = {key: _energy(seen - still) for key, still in known.items()}
    best = min(errors, key=lambda key: float(errors[key].sum()))
    beaten = {}
    for key, still in known.items():
        apart = _energy(still - known[best])
        local = cv2.blur(apart, (7, 7))
        where = local > max(local.max() / 8, options.least_contrast**2)
        if local.max() < (options.twin_level / (1 + overlay.blur)) ** 2 or not where.any():
            continue
        distance, left_over = apart[where].sum(), errors[best][where].sum()
        if (
            errors[key][where].sum() - left_over
        ) / distance > 2 * options.decisive and left_over < options.leaves * distance:
            left, top, across, down = cv2.boundingRect(where.view(np.uint8))
            left, top, (height, width) = left + area[1].start, top + area[0].start, overlay.image.shape[:2]
            beaten[key] = left / width, top / height, (left + across) / width, (top + down) / height
    return best, beaten


def area_of(overlay: Overlay, box: Box) -> tuple[slice, slice]:
    """A box and a margin, in the overlay's pixels."""
    height, width = overlay.image.shape[:2]
    left, top, right, bottom = (round(side) for side in np.multiply(box, (width, height, width, height)))
    return slice(max(top - 6, 0), min(bottom + 6, height)), slice(max(left - 6, 0), min(right + 6, width))


def _smooth(image: Floats) -> Floats:
    return cast(Floats, cv2.GaussianBlur(image, (5, 5), 0.8))


def _energy(image: Floats) -> Floats:
    return cast(Floats, np.einsum("ijk,ijk->ij", image, image))
