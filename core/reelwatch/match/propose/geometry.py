"""Fitting a transform to pairs of local features, most of which may be wrong."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from reelwatch.index.multisequence import Ints
from reelwatch.video.picture import Floats


@njit(cache=True, nogil=True, fastmath=True)
def fit_pairs(
    known: Floats,
    seen: Floats,
    features: Ints,
    weights: Floats,
    max_turn: float,
    max_growth: float,
    tolerance: float,
    most_seeds: int,
) -> tuple[Floats, NDArray[np.bool_], float]:
    """The affine map from `known` to `seen` with the most weight behind it, its inliers, and that weight.

    Both are rows of x, y, size and angle, with x and y in the units of size. One pair fixes a similarity, so this
    RANSAC tries the pairs in order of weight and needs no random numbers. A point counts only once on each side.
    """
    source, target = known[:, 0] + 1j * known[:, 1], seen[:, 0] + 1j * seen[:, 1]
    turns = seen[:, 2] / known[:, 2] * np.exp(1j * (seen[:, 3] - known[:, 3]))
    order = np.argsort(-weights, kind="mergesort")
    best, best_weight, best_turn, best_shift = np.zeros(len(known), np.bool_), 0.0, 1 + 0j, 0j
    inliers, taken = best.copy(), np.empty(len(known), np.int64)
    for seed in order[:most_seeds]:
        if best[seed]:
            continue
        turn, shift, weight = turns[seed], target[seed] - turns[seed] * source[seed], 0.0
        for round in range(3):
            count, weight = 0, 0.0
            inliers[:] = False
            for pair in order:
                ratio = turns[pair] / turn
                size = abs(ratio)
                if not 1 / max_growth < size < max_growth or ratio.real < size * np.cos(max_turn):
                    continue
                reach = tolerance + (0.3, 0.1, 0.06)[round] * abs(source[pair] - source[seed])
                if abs(turn * source[pair] + shift - target[pair]) > reach * abs(turn):
                    continue
                repeated = False
                for other in taken[:count]:
                    repeated |= features[other] == features[pair] or abs(source[other] - source[pair]) < 0.012
                if not repeated:
                    inliers[pair], taken[count] = True, pair
                    count, weight = count + 1, weight + weights[pair]
            if count < 2:
                break
            origin, centre, own = 0j, 0j, 0j
            for pair in taken[:count]:
                origin, centre, own = origin + source[pair] / count, centre + target[pair] / count, own + turns[pair]
            # Least squares, in which each pair's own size and angle weigh as much as a point 0.05 away.
            moment, spread = 0.0025 * own, 0.0025 * count
            for pair in taken[:count]:
                moment += (target[pair] - centre) * np.conj(source[pair] - origin)
                spread += abs(source[pair] - origin) ** 2
            turn = moment / spread
            shift = centre - turn * origin
        if weight > best_weight:
            best[:], best_weight, best_turn, best_shift = inliers, weight, turn, shift
    return _affine(source[best], target[best], best_turn, best_shift), best, best_weight


@njit(cache=True, nogil=True)
def _affine(source: NDArray[np.complex128], target: NDArray[np.complex128], turn: complex, shift: complex) -> Floats:
    """Add to a similarity as much stretch as the points bear out."""
    stretch = 0j
    if len(source) >= 5:
        offsets = source - source.mean()
        errors = target - turn * source - shift
        spread, skew = (np.abs(offsets) ** 2).sum() + 0.02, (offsets * offsets).sum()
        stretch = (errors * offsets).sum() / (spread - abs(skew) ** 2 / spread)
        change = -stretch * np.conj(skew) / spread
        turn, shift = turn + change, shift - change * source.mean() - stretch * np.conj(source.mean())
    across, down = turn + stretch, 1j * (turn - stretch)
    return np.array([[across.real, down.real, shift.real], [across.imag, down.imag, shift.imag], [0.0, 0.0, 1.0]])
