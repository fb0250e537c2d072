"""Comparing a warped stream picture with a strip frame tile by tile, so that an overlay spoils only its own tiles."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from reelwatch.fingerprint.strip import TILE
from reelwatch.video.picture import Box, Floats, Gray

Visible = NDArray[np.int64]
"""The strip's tiles that are on air: rows of top and left in pixels, and 1 if the tile is central."""

AREA = TILE * TILE
FLAT = 3.0
"""A tile whose variance, in grey levels squared, is this counts half: much less is codec noise."""

_AGREES_FROM, _AGREES_AT = 0.55, 0.9
_HIDDEN_WEIGHT = 0.25
_CENTRE = 0.15, 0.74
EDGE_WEIGHT = 0.25
"""Logos, captions and tickers keep to the top and the bottom of a reference, or of the part of it that is on air.
Tiles there count this much, for and against."""


class Likeness(NamedTuple):
    """How two pictures compare, in tiles, each weighted by how much detail it has."""

    agreeing: float
    conflicting: float
    """The stream shows other detail than the reference."""
    hidden: float
    """The stream is flat or blurred where the reference has detail."""
    central: float
    """The part of `agreeing` that lies away from where graphics do."""
    outline: float
    """From -1 to 1, how the tiles' mean levels correlate. It outlasts the blur and the offset of fast motion."""

    @property
    def score(self) -> float:
        return self.agreeing / (self.agreeing + self.conflicting + _HIDDEN_WEIGHT * self.hidden + 0.5)


@njit(cache=True, nogil=True)
def visible_tiles(transform: Floats, size: tuple[int, int], box: Box) -> Visible:
    """The tiles that the transform takes inside the box, but for a pixel's overhang."""
    width, height = size
    found, count = np.empty((width * height // AREA, 3), np.int64), 0
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            inside = True
            for corner in range(4):
                u, v = (
                    (left + 1.5 + (TILE - 3) * (corner & 1)) / width,
                    (top + 1.5 + (TILE - 3) * (corner >> 1)) / height,
                )
                w = transform[2, 0] * u + transform[2, 1] * v + transform[2, 2]
                x = transform[0, 0] * u + transform[0, 1] * v + transform[0, 2]
                y = transform[1, 0] * u + transform[1, 1] * v + transform[1, 2]
                inside &= w > 0 and box[0] * w <= x <= box[2] * w and box[1] * w <= y <= box[3] * w
            if inside:
                found[count, 0], found[count, 1] = top, left
                count += 1
    first, last = (found[0, 0], found[count - 1, 0] + TILE) if count else (0, height)
    for tile in range(count):
        middle = found[tile, 0] + TILE / 2
        within = (middle - first) / (last - first)
        found[tile, 2] = _CENTRE[0] < middle / height < _CENTRE[1] and (
            0.1 < within < _CENTRE[1] + 0.02 or last - first < 4 * TILE
        )
    return found[:count]


@njit(cache=True, nogil=True, fastmath=True)
def cut_tiles(images: Gray, visible: Visible, level: bool = False) -> Floats:
    """(images, tiles, pixels), each tile less its mean. `level` gives tiles with any real detail the same contrast."""
    tiles = np.empty((len(images), len(visible), AREA), np.float32)
    for image in range(len(images)):
        for tile in range(len(visible)):
            top, left = np.uint64(visible[tile, 0]), np.uint64(visible[tile, 1])
            for y in range(np.uint64(TILE)):
                for x in range(np.uint64(TILE)):
                    tiles[image, tile, y * np.uint64(TILE) + x] = images[image, top + y, left + x]
            total, squares = np.float32(0), np.float32(0)
            for pixel in range(AREA):
                value = tiles[image, tile, pixel]
                total, squares = total + value, squares + value * value
            mean = total / np.float32(AREA)
            gain = np.float32(1 / np.sqrt(max(float(squares - total * mean), 0.0) + 4 * FLAT * AREA) if level else 1)
            for pixel in range(AREA):
                tiles[image, tile, pixel] = (tiles[image, tile, pixel] - mean) * gain
    return tiles


def unit_rows(images: Gray, visible: Visible) -> Floats:
    """One vector an image, such that a dot product is a quick measure of likeness from -1 to 1."""
    rows = cut_tiles(images, visible, True).reshape(len(images), len(visible) * AREA)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(0.1)
    return rows


@njit(cache=True, nogil=True, fastmath=True)
def moments(seen: Gray, known: Gray, visible: Visible) -> Floats:
    """Rows of the two variances, the covariance and the two means, a row to a tile."""
    out = np.empty((len(visible), 5))
    for tile in range(len(visible)):
        top, left = np.uint64(visible[tile, 0]), np.uint64(visible[tile, 1])
        s = k = ss = kk = sk = np.int64(0)
        for y in range(np.uint64(TILE)):
            for x in range(np.uint64(TILE)):
                a, b = np.int64(seen[top + y, left + x]), np.int64(known[top + y, left + x])
                s, k, ss, kk, sk = s + a, k + b, ss + a * a, kk + b * b, sk + a * b
        out[tile, 0], out[tile, 1], out[tile, 2] = ss - s * s / AREA, kk - k * k / AREA, sk - s * k / AREA
        out[tile, 3], out[tile, 4] = s, k
    return out / AREA


@njit(cache=True, nogil=True, inline="always")
def agreement(seen: float, known: float, shared: float) -> float:
    """From 0 to 1, how surely a tile with these moments shows the same thing on both sides."""
    correlation: float = (shared + 0.3) / np.sqrt((seen + 0.6) * (known + 0.6))
    return min(max((correlation - _AGREES_FROM) / (_AGREES_AT - _AGREES_FROM), 0.0), 1.0)


@njit(cache=True, nogil=True)
def contrast_gain(found: Floats) -> float:
    """The factor that gives the stream's variances the size of the reference's, judged on tiles that agree."""
    total, weights = 0.0, 0.01
    for tile in range(len(found)):
        seen, known, shared = found[tile, 0], found[tile, 1], found[tile, 2]
        weight = agreement(seen, known, shared) ** 2 * min(seen, known) / (min(seen, known) + 4 * FLAT)
        total, weights = total + weight * np.log((known + 0.5) / (seen + 0.5)), weights + weight
    return min(max(float(np.exp(total / weights)), 0.15), 6.0)


@njit(cache=True, nogil=True)
def difference(seen: Gray, known: Gray, visible: Visible) -> float:
    """A finer measure than likeness, for choosing among pictures that are nearly the same."""
    found = moments(seen, known, visible)
    return -float((found[:, 2] / np.sqrt((found[:, 0] + FLAT) * (found[:, 1] + FLAT))).sum())


@njit(cache=True, nogil=True)
def _likeness(seen: Gray, known: Gray, visible: Visible) -> tuple[float, float, float, float, float]:
    found = moments(seen, known, visible)
    gain = contrast_gain(found)
    agreeing, conflicting, hidden, central = 0.0, 0.0, 0.0, 0.0
    count, s, k, ss, kk, sk = 1e-6, 0.0, 0.0, 0.0, 0.0, 0.0
    for tile in range(len(found)):
        a, b = gain * found[tile, 0], found[tile, 1]
        same = agreement(found[tile, 0], b, found[tile, 2])
        shown, expected = a * a / (a * a + FLAT * FLAT), b * b / (b * b + FLAT * FLAT)
        present = min(2.5 * a / (b + 1e-6), 1.0)
        weight = 1.0 if visible[tile, 2] else EDGE_WEIGHT
        agreeing += weight * same * min(shown, expected)
        conflicting += weight * (1 - same) * shown * present
        hidden += weight * (1 - same) * expected * (1 - present)
        if visible[tile, 2]:
            x, y = found[tile, 3], found[tile, 4]
            central += same * min(shown, expected)
            count, s, k, ss, kk, sk = count + 1, s + x, k + y, ss + x * x, kk + y * y, sk + x * y
    spreads = (ss - s * s / count + count) * (kk - k * k / count + count)
    return agreeing, conflicting, hidden, central, (sk - s * k / count) / np.sqrt(spreads)


NO_LIKENESS = Likeness(0.0, 0.0, 0.0, 0.0, 0.0)


def likeness(seen: Gray, known: Gray, visible: Visible) -> Likeness:
    return Likeness(*_likeness(seen, known, visible))
