"""Local features: RootSIFT points spread over a picture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from reelwatch.video.picture import Box, Floats, Gray, Picture

DIMENSIONS = 128
PIXELS = 128 * 72
"""The size at which points are found. Finer detail does not survive a small or poor copy."""

_GRID = 4
_CROWDING = 0.75
"""Each point already taken from a part of the picture makes the next one there worth this much less."""
_MIRROR = np.arange(DIMENSIONS).reshape(4, 4, 8)[::-1, :, -np.arange(8) % 8].ravel()
_SMALLEST, _STEPS_PER_OCTAVE = 0.012, 3


@dataclass(frozen=True, slots=True)
class Features:
    descriptors: Floats
    shapes: Floats
    """Rows of x and y in the unit square, size as a share of the square root of the area, and angle in radians."""

    def __len__(self) -> int:
        return len(self.shapes)

    def __add__(self, other: Self) -> Self:
        return type(self)(np.vstack([self.descriptors, other.descriptors]), np.vstack([self.shapes, other.shapes]))

    def mirrored(self) -> Self:
        """The features that the picture's mirror image would give."""
        shapes = self.shapes * np.array([-1, 1, 1, -1], np.float32) + np.array([1, 0, 0, np.pi], np.float32)
        return type(self)(self.descriptors[:, _MIRROR], shapes)


def find_features(picture: Picture, box: Box, count: int, pixels: int = PIXELS) -> Features:
    """Up to `count` points from inside the box, the strongest first."""
    height, width = picture.luma.shape
    left, top, right, bottom = (
        round(box[0] * width),
        round(box[1] * height),
        round(box[2] * width),
        round(box[3] * height),
    )
    across, down = (right - left) / width, (bottom - top) / height
    aspect = picture.aspect * across / down
    size = max(8, round((pixels * aspect) ** 0.5)), max(8, round((pixels / aspect) ** 0.5))
    part = picture.luma[top:bottom, left:right]
    image = cv2.resize(part, size, interpolation=cv2.INTER_AREA if part.size > pixels else cv2.INTER_CUBIC)
    sift = cv2.SIFT.create(2 * count, 3, 0.02, 10, 1.3, cv2.CV_32F, True)
    points, descriptors = sift.detectAndCompute(_stretch(np.asarray(image, np.uint8)), None)
    if not points:
        return Features(np.empty((0, DIMENSIONS), np.float32), np.empty((0, 4), np.float32))
    found = np.array([(*point.pt, point.size, point.angle, point.response) for point in points], np.float32)
    found[:, :2] = (found[:, :2] + 0.5) / size
    chosen = _spread(found[:, :2], found[:, 4] * np.sqrt(found[:, 2]))[:count]
    scale = across, down, (across * down / (size[0] * size[1])) ** 0.5, np.pi / 180
    shapes = found[chosen, :4] * scale + (left / width, top / height, 0, 0)
    kept = descriptors[chosen]
    return Features(np.sqrt(kept / (kept.sum(axis=1, keepdims=True) + 1e-6)), shapes.astype(np.float32))


@njit(cache=True, nogil=True)
def _stretch(image: Gray) -> Gray:
    """Raise the contrast of a dim or washed-out picture, so that it yields the same points as a vivid one."""
    mean, spread = image.mean(), image.std()
    gain = min(max(56 / (spread + 1e-3), 1.0), 4.0)
    centre = min(max(128.0, (mean - image.min()) * gain), max(255 - (image.max() - mean) * gain, 64.0))
    curve = np.clip((np.arange(256) - mean) * gain + min(centre, 192.0) + 0.5, 0, 255).astype(np.uint8)
    return image if gain == 1.0 else curve[image.ravel()].reshape(image.shape)


@njit(cache=True, nogil=True)
def _spread(positions: Floats, strengths: Floats) -> NDArray[np.intp]:
    """Order points by strength, holding back those in crowded parts: a caption would otherwise take every place."""
    taken = np.zeros((_GRID + 1, _GRID + 1))
    worth = np.empty(len(strengths))
    for point in np.argsort(-strengths, kind="mergesort"):
        part = int(positions[point, 1] * _GRID), int(positions[point, 0] * _GRID)
        worth[point] = strengths[point] * _CROWDING ** taken[part]
        taken[part] += 1
    return np.argsort(-worth, kind="mergesort")


def pack_shapes(shapes: Floats) -> NDArray[np.uint8]:
    """Three bytes a point: 7 bits each of x and y, 4 of size and 6 of angle."""
    x, y = np.clip(shapes[:, :2] * 128, 0, 127).astype(np.uint32).T
    size = np.clip(np.rint(np.log2(shapes[:, 2] / _SMALLEST) * _STEPS_PER_OCTAVE), 0, 15).astype(np.uint32)
    angle = np.rint(shapes[:, 3] * 32 / np.pi).astype(np.int64).astype(np.uint32) % 64
    packed = (x | y << 7 | size << 14 | angle << 18).astype("<u4")
    return np.ascontiguousarray(packed.view(np.uint8).reshape(-1, 4)[:, :3])


def unpack_shapes(packed: NDArray[np.integer]) -> Floats:
    """The shapes of points whose three bytes are given as one little-endian number each."""
    size = _SMALLEST * 2.0 ** ((packed >> 14 & 15) / _STEPS_PER_OCTAVE)
    columns = ((packed & 127) + 0.5) / 128, ((packed >> 7 & 127) + 0.5) / 128, size, (packed >> 18 & 63) * np.pi / 32
    return np.stack(columns, axis=1).astype(np.float32)
