"""The sound fingerprint: whether the difference between neighbouring bands grows or shrinks, twenty times a second.

This is Haitsma and Kalker's (2002), on logarithms. It does not depend on gain, and outlasts a codec or a downmix.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.video.picture import Floats
from reelwatch.video.sound import SAMPLE_RATE, Piece

SOUND_RATE = 20
"""Rows a second. A row is four bytes of signs, the level, and the loudest band."""
ROW_BYTES, LEVEL, PEAK = 6, 4, 5
BITS = 32
FULL_SCALE = 120
"""A level is decibels above 120 below full scale."""
MAX_TRACKS = 4
"""Of a reference."""
HOP = SAMPLE_RATE // SOUND_RATE

_WINDOW = 1024
SPAN = _WINDOW + HOP
"""The samples that one row depends on."""
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_LOWEST, _HIGHEST = 200.0, 3400.0
_FLOOR = 1e-3
"""Bands that are weaker than this share of the loudest one hold little but the codec's noise."""


class Heard(NamedTuple):
    """A row for each step through some sound, before it is cut down to signs."""

    changes: Floats
    levels: Floats
    peaks: Array


def hear(samples: Floats, steps: int = 1, pitch: float = 1.0) -> Heard:
    """`steps` rows for each HOP. The first is centred SPAN / 2 into the samples. `pitch` undoes a speed-up."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW)[:: HOP // steps] * _TAPER
    spectra = cv2.dft(frames, flags=cv2.DFT_ROWS)  # real and imaginary parts in turn
    energies = (spectra * spectra) @ _bands(round(pitch, 2)) + np.float32(1e-12)
    logs = np.log(energies + _FLOOR * energies.max(axis=1, keepdims=True))
    slopes, both = logs[:, 1:] - logs[:, :-1], (energies[steps:] + energies[:-steps]) / 2
    return Heard(slopes[steps:] - slopes[:-steps], 10 * np.log10(both.sum(axis=1)) + FULL_SCALE, both.argmax(axis=1))


@lru_cache(16)
def _bands(pitch: float) -> Floats:
    """Sums squared DFT terms into the mean square of each band."""
    edges = np.geomspace(_LOWEST, _HIGHEST, BITS + 2) * pitch * _WINDOW / SAMPLE_RATE
    bins = (np.arange(_WINDOW)[:, None] + 1) // 2
    shares = np.clip(np.minimum(bins + 0.5, edges[1:]) - np.maximum(bins - 0.5, edges[:-1]), 0, 1)
    return np.asarray(shares * 2 / (_WINDOW * (_TAPER @ _TAPER)), np.float32)


def _rows(samples: Floats) -> Array:
    heard = hear(samples)
    levels = np.rint(heard.levels).clip(0, 255)
    return np.column_stack([np.packbits(heard.changes > 0, axis=1), levels, heard.peaks]).astype(np.uint8)


class SoundPrint:
    """The rows of each track of a reference. Row 0 is centred on its first picture."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._runs: defaultdict[int, list[tuple[int, Array]]] = defaultdict(list)
        waiting: dict[int, tuple[int, Floats]] = {}
        for track, start, samples in pieces:
            at = round(start * SAMPLE_RATE) + SPAN // 2
            row, held = waiting.get(track, (0, np.zeros(0, np.float32)))
            if at - row * HOP - len(held) > SAMPLE_RATE:  # a long silence is not spelled out
                self._take(track, row, np.pad(held, (0, SPAN)))
                row, held = (at - SPAN) // HOP, held[:0]
            missing = at - row * HOP - len(held)
            held = np.concatenate([np.pad(held, (0, max(missing, 0))), samples[max(-missing, 0) :]])
            count = self._take(track, row, held)
            waiting[track] = row + count, held[count * HOP :]
        for track, (row, held) in waiting.items():
            self._take(track, row, np.pad(held, (0, SPAN)))

    def _take(self, track: int, row: int, samples: Floats) -> int:
        if len(samples) < SPAN:
            return 0
        self._runs[track].append((row, rows := _rows(samples)))
        return len(rows)

    def rows(self, first: int, count: int) -> Array:
        """(tracks, count, ROW_BYTES). Time for which a track has no sound is silent."""
        return np.array([place_rows(runs, first, count) for _, runs in sorted(self._runs.items())], np.uint8).reshape(
            -1, count, ROW_BYTES
        )


def place_rows(runs: Iterable[tuple[int, Array]], first: int, count: int) -> Array:
    """`count` rows from the row `first`, out of runs that are each given with the number of their first row."""
    placed = np.zeros((count, ROW_BYTES), np.uint8)
    for start, rows in runs:
        low, high = max(start, first), min(start + len(rows), first + count)
        if low < high:
            placed[low - first : high - first] = rows[low - start : high - start]
    return placed
