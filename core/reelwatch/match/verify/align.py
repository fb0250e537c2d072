"""Refining a transform until a stream picture lies exactly on a strip frame (Lucas-Kanade, robust by tile)."""

import numpy as np
from numba import njit

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.tiles import Visible, visible_tiles
from reelwatch.video.picture import Box, Floats, Gray, Warp, halve

_SETTLED = 0.04
"""Strip pixels: a step smaller than this ends the refinement."""
_LONGEST_STEP = 3.0
_DAMPING = np.array([0.002, 0.002, 0.001, 0.002, 0.002, 0.001, 0.004, 0.004])
_MIN_TILES = 5


def align(pairs: list[tuple[Gray, Gray]], transform: Floats, box: Box, *, coarse: int = 0, fine: int = 3) -> Floats:
    """Fit one transform to pairs of (stream luma, strip frame). Coarse steps reach about three strip pixels."""
    size = pairs[0][1].shape[::-1]
    for rough, steps in ((True, coarse), (False, fine)):
        targets = [halve(known) if rough and steps else known for _, known in pairs]
        for _ in range(steps):
            visible = visible_tiles(transform, size, box)
            if len(visible) < _MIN_TILES:
                return transform
            warp, system = Warp(transform, size), np.zeros((8, 9))
            for (luma, _), known in zip(pairs, targets, strict=True):
                seen = warp(luma)
                _accumulate(halve(seen) if rough else seen, known, visible, 2 if rough else 1, system)
            transform, moved = _step(transform, system, size)
            if moved < (5 * _SETTLED if rough else _SETTLED):
                break
    return transform


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(seen: Gray, known: Gray, visible: Visible, shrink: int, system: Floats) -> None:
    """Add each tile's measure of its own shift to the normal equations of the eight parameters of a homography.

    A tile's brightness and contrast are its own affair, and one that fits badly whatever its shift counts little.
    """
    height, width = known.shape
    side, span = TILE // shrink, max(height, width) / 2
    across, down = np.zeros(8), np.zeros(8)
    for tile in range(len(visible)):
        top, left = visible[tile, 0] // shrink, visible[tile, 1] // shrink
        rows, columns = (
            range(max(top, 1), min(top + side, height - 1)),
            range(max(left, 1), min(left + side, width - 1)),
        )
        count, s, k, ss, kk = len(rows) * len(columns), 0.0, 0.0, 0.0, 0.0
        for y in rows:
            for x in columns:
                a, b = np.float64(seen[y, x]), np.float64(known[y, x])
                s, k, ss, kk = s + a, k + b, ss + a * a, kk + b * b
        s, k = s / count, k / count
        energy = kk - count * k * k + 4 * count
        gain = np.sqrt(energy / (ss - count * s * s + 4 * count))
        gx, gy, xx, xy, yy, xe, ye, ee = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for y in rows:
            for x in columns:
                dx = (
                    gain * (np.float64(seen[y, x + 1]) - seen[y, x - 1]) + np.float64(known[y, x + 1]) - known[y, x - 1]
                )
                dy = (
                    gain * (np.float64(seen[y + 1, x]) - seen[y - 1, x]) + np.float64(known[y + 1, x]) - known[y - 1, x]
                )
                dx, dy, error = dx / 4, dy / 4, known[y, x] - k - gain * (seen[y, x] - s)
                gx, gy, xx, xy, yy = gx + dx, gy + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
                xe, ye, ee = xe + dx * error, ye + dy * error, ee + error * error
        xx, xy, yy = xx - gx * gx / count, xy - gx * gy / count, yy - gy * gy / count
        weight = 1 / (energy * (ee / energy + (0.15 if shrink == 1 else 0.4)) ** 2 * (1 + np.log(gain) ** 2))
        u, v = (left + side / 2 - width / 2) / span, (top + side / 2 - height / 2) / span
        across[0], across[1], across[2], across[6], across[7] = u, v, 1, -u * u, -u * v
        down[3], down[4], down[5], down[6], down[7] = u, v, 1, -u * v, -v * v
        for i in range(8):
            first, second = weight * (xx * across[i] + xy * down[i]), weight * (xy * across[i] + yy * down[i])
            for j in range(8):
                system[i, j] += first * across[j] + second * down[j]
            system[i, 8] += weight * (xe * across[i] + ye * down[i]) / span


@njit(cache=True, nogil=True)
def _step(transform: Floats, system: Floats, size: tuple[int, int]) -> tuple[Floats, float]:
    """The transform after one damped Gauss-Newton step, and how far it moved the picture in strip pixels."""
    scale = system[2, 2] + system[5, 5]
    for i in range(8):
        system[i, i] += scale * _DAMPING[i] + 1e-3
    for i in range(8):  # Gauss-Jordan, which needs no pivots on a positive definite matrix
        for j in range(8):
            factor = system[j, i] / system[i, i] if j != i else 0.0
            for k in range(9):
                system[j, k] -= factor * system[i, k]
    span, moved = max(size) / 2, 0.0
    for i in range(8):
        moved = max(moved, abs(system[i, 8] / system[i, i]) * span)
    update = np.eye(3)
    for i in range(8):
        update[i // 3, i % 3] += system[i, 8] / system[i, i] * min(1.0, _LONGEST_STEP / (moved + 1e-9))
    x, y = size[0] / span, size[1] / span
    centred = np.array(((x, 0.0, -x / 2), (0.0, y, -y / 2), (0.0, 0.0, 1.0)))
    restored = np.array(((1 / x, 0.0, 0.5), (0.0, 1 / y, 0.5), (0.0, 0.0, 1.0)))
    result = _product(_product(transform, restored), _product(update, centred))
    return result / (result[2, 0] / 2 + result[2, 1] / 2 + result[2, 2]), moved


@njit(cache=True, nogil=True)
def _product(left: Floats, right: Floats) -> Floats:
    """Of 3 x 3 matrices. Numba's own needs SciPy."""
    out = np.zeros((3, 3))
    for i in range(3):
        for j in range(3):
            for k in range(3):
                out[i, j] += left[i, k] * right[k, j]
    return out
