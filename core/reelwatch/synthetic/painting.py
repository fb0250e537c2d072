"""Paints the still parts of a scene: a landscape, and the things that fly over it."""

import colorsys
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Image = NDArray[Any]
Colour = tuple[float, float, float]

WIDTH, HEIGHT = 896, 504
SPRITE = 128


def landscape(rng: Generator) -> Image:
    """A sky with clouds behind ranges of hills, some wooded and some built on. BGR, WIDTH by HEIGHT."""
    hue, night = rng.random(), rng.random() < 0.3
    canvas = _sky(rng, hue, night)
    ranges = int(rng.integers(3, 6))
    horizon, slope = rng.uniform(0.2, 0.55), rng.uniform(-0.35, 0.35)
    hue += rng.uniform(0.1, 0.5)
    for index in range(ranges):
        nearness = index / ranges
        profile = _noise(rng, (WIDTH, 1), roughness=rng.uniform(0.4, 0.6))[0] * rng.uniform(0.05, 0.13)
        profile += horizon + (0.95 - horizon) * nearness + slope * np.linspace(-0.5, 0.5, WIDTH)
        ridge = np.column_stack([np.arange(WIDTH), profile * HEIGHT]).astype(np.int32)
        shade = hue + rng.uniform(-0.1, 0.1)
        if rng.random() < 0.45:
            _buildings(rng, canvas, ridge, shade + 0.4, 0.6 + nearness)
        outline = np.vstack([ridge, [(WIDTH, HEIGHT), (0, HEIGHT)]]).astype(np.int32)
        light = rng.uniform(0.3, 0.9) if night else rng.uniform(0.15, 0.8)
        cv2.fillPoly(canvas, [outline], _colour(shade, rng.uniform(0.3, 0.7), light), cv2.LINE_AA)
        if rng.random() < 0.6:
            _trees(rng, canvas, ridge, shade, 0.5 + nearness)
        slope *= -rng.uniform(0.3, 1.1)
    return _textured(rng, canvas, 0.11)


def flyer(rng: Generator) -> Image:
    """A patterned balloon or kite. BGRA, SPRITE pixels square."""
    hue = rng.random()
    paint = np.full((SPRITE, SPRITE, 3), _colour(hue, 0.7, 0.95), np.uint8)
    alpha = np.zeros((SPRITE, SPRITE), np.uint8)
    middle = SPRITE // 2
    if rng.random() < 0.55:
        width = int(rng.integers(38, 52))
        cv2.ellipse(alpha, (middle, 50), (width, 46), 0, 0, 360, 255, -1, cv2.LINE_AA)
        neck = [(middle - width + 8, 76), (middle + width - 8, 76), (middle + 8, 108), (middle - 8, 108)]
        cv2.fillPoly(alpha, [np.array(neck, np.int32)], 255, cv2.LINE_AA)
        cv2.rectangle(alpha, (middle - 7, 112), (middle + 7, 123), 255, -1)
        for half in range(width, 0, -int(rng.integers(8, 18))):
            cv2.ellipse(paint, (middle, 54), (half, 56), 0, 0, 360, _bright(rng, hue), -1, cv2.LINE_AA)
    else:
        corners = int(rng.integers(4, 9))
        angles = (np.arange(corners) + rng.uniform(-0.25, 0.25, corners)) * 2 * np.pi / corners
        tips = middle + np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(34, 61, (corners, 1))
        cv2.fillPoly(alpha, [tips.astype(np.int32)], 255, cv2.LINE_AA)
        for index in range(corners):
            panel = np.array([(middle, middle), tips[index - 1], tips[index]], np.int32)
            cv2.fillPoly(paint, [panel], _bright(rng, hue), cv2.LINE_AA)
    for x, y, radius in rng.integers((24, 20, 3), (104, 90, 10), (int(rng.integers(2, 7)), 3)).tolist():
        cv2.circle(paint, (x, y), radius, _bright(rng, hue + 0.5), -1, cv2.LINE_AA)
    return np.dstack([_textured(rng, paint, 0.08), alpha])


def _sky(rng: Generator, hue: float, night: bool) -> Image:
    low, high = (0.08, 0.45) if night else (0.55, 1.0)
    corners = [_colour(hue + rng.uniform(0, 0.2), rng.uniform(0.2, 0.6), rng.uniform(low, high)) for _ in range(6)]
    sky = cv2.resize(np.array(corners, np.uint8).reshape(2, 3, 3), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    sun = int(rng.integers(WIDTH)), int(rng.integers(HEIGHT // 3))
    cv2.circle(sky, sun, int(rng.integers(16, 44)), _colour(0.12, rng.uniform(0, 0.5), 1), -1, cv2.LINE_AA)
    cover = np.clip(_noise(rng, (WIDTH, HEIGHT), roughness=0.62) * 0.6 - rng.uniform(0, 0.3), 0, 0.85)
    cloud = cv2.add(np.zeros_like(sky), np.array([*_colour(hue + 0.1, 0.1, high), 0]))
    return cv2.blendLinear(cloud, sky, cover, 1 - cover)


def _buildings(rng: Generator, canvas: Image, ridge: Image, hue: float, scale: float) -> None:
    centre = rng.uniform(0, WIDTH)
    for _ in range(int(rng.integers(4, 13))):
        left, ground = ridge[int(rng.normal(centre, 130)) % WIDTH].tolist()
        width, height = int(rng.uniform(22, 60) * scale), int(rng.uniform(30, 130) * scale)
        wall = _colour(hue + rng.uniform(-0.1, 0.1), rng.uniform(0.1, 0.5), rng.uniform(0.15, 0.9))
        cv2.rectangle(canvas, (left, ground - height), (left + width, ground + 60), wall, -1)
        step = int(rng.uniform(10, 18) * scale)
        glass = _colour(0.13, 0.5, 1) if max(wall) < 140 else _colour(hue, 0.4, 0.2)
        for y in range(ground - height + step // 2, ground, step):
            for x in range(left + step // 3, left + width - step // 2, step):
                if rng.random() < 0.55:
                    cv2.rectangle(canvas, (x, y), (x + step // 3, y + step // 2), glass, -1)


def _trees(rng: Generator, canvas: Image, ridge: Image, hue: float, scale: float) -> None:
    for x, ground in ridge[rng.integers(WIDTH, size=int(rng.integers(8, 30)))].tolist():
        height = int(rng.uniform(18, 55) * scale)
        y = ground + int(rng.uniform(4, 50))
        leaves = _colour(hue + rng.uniform(-0.1, 0.1), rng.uniform(0.4, 0.8), rng.uniform(0.1, 0.7))
        cv2.line(canvas, (x, y), (x, y - height // 2), _colour(0.07, 0.5, 0.2), max(height // 12, 1), cv2.LINE_AA)
        if rng.random() < 0.5:
            crown = [(x, y - height), (x - height // 4, y - height // 6), (x + height // 4, y - height // 6)]
            cv2.fillPoly(canvas, [np.array(crown, np.int32)], leaves, cv2.LINE_AA)
        else:
            cv2.circle(canvas, (x, y - height * 2 // 3), height // 3, leaves, -1, cv2.LINE_AA)


def _textured(rng: Generator, image: Image, strength: float) -> Image:
    gain = 1 + strength * _noise(rng, (image.shape[1], image.shape[0]), roughness=0.85)
    return cv2.multiply(image, cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)


def _noise(rng: Generator, size: tuple[int, int], roughness: float) -> Image:
    """Noise of unit variance with detail at every scale, each octave `roughness` times as strong as the one before."""
    field: Image = np.zeros((1, 1), np.float32)
    for octave, shrink in enumerate((256, 128, 64, 32, 16, 8, 4)):
        width, height = size[0] // shrink + 2, size[1] // shrink + 2
        coarse = cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC)
        field = cv2.scaleAdd(rng.standard_normal((height, width), np.float32), roughness**octave, coarse)
    return np.asarray(cv2.resize((field - field.mean()) / field.std(), size))


def _bright(rng: Generator, hue: float) -> Colour:
    return _colour(hue + rng.uniform(-0.15, 0.15), rng.uniform(0.1, 0.9), rng.uniform(0.3, 1))


def _colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return blue * 255, green * 255, red * 255
