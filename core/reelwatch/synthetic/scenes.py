"""Footage that never ends or repeats: a frame depends only on the seed and the time."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from reelwatch.synthetic.painting import HEIGHT, SPRITE, WIDTH, Image, flyer, landscape

SHOT_SECONDS = (2.5, 5.0)
_MARGIN = 1.4
"""How much larger than the frame the landscape is, which gives the camera room to move."""


def scene(
    seed: int,
    seconds: float,
    size: tuple[int, int] = (640, 360),
    fps: float = 25,
    *,
    start: float = 0.0,
    fixed_camera: bool = False,
) -> Iterator[Image]:
    """BGR frames of landscapes with things flying over them, under a drifting camera, with a cut every few seconds.

    `size` is (width, height). `start` is how far into the seed's footage to begin. With `fixed_camera` there is one
    shot and only the flying things move, so another `start` gives the same scene at another moment.
    """
    ends = _shot_ends(seed)
    number, end = 0, math.inf if fixed_camera else next(ends)
    shot = None
    for index in range(round(seconds * fps)):
        time = round(start + index / fps, 9)
        while time >= end:
            number, end, shot = number + 1, next(ends), None
        shot = shot or _Shot(np.random.default_rng([seed, 1, number]), size, fixed_camera)
        yield shot.frame(time)


def _shot_ends(seed: int) -> Iterator[float]:
    rng = np.random.default_rng([seed, 0])
    end = 0.0
    while True:
        end += rng.uniform(*SHOT_SECONDS)
        yield end


class _Wander:
    """Smooth paths between -1 and 1 that do not repeat, each the mean of two sines."""

    def __init__(self, rng: Generator, shape: tuple[int, ...], periods: tuple[float, float]) -> None:
        self._rates = 2 * np.pi / rng.uniform(*periods, (2, *shape))
        self._phases = rng.uniform(0, 2 * np.pi, (2, *shape))

    def at(self, time: float) -> Image:
        first, second = np.sin(self._rates * time + self._phases)
        return np.asarray((first + second) / 2)


class _Shot:
    def __init__(self, rng: Generator, size: tuple[int, int], fixed_camera: bool) -> None:
        self._size = size
        self._fixed_camera = fixed_camera
        scale = _MARGIN * max(size[0] / WIDTH, size[1] / HEIGHT)
        self._landscape = _scaled(landscape(rng), scale)
        self._camera = _Wander(rng, (3,), periods=(12, 30))
        sizes = np.sort(rng.uniform(0.14, 0.4, int(rng.integers(4, 8))))
        self._flyers = [_scaled(flyer(rng), share * min(size) / SPRITE) for share in sizes]
        self._flights = _Wander(rng, (len(sizes), 3), periods=(6, 19))

    def frame(self, time: float) -> Image:
        width, height = self._size
        pan, tilt, zoom = self._camera.at(0 if self._fixed_camera else time).tolist()
        step = 1.1 + 0.1 * zoom
        left = (self._landscape.shape[1] - 1 - step * width) * (1 + pan) / 2
        top = (self._landscape.shape[0] - 1 - step * height) * (1 + tilt) / 2
        view = np.array([[step, 0, left], [0, step, top]])
        frame = cv2.warpAffine(self._landscape, view, self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for sprite, (x, y, sway) in zip(self._flyers, self._flights.at(time).tolist(), strict=True):
            _paste(frame, sprite, width * (0.5 + 0.55 * x), height * (0.48 + 0.45 * y), degrees=25 * sway)
        return frame


def _scaled(image: Image, scale: float) -> Image:
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _paste(frame: Image, sprite: Image, x: float, y: float, degrees: float) -> None:
    """Draws a BGRA sprite with its centre at (x, y), to a fraction of a pixel."""
    half = sprite.shape[0] / 2
    left, top = max(int(x - half), 0), max(int(y - half), 0)
    region = frame[top : max(int(y + half) + 1, 0), left : max(int(x + half) + 1, 0)]
    if not region.size:
        return
    placement = cv2.getRotationMatrix2D((half, half), degrees, 1)
    placement[:, 2] += (x - half - left, y - half - top)
    placed = cv2.warpAffine(sprite, placement, (region.shape[1], region.shape[0]))
    alpha = placed[..., 3] * np.float32(1 / 255)
    region[:] = cv2.blendLinear(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), region, alpha, 1 - alpha)
