"""The inverted multi-index's quantizer: PCA, two half-codebooks, and a product code for the residual.

A code is eight bytes. Seven pick a centre for each seventh of the residual r. The eighth holds the part of the
squared distance that no query affects, so that with c the cell's centre

    |q - c - r|^2 = |q - c|^2 - 2 q.r + (2 c.r + |r|^2)

costs one table look-up a byte (Multi-D-ADC).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from reelwatch.index.multisequence import MAX_DISTANCE, WORD_BITS, Keys
from reelwatch.video.picture import Floats

PARTS = 7
UNIT = 1 << 16
"""Distances are whole numbers of this fraction of 1, which makes sums exact whatever their order."""

Cells = NDArray[np.uint32]
Codes = NDArray[np.uint64]


@dataclass(frozen=True)
class Quantizer:
    mean: Floats
    basis: Floats
    """(input dimensions, dimensions): the projection."""
    words: Floats
    """(2, dimensions / 2, words): the half-codebooks."""
    residuals: Floats
    """(PARTS, dimensions / PARTS, 256). Part p covers every PARTS-th dimension from p on."""
    biases: Floats
    """The 256 values of a code's last byte, rising."""
    power: int
    """Cells are ranked by L1 distance (1) or squared L2 distance (2)."""

    @property
    def size(self) -> int:
        """Words in each half-codebook."""
        return int(self.words.shape[2])

    @cached_property
    def centres(self) -> Floats:
        """(2, words, dimensions / 2)."""
        return np.ascontiguousarray(self.words.transpose(0, 2, 1))

    @cached_property
    def padded_words(self) -> Floats:
        """`words` with each row a cache line longer. Rows a power of two apart evict each other from the cache."""
        return np.pad(self.words, ((0, 0), (0, 0), (0, 16)))

    @cached_property
    def offsets(self) -> Floats:
        """(PARTS, 256, dimensions / PARTS)."""
        return np.ascontiguousarray(self.residuals.transpose(0, 2, 1))

    def project(self, descriptors: Floats) -> Floats:
        return (descriptors.astype(np.float32, copy=False) - self.mean) @ self.basis

    def keys(self, vectors: Floats) -> Keys:
        """(vectors, 2, words): each projected vector's distance to each word, as the multi-sequence takes it."""
        return _keys(vectors, self.words, self.power)

    def encode(self, vectors: Floats) -> tuple[Cells, Codes]:
        return _encode(vectors, self.words, self.residuals, self.biases, self.power)

    def decode(self, cells: Cells, codes: Codes) -> Floats:
        picks = np.ascontiguousarray(codes).view(np.uint8).reshape(-1, 8)[:, :PARTS]
        residuals = self.offsets[np.arange(PARTS), picks].transpose(0, 2, 1).reshape(len(cells), self.basis.shape[1])
        centres = np.hstack([self.centres[0, cells // self.size], self.centres[1, cells % self.size]])
        return cast(Floats, centres + residuals)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _distances(vector: Floats, centres: Floats, power: int, out: Floats) -> None:
    """The distance from a vector to each column of `centres`, seven dimensions to a pass where there are so many."""
    out[:] = 0
    whole = len(vector) - len(vector) % 7
    for axis in range(0, whole, 7):
        v, rows = vector[axis : axis + 7], centres[axis : axis + 7]
        point = v[0], v[1], v[2], v[3], v[4], v[5], v[6]  # held in registers
        for column in range(len(out)):
            total = out[column]
            for row in range(7):
                total += _power(point[row] - rows[row, column], power)
            out[column] = total
    for axis in range(whole, len(vector)):
        for column in range(len(out)):
            out[column] += _power(vector[axis] - centres[axis, column], power)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _power(difference: float, power: int) -> float:
    return abs(difference) if power == 1 else difference * difference


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _key(distance: np.float32, column: int) -> np.uint32:
    units = np.int32(min(distance * np.float32(UNIT), np.float32(MAX_DISTANCE)))
    return np.uint32(np.uint32(units) << np.uint32(WORD_BITS) | np.uint32(column))


@njit(cache=True, nogil=True, fastmath=True)
def rank_keys(vector: Floats, centres: Floats, power: int, scratch: Floats, keys: Keys) -> None:
    """Fill `keys` with `distance << WORD_BITS | column` for as many columns of `centres`."""
    if len(vector) == 14 and power == 2:  # half a local feature: it fits in registers, so one pass does it all
        v = vector
        point = v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10], v[11], v[12], v[13]
        for column in range(len(keys)):
            total = np.float32(0)
            for axis in range(14):
                total += _power(point[axis] - centres[axis, column], 2)
            keys[column] = _key(total, column)
    else:
        _distances(vector, centres, power, scratch)
        for column in range(len(keys)):
            keys[column] = _key(scratch[column], column)


@njit(cache=True, nogil=True)
def _keys(vectors: Floats, words: Floats, power: int) -> Keys:
    _, span, size = words.shape
    keys, scratch = np.empty((len(vectors), 2, size), np.uint32), np.empty(size, np.float32)
    for row in range(len(vectors)):
        for half in range(2):
            rank_keys(vectors[row, half * span : (half + 1) * span], words[half], power, scratch, keys[row, half])
    return keys


@njit(cache=True, nogil=True)
def nearest_columns(vectors: Floats, centres: Floats, power: int) -> NDArray[np.int64]:
    size = centres.shape[1]
    nearest, scratch, keys = np.empty(len(vectors), np.int64), np.empty(size, np.float32), np.empty(size, np.uint32)
    for row in range(len(vectors)):
        rank_keys(vectors[row], centres, power, scratch, keys)
        least = keys[0]
        for column in range(size):
            least = min(least, keys[column])
        nearest[row] = least & (1 << WORD_BITS) - 1
    return nearest


@njit(cache=True, nogil=True)
def _encode(vectors: Floats, words: Floats, residuals: Floats, biases: Floats, power: int) -> tuple[Cells, Codes]:
    _, span, size = words.shape
    first = nearest_columns(np.ascontiguousarray(vectors[:, :span]), words[0], power)
    second = nearest_columns(np.ascontiguousarray(vectors[:, span:]), words[1], power)
    centres = np.hstack((words[0].T[first], words[1].T[second]))
    codes, bias = np.empty((len(vectors), 8), np.uint8), np.zeros(len(vectors), np.float32)
    for part in range(PARTS):
        rest = np.ascontiguousarray(vectors[:, part::PARTS] - centres[:, part::PARTS])
        picks = nearest_columns(rest, residuals[part], 2)
        chosen = residuals[part].T[picks]
        codes[:, part] = picks
        bias += ((2 * centres[:, part::PARTS] + chosen) * chosen).sum(axis=1)
    codes[:, PARTS] = np.searchsorted((biases[1:] + biases[:-1]) / 2, bias)
    return (first * size + second).astype(np.uint32), codes.reshape(-1).view(np.uint64)
