"""Whether two runs of pictures change in the same way. This is what tells a copy from the same scene at another time."""

from typing import NamedTuple

import numpy as np

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.tiles import AREA, FLAT, Visible, contrast_gain, cut_tiles
from reelwatch.video.picture import Floats, Gray

_NOISE = 0.35
"""The variance over time, in grey levels squared, that rounding and the strip's codec give a still picture."""


class Changes(NamedTuple):
    amount: float
    """How much changes: the sum over tiles of the logarithm of the change over the noise."""
    agreement: float
    """From -1 to 1, how alike the changes are."""
    residue: float
    """The share of the pictures' detail that differs between the two sides, where they change."""


def compare_changes(seen: Gray, known: Gray, visible: Visible, *, steadied: bool = False) -> Changes:
    """With `steadied`, the stream's pictures were each aligned to their partner, so a common motion proves nothing."""
    ours, theirs = cut_tiles(seen, visible), cut_tiles(known, visible)
    pictures = _moments(ours, theirs)
    ours -= ours.mean(axis=0)
    still = theirs.mean(axis=0)
    theirs -= still
    if steadied:
        motions = _motions(still, visible)
        ours, theirs = _without(ours, motions), _without(theirs, motions)
    moves = _moments(ours, theirs) * len(seen) / (len(seen) - 1)

    overall = contrast_gain(pictures)
    gains = (pictures[:, 1] + 4 * FLAT) / (overall * pictures[:, 0] + 4 * FLAT)
    correlation = pictures[:, 2] / np.sqrt((pictures[:, 0] + 0.5) * (pictures[:, 1] + 0.5))
    gain = overall * np.where(correlation > 0.8, np.clip(gains, 0.4, 2.5), 1.0)
    a, b, shared = moves[:, 0] * gain, moves[:, 1], moves[:, 2] * np.sqrt(gain)
    covered = ((a < 0.25 * b) & (correlation < 0.6)) | (gains > 4)
    # Noise in the stream grows with the contrast of a tile, and shows in the tiles that differ least.
    floor = _NOISE + 0.002 * pictures[:, 1]
    excess = np.maximum(a + b - 2 * shared, 0)[~covered] / floor[~covered]
    noise = floor * float(np.clip(np.quantile(excess, 0.3) if len(excess) else 1.0, 1.0, 6.0))
    weights = np.maximum(np.log(np.maximum(b, a - noise) / noise + 1e-9), 0) * ~covered
    alike = np.minimum(2 * shared / np.maximum(a + b - noise, 1e-6 + noise), 1.0)
    amount = float(weights.sum())
    differs = (pictures[:, 0] * gain + pictures[:, 1] - 2 * pictures[:, 2] * np.sqrt(gain)) / (
        pictures[:, 0] * gain + pictures[:, 1] + 2 * FLAT
    )
    return Changes(amount, float(weights @ alike) / (amount + 1e-6), float(weights @ differs) / (amount + 1e-6))


def _moments(ours: Floats, theirs: Floats) -> Floats:
    pairs = (ours, ours), (theirs, theirs), (ours, theirs)
    return np.stack([np.einsum("ftp,ftp->t", *pair) for pair in pairs], axis=1).astype(np.float64) / (AREA * len(ours))


def _motions(still: Floats, visible: Visible) -> Floats:
    """An orthonormal basis of what small movements of the whole picture do to its tiles."""
    down, across = np.gradient(still.reshape(-1, TILE, TILE), axis=(1, 2))
    y, x = ((visible - visible.mean(axis=0)) / 50).T[:, :, None, None]
    fields = [slope * factor for slope in (across, down) for factor in (1, x, y)]
    basis = np.stack([(field - field.mean(axis=(1, 2), keepdims=True)).ravel() for field in fields], axis=1)
    return np.linalg.qr(basis)[0].astype(np.float32)


def _without(tiles: Floats, basis: Floats) -> Floats:
    rows = tiles.reshape(len(tiles), -1)
    return (rows - rows @ basis @ basis.T).reshape(tiles.shape)
