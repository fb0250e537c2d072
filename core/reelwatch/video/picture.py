"""Pictures: small upright luma images, and the geometry of looking at a part of one.

Positions are given in the unit square, (0, 0) top left to (1, 1) bottom right, so they do not depend on a size.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Gray = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Image = TypeVar("Image", bound=NDArray[Any])
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
FINE_STEPS, REACH = 3, 6
"""A stream that is being verified is decoded at this many steps to each sample."""
MIN_PIXELS = 32_000
"""Frames are halved for as long as this many pixels remain."""


@dataclass(frozen=True, slots=True)
class Picture:
    luma: Gray
    aspect: float
    """Width over height as displayed. The pixels need not be square."""
    time: float
    around: tuple[Gray, ...] = ()
    """For a dense sample of a stream, what is on screen from REACH finer steps before it to as many after."""


def halve(image: Image) -> Image:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cast(Image, cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))


def shrink(image: Image, least: int = MIN_PIXELS) -> Image:
    """Bring a frame down to working size. Halving is many times quicker than any other scaling."""
    while image.size >= 4 * least and min(image.shape) >= 32:
        image = halve(image)
    return image


def box_transform(box: Box) -> Floats:
    """The transform that takes the unit square onto a box."""
    left, top, right, bottom = box
    return np.array([[right - left, 0.0, left], [0.0, bottom - top, top], [0.0, 0.0, 1.0]])


def project(transform: Floats, points: Floats) -> Floats:
    mapped = points @ transform[:, :2].T + transform[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


class Warp:
    """Resamples what a transform takes the unit square to into an image of a given size, free of aliasing."""

    def __init__(self, transform: Floats, size: tuple[int, int]) -> None:
        self._size = 2 * size[0], 2 * size[1]
        # Sampled at twice the size; pyrDown then centres each pixel it keeps on an even one.
        grid = np.array(
            [[1 / self._size[0], 0, 1 / self._size[0]], [0, 1 / self._size[1], 1 / self._size[1]], [0, 0, 1]]
        )
        self._matrix = transform @ grid
        (a, b, _), (c, d, _), (_, _, w) = self._matrix.tolist()
        self._steps = abs(a / w) + abs(b / w), abs(c / w) + abs(d / w)

    def __call__(self, luma: Gray) -> Gray:
        while min(self._steps[0] * luma.shape[1], self._steps[1] * luma.shape[0]) >= 2 and min(luma.shape) >= 4:
            luma = halve(luma)
        height, width = luma.shape
        matrix = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]]) @ self._matrix
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        fine = cv2.warpPerspective(luma, matrix, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cast(Gray, cv2.pyrDown(fine))


def bounds(points: Floats, within: Box = WHOLE) -> Box:
    (left, top), (right, bottom) = np.clip([points.min(axis=0), points.max(axis=0)], within[:2], within[2:]).tolist()
    return left, top, right, bottom


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def moved_box(transform: Floats, box: Box, within: Box = WHOLE) -> Box:
    """The bounds of where a transform takes a box."""
    return bounds(project(transform @ box_transform(box), CORNERS), within)


def overlap(one: Box, other: Box) -> float:
    """The share of the smaller of two boxes that lies in the other."""
    across, down = (max(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]), 0) for axis in (0, 1))
    return across * down / max(min((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)), 1e-6)


def to_region(box: Box, digits: int = 2) -> tuple[float, float, float, float]:
    """Left, top, width and height, as alerts give them."""
    left, top, right, bottom = map(float, box)
    return round(left, digits), round(top, digits), round(right - left, digits), round(bottom - top, digits)
