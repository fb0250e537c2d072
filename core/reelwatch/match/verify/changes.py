"""Whether two runs of pictures change in the same way: what tells a copy from the same scene at another time."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.options.verify import ChangeOptions
from reelwatch.match.tiles import AREA, EDGE_WEIGHT, FLAT, Visible, contrast_gain, cut_tiles
from reelwatch.video.picture import Floats, Gray

_NOISE, _NOISE_PER_DETAIL = 0.15, 0.002
"""The variance over time that codecs give a still tile: in grey levels squared, and as a share of its detail."""
_MOST_NOISE = 6.0
"""How many times noisier than that a stream is believed to be. Any more is change."""


class Changes(NamedTuple):
    amount: float
    """How much changes: the sum over tiles of the logarithm of the change over the noise."""
    agreement: float
    """From -1 to 1, how alike the changes are."""
    residue: float
    """The share of the pictures' detail that differs between the two sides, where they change."""

    def prove_movement(self, options: ChangeOptions) -> bool:
        """Whether there is enough change to judge by. A flicker that leaves the pictures equal is the codecs'."""
        weak = self.amount < options.weak_amount and self.agreement >= options.contrary_agreement
        flicker = self.residue < (options.weak_residue if weak else options.flicker_residue)
        return self.amount >= options.min_amount and (self.agreement >= options.sure_agreement or not flicker)

    def contradict(self, options: ChangeOptions) -> bool:
        """Whether the changes speak against a copy, rather than merely failing to prove one."""
        enough = self.amount >= options.contrary_amount and self.residue >= options.contrary_residue
        return enough and self.agreement < options.contrary_agreement


NO_CHANGES = Changes(0.0, 0.0, 0.0)


def compare_changes(seen: Gray, known: Gray, visible: Visible, *, steadied: bool = False) -> Changes:
    """A fade proves nothing. With `steadied`, each picture was aligned to its partner, so nor does a common motion."""
    ours, theirs = cut_tiles(seen, visible), cut_tiles(known, visible)
    pictures, fine = _moments(ours, theirs), np.stack([_sharpness(ours), _sharpness(theirs)], axis=1)
    _centre(ours)
    still = _centre(theirs)
    idle = _idle_changes(still, visible, steadied)
    ours, theirs = _without(ours, idle), _without(theirs, idle)
    return Changes(*_weigh(pictures, fine, _moments(ours, theirs), visible, len(seen)))


@njit(cache=True, nogil=True, fastmath=True)
def _centre(tiles: Floats) -> Floats:
    """Leave only the change in each tile, and return its mean over time.

    The change is smoothed in time and space, since the two sides were sampled at different instants and places.
    """
    frames, count, _ = tiles.shape
    rows = tiles.reshape(frames, count * AREA)
    mean, before = np.zeros(count * AREA, np.float32), rows[0].copy()
    for frame in range(frames):
        row, after = rows[frame], rows[min(frame + 1, frames - 1)]
        for pixel in range(len(mean)):
            value = row[pixel]
            if frames > 4:
                row[pixel] = (before[pixel] + value + value + after[pixel]) * np.float32(0.25)
            before[pixel] = value
            mean[pixel] += row[pixel] / np.float32(frames)
    for frame in range(frames):
        row = rows[frame]
        for pixel in range(len(mean)):
            before[pixel] = row[pixel] - mean[pixel]
        for pixel in range(len(mean) - TILE - 1):
            square = before[pixel] + before[pixel + 1] + before[pixel + TILE] + before[pixel + TILE + 1]
            row[pixel] = square * _INNER[pixel % AREA]
        row[-TILE - 1 :] = 0
    return mean.reshape(count, AREA)


_INNER = np.pad(np.full((TILE - 1, TILE - 1), TILE / (TILE - 1) / 4, np.float32), (0, 1)).ravel()
"""Turns sums of 2 x 2 pixels into means, drops those that reach into another tile, and makes up for them."""


@njit(cache=True, nogil=True, fastmath=True)
def _moments(ours: Floats, theirs: Floats) -> Floats:
    """Rows of the two variances and the covariance, a row to a tile."""
    out = np.zeros((ours.shape[1], 3))
    for frame in range(len(ours)):
        for tile in range(len(out)):
            aa, bb, ab = np.float32(0), np.float32(0), np.float32(0)
            for pixel in range(AREA):
                a, b = ours[frame, tile, pixel], theirs[frame, tile, pixel]
                aa, bb, ab = aa + a * a, bb + b * b, ab + a * b
            out[tile, 0], out[tile, 1], out[tile, 2] = out[tile, 0] + aa, out[tile, 1] + bb, out[tile, 2] + ab
    return out / (AREA * len(ours))


@njit(cache=True, nogil=True, fastmath=True)
def _sharpness(tiles: Floats) -> Floats:
    """Each tile's mean squared Laplacian."""
    out = np.zeros(tiles.shape[1])
    for frame in range(0, len(tiles), 4):
        for tile in range(len(out)):
            pixels, total = tiles[frame, tile], np.float32(0)
            for y in range(1, TILE - 1):
                for at in range(y * TILE + 1, y * TILE + TILE - 1):
                    total += (
                        pixels[at - 1] + pixels[at + 1] + pixels[at - TILE] + pixels[at + TILE] - 4 * pixels[at]
                    ) ** 2
            out[tile] += total
    return out / ((len(tiles) + 3) // 4 * (TILE - 2) ** 2 * 4)


@njit(cache=True, nogil=True)
def _weigh(pictures: Floats, fine: Floats, moves: Floats, visible: Visible, frames: int) -> tuple[float, float, float]:
    overall, count = contrast_gain(pictures), len(pictures)
    floor = (_NOISE + _NOISE_PER_DETAIL * pictures[:, 1]) * (1 if frames > 4 else 2.5)
    gains, covered, excess = np.empty(count), np.empty(count, np.bool_), np.empty(count)
    for tile in range(count):
        seen, known, shared = pictures[tile]
        correlation = shared / np.sqrt((seen + 0.5) * (known + 0.5))
        own = (known + 4 * FLAT) / (overall * seen + 4 * FLAT)
        gain = gains[tile] = overall * (min(max(own, 0.4), 2.5) if correlation > 0.8 else 1.0)
        scale = frames / (frames - 1)
        a, b, both = moves[tile, 0] * gain * scale, moves[tile, 1] * scale, moves[tile, 2] * np.sqrt(gain) * scale
        moves[tile, 0], moves[tile, 1], moves[tile, 2] = a, b, both
        blurred = fine[tile, 1] > 6 * overall * fine[tile, 0] + FLAT and fine[tile, 0] * overall < FLAT
        covered[tile] = blurred or (a < 0.25 * b and correlation < 0.6)  # or under a fixed graphic
        excess[tile] = max(a + b - 2 * both, 0) / floor[tile]
    if covered.all():
        return 0.0, 0.0, 0.0
    excess = excess[~covered]
    noisiness = min(max(excess[np.argsort(excess)[len(excess) * 3 // 10]], 1.0), _MOST_NOISE)

    amount, weights, agreement, residue = 0.0, 1e-6, 0.0, 0.0
    for tile in range(count):
        if covered[tile]:
            continue
        (a, b, both), noise = moves[tile], floor[tile] * noisiness
        level = np.log(max(b, a - noise, noise) / noise)
        share = 1.0 if visible[tile, 2] else EDGE_WEIGHT
        seen, known, shared = (
            pictures[tile, 0] * gains[tile],
            pictures[tile, 1],
            pictures[tile, 2] * np.sqrt(gains[tile]),
        )
        weight = share * level**1.5
        amount, weights = amount + share * level, weights + weight
        agreement += weight * min(2 * both / max(a + b - noise, noise), 1.0)
        residue += weight * (seen + known - 2 * shared) / (seen + known + 2 * FLAT)
    return amount, agreement / weights, residue / weights


def _idle_changes(still: Floats, visible: Visible, steadied: bool) -> Floats:
    """An orthonormal basis of what a fade does to the tiles, and with `steadied` small movements of the whole."""
    down, across = (np.gradient(still.reshape(-1, TILE, TILE), axis=axis) for axis in (1, 2))
    y, x = ((visible - visible.mean(axis=0)) / 50).T[:2][:, :, None, None]
    moves = [slope * factor for slope in (across, down) for factor in (1, x, y)] if steadied else []
    fields = np.array([still.reshape(-1, TILE, TILE), *moves], np.float32)
    fields = (fields - fields.mean(axis=(2, 3), keepdims=True)).reshape(len(fields), -1, AREA)
    basis = np.empty((len(fields), fields[0].size), np.float32)
    for row, field in zip(basis, fields, strict=True):
        pair = np.stack([field, -field])
        _centre(pair)
        row[:] = pair[0].ravel()
    return np.linalg.qr(basis.T)[0]


def _without(tiles: Floats, basis: Floats) -> Floats:
    rows = tiles.reshape(len(tiles), -1)
    return (rows - rows @ basis @ basis.T).reshape(tiles.shape)
