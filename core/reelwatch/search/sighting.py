"""Laying an image on a reference's strip: finding the frame and the transform at which they agree best."""

from dataclasses import dataclass
from functools import cache
from math import exp2
from typing import cast

import cv2
import numpy as np

from reelwatch.match.verify.align import align
from reelwatch.search.agreement import Agreement, Mask, agreement
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import CORNERS, WHOLE, Floats, Gray, Picture, Warp, project

_NEARBY = 3 * RATE // 2
"""Strip frames on each side of a keyframe among which the image's own frame is sought."""
_FOLLOW_STEP, _REACH = 2, 30 * RATE
_ROUNDS = 4
_SMALL = 300
"""Strip pixels. A smaller region has too few whole tiles for `align`."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """An image laid on one strip frame."""

    strip: Strip
    frame: int
    transform: Floats
    """From the reference's unit square to the image's."""
    agreement: Agreement

    @property
    def score(self) -> float:
        return 1 - exp2(-self.agreement.margin)

    @property
    def verified(self) -> bool:
        return self.agreement.margin >= 1


def sight(strip: Strip, picture: Picture, transform: Floats, keyframe: int) -> Sighting:
    """A first fit, at a keyframe or at whichever frame near it suits the transform best."""
    found = _best(_compare(strip, picture, transform, keyframe), _aligned(strip, picture, transform, keyframe, 3))
    return _best(found, _retimed(picture, found))


def refine(picture: Picture, found: Sighting) -> Sighting:
    """The best fit in the frames around, allowing for what the image shows to have moved in the meantime."""
    for _ in range(_ROUNDS):
        before, found = found, _best(found, _slid(picture, found))
        found = _best(found, _aligned(found.strip, picture, found.transform, found.frame, 2), _retimed(picture, found))
        if found.score < before.score + 0.01:
            break
    return _nudged(picture, found)


def roam(picture: Picture, found: Sighting) -> Sighting:
    """Look much further in time. An image's features may have led to its scene, but at another moment."""
    return _slid(picture, found, _REACH)


def follow(picture: Picture, found: Sighting) -> list[Sighting]:
    """The run of frames around a verified sighting that show the image too, in order."""
    run, strip = [found], found.strip
    earliest, latest = max(found.frame - _REACH, 0), min(found.frame + _REACH, strip.length - 1)
    for step, end in ((-_FOLLOW_STEP, earliest - 1), (_FOLLOW_STEP, latest + 1)):
        last = found
        for frame in range(found.frame + step, end, step):
            held = _compare(strip, picture, last.transform, frame)
            last = held if held.verified else _aligned(strip, picture, last.transform, frame, 1)
            if not last.verified:
                break
            run.append(last)
    return sorted(run, key=lambda sighting: sighting.frame)


def outline(transform: Floats) -> Floats:
    """The image's corners in the reference."""
    return project(np.linalg.inv(transform), CORNERS)


def _best(*sightings: Sighting) -> Sighting:
    return max(sightings, key=lambda sighting: sighting.score)


def _compare(strip: Strip, picture: Picture, transform: Floats, frame: int) -> Sighting:
    seen, shared = Warp(transform, strip.size)(picture.luma), shared_pixels(transform, strip.size)
    return Sighting(strip, frame, transform, agreement(seen, strip.at(frame), shared, _overlap(transform)))


def _aligned(strip: Strip, picture: Picture, transform: Floats, frame: int, coarse: int = 0) -> Sighting:
    transform = align([(picture.luma, strip.at(frame))], transform, WHOLE, coarse=coarse, fine=4)
    return _compare(strip, picture, transform, frame)


def _overlap(transform: Floats) -> float:
    corners, square = outline(transform).astype(np.float32), CORNERS.astype(np.float32)
    if not cv2.isContourConvex(corners):
        return 0.0
    return float(cv2.intersectConvexConvex(corners, square)[0] / (min(cv2.contourArea(corners), 1.0) + 1e-9))


@cache
def _centres(size: tuple[int, int]) -> Floats:
    """The centres of a strip frame's pixels, as homogeneous columns."""
    y, x = np.mgrid[: size[1], : size[0]].reshape(2, -1) + 0.5
    return np.stack([x / size[0], y / size[1], np.ones_like(x)])


def shared_pixels(transform: Floats, size: tuple[int, int]) -> Mask:
    """The strip's pixels that lie in the image together with all their neighbours."""
    x, y, w = transform @ _centres(size)
    inside = ((np.minimum(x, y) > 0) & (np.maximum(x, y) < w)).reshape(size[::-1]).view(np.uint8)
    return cv2.erode(inside, np.ones((3, 3)), borderType=cv2.BORDER_CONSTANT, borderValue=0) > 0


def _retimed(picture: Picture, found: Sighting) -> Sighting:
    """The nearby frame that fits best with the image left where it is."""
    shared = shared_pixels(found.transform, found.strip.size)
    start, frames = _around(found, _NEARBY)
    rows, seen = frames[:, shared], _texture(Warp(found.transform, found.strip.size)(picture.luma))[shared]
    fits = rows @ seen / (np.linalg.norm(rows, axis=1) + 0.1)
    return _aligned(found.strip, picture, found.transform, start + int(fits.argmax()))


def _slid(picture: Picture, found: Sighting, reach: int = _NEARBY) -> Sighting:
    """The best of every shift in every nearby frame."""
    size = found.strip.size
    left, top, width, height = cv2.boundingRect(shared_pixels(found.transform, size).view(np.uint8))
    if not width:
        return found
    template = _texture(Warp(found.transform, size)(picture.luma))[top : top + height, left : left + width]
    start, frames = _around(found, reach)
    fits = np.array([cv2.matchTemplate(frame, template, cv2.TM_CCORR_NORMED) for frame in frames])
    frame, y, x = np.unravel_index(fits.argmax(), fits.shape)
    shift = np.array([[1, 0, (left - x) / size[0]], [0, 1, (top - y) / size[1]], [0, 0, 1]])
    return _aligned(found.strip, picture, found.transform @ shift, start + int(frame), 2)


def _around(found: Sighting, reach: int) -> tuple[int, Floats]:
    """The first of the frames around a sighting, and the texture of each."""
    start = max(found.frame - reach, 0)
    frames = found.strip.frames(start, min(found.frame + reach + 1, found.strip.length))
    return start, _texture(frames.reshape(-1, frames.shape[2])).reshape(frames.shape)  # as one tall image, for speed


def _texture(image: Gray) -> Floats:
    levels = image.astype(np.float32)
    return cast(Floats, np.clip(levels - cv2.blur(levels, (5, 5)), -12, 12))


def _nudged(picture: Picture, found: Sighting) -> Sighting:
    """Fit a small region by trying small zooms, turns and shifts."""
    if shared_pixels(found.transform, found.strip.size).sum() >= _SMALL:
        return found
    square = np.array([[picture.aspect, 0, -picture.aspect / 2], [0, 1, -0.5], [0, 0, 1]])
    for step in (0.08, 0.04, 0.04, 0.02, 0.02, 0.01):
        for a, b, x, y in step * np.vstack([np.eye(4), -np.eye(4)]):
            move = np.linalg.inv(square) @ np.array([[1 + a, -b, x], [b, 1 + a, y], [0, 0, 1]]) @ square
            found = _best(found, _compare(found.strip, picture, move @ found.transform, found.frame))
    return found
