"""Where a reference does not move, so that a still can stand for a moment near its own."""

from functools import reduce
from typing import cast

import cv2
import numpy as np

from reelwatch.match.close.twins import still_interval
from reelwatch.search.agreement import Mask
from reelwatch.search.sighting import Sighting
from reelwatch.store.closeups import Closeups, StoredStill
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Gray
from reelwatch.video.sharp import resized

_STRIP_LEVEL, _STILL_LEVEL = 12, 8
"""Grey levels by which a strip pixel, and a patch of a still, may change at a place that does not move."""
_CARD_SHARE = 0.85
"""If so much of a still is like the next, the one after counts too: words that blink may be off in the first."""
_HELD = RATE // 2
"""Strip frames. A picture that stays this long does not move, even if it has only one still."""
_STRIP_WINDOW, _STILL_WINDOW, _SAME_SHAPES = (7, 1), (21, 3), 0.9
"""Words that fade or change colour do not move: a run of pixels along a line of them still correlates this well."""


def steady_parts(closeups: Closeups, sighting: Sighting, stored: StoredStill) -> Mask:
    """Where the strip does not change from the still to the sighting, and the still is like one near it.

    The strip alone would miss fine things that move, and the stills alone whatever comes and goes between two.
    """
    strip, own = sighting.strip, min(round(stored.time * RATE), sighting.strip.length - 1)

    def unchanged(other: int) -> Mask:
        frames = strip.frames(max(min(own, other), 0), min(max(own, other) + 1, strip.length))
        known = strip.at(own)
        return cast(Mask, np.all([_same(known, frame, _STRIP_LEVEL, _STRIP_WINDOW) for frame in frames], axis=0))

    def held_within(steps: int) -> Mask:
        reach = (steps + 0.5) * still_interval(strip.entry)
        near = closeups.stills(strip.entry, stored.time - reach, stored.time + reach)
        masks = (alike(closeups, stored, other, strip.size) for other in near if other != stored)
        return reduce(np.logical_or, masks, np.zeros(strip.size[::-1], bool))

    held = held_within(1)
    if held.mean() >= _CARD_SHARE:
        held = held_within(2)
    if any(unchanged(own + step).all() for step in (-_HELD, _HELD) if 0 <= own + step < strip.length):
        held[:] = True
    return held & unchanged(sighting.frame)


def alike(closeups: Closeups, one: StoredStill, other: StoredStill, size: tuple[int, int]) -> Mask:
    """Where two stills of one reference show the same."""
    first, second = closeups.image(one.key), closeups.image(other.key)
    if not (first and second):
        return np.zeros(size[::-1], bool)
    other_luma = resized(second.luma, (first.luma.shape[1], len(first.luma)))
    change = cv2.absdiff(first.luma, other_luma) * ~_same(first.luma, other_luma, 0, _STILL_WINDOW)
    return resized(cast(Gray, change), size) <= _STILL_LEVEL


def _same(one: Gray, other: Gray, level: int, window: tuple[int, int]) -> Mask:
    """The pixels that are within a level of each other, or whose surroundings have the same shapes."""
    a, b = one.astype(np.float32), other.astype(np.float32)
    mean_a, mean_b, aa, bb, ab = (cv2.blur(values, window) for values in (a, b, a * a, b * b, a * b))
    spread = np.sqrt((aa - mean_a**2 + 4) * (bb - mean_b**2 + 4))
    return cast(Mask, (np.abs(a - b) <= level) | (ab - mean_a * mean_b >= _SAME_SHAPES * spread))
