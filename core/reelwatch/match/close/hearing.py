"""Comparing a stream's sound with a reference's, half a second at a time."""

from math import ceil, floor
from typing import NamedTuple

import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.sound import BITS, FULL_SCALE, HOP, LEVEL, PEAK, SOUND_RATE, SPAN, Heard, hear
from reelwatch.index.entry import Entry
from reelwatch.match.options.close import SoundOptions
from reelwatch.match.verify.line import Line
from reelwatch.store.closeups import Closeups
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats
from reelwatch.video.sound import SAMPLE_RATE, Piece

BIN = 0.5
"""Seconds. Bin n begins at the stream time n * BIN."""

_STEPS = 4
_STEP = HOP / _STEPS / SAMPLE_RATE
_FAINT = 20.0
"""Decibels below silence at which there is nothing left to agree."""
_STEADY = 0.06 * BITS
"""A steady tone has no changes to compare. Its loudest band then decides, which weighs as much as this much change."""


class Verdict(NamedTuple):
    agreement: float
    """From -1 to 1."""
    audible: bool
    """The reference has sound here."""
    mute: bool
    """The stream has none."""


class Listening:
    """The sound of a stream between two times, ready to be compared with any number of references."""

    def __init__(self, pieces: list[Piece], start: float, end: float, options: SoundOptions) -> None:
        self._options, self._lags = options, np.arange(-round(options.lag / _STEP), round(options.lag / _STEP) + 1)
        self._origin = start - options.lag - 2 * _STEP
        """The time of the first row."""
        first, count = (
            self._origin - SPAN / 2 / SAMPLE_RATE,
            round((end - start + 2 * options.lag + 0.1) * SAMPLE_RATE) + SPAN,
        )
        self._tracks: dict[int, tuple[Floats, Floats]] = {}
        for track, time, samples in pieces:
            held, present = self._tracks.setdefault(track, (np.zeros(count, np.float32), np.zeros(count, np.float32)))
            at = round((time - first) * SAMPLE_RATE)
            if (low := max(at, 0)) < (high := min(at + len(samples), count)):
                held[low:high], present[low:high] = samples[low - at : high - at], 1
        self._heard: dict[float, list[tuple[Heard, Array]]] = {}
        self._judged: dict[object, dict[int, Verdict]] = {}

    def compare(self, closeups: Closeups, entry: Entry, line: Line, start: float, end: float) -> dict[int, Verdict]:
        """By bin, for the tracks and the lag that agree best. Bins that either side has no track for are left out."""
        first, last = ceil(line.at(start) / RATE * SOUND_RATE), floor(line.at(end) / RATE * SOUND_RATE)
        if last - first < 3 or not self._tracks or not line.usual:  # at other speeds no sound would seem the same
            return {}
        known, began = closeups.sound(entry, first, last - first), line.when(first / SOUND_RATE * RATE)
        key = known.shape, known.tobytes(), began, line.speed
        if key not in self._judged:  # most versions of an advert share their sound
            self._judged[key] = self._judge(known, began, line)
        return self._judged[key]

    def _judge(self, known: Array, began: float, line: Line) -> dict[int, Verdict]:
        times = began + np.arange(known.shape[1]) / (SOUND_RATE * line.speed)
        places = np.rint((times - self._origin) / _STEP).astype(int)[:, None] + self._lags
        # A copy that is sped up may have its pitch raised with it, or not.
        hearings = [
            one
            for pitch in {1.0, round(line.speed, 2) if abs(line.speed - 1) > 0.02 else 1.0}
            for one in self._at(pitch)
        ]
        trials = [_try(rows, *one, places, self._options) for rows in known for one in hearings]
        if not trials:
            return {}
        best, bins, verdicts = max(trials, key=lambda trial: trial.merit), (times // BIN).astype(int), {}
        loudest = np.max([trial.levels for trial in trials], axis=0) - FULL_SCALE
        for number in np.unique(bins).tolist():
            rows = (bins == number) & best.present
            if rows.sum() >= 0.4 * BIN * SOUND_RATE:
                audible = rows & (best.known_levels - FULL_SCALE >= self._options.audible)
                judged = audible if 2 * audible.sum() >= rows.sum() else rows
                agreement = float(best.agreed[judged].sum() / best.weights[judged].sum())
                mute = bool(np.median(loudest[judged]) < self._options.mute)
                verdicts[number] = Verdict(agreement, judged is audible, mute)
        return verdicts

    def _at(self, pitch: float) -> list[tuple[Heard, Array]]:
        if pitch not in self._heard:
            self._heard[pitch] = []
            for samples, present in self._tracks.values():
                heard, counts = hear(samples, _STEPS, pitch), np.concatenate([[0], np.cumsum(present)])
                starts = np.arange(len(heard.levels)) * (HOP // _STEPS)
                clipped = heard._replace(changes=heard.changes.clip(-1, 1))
                self._heard[pitch].append((clipped, counts[starts + SPAN] - counts[starts] > 0.8 * SPAN))
        return self._heard[pitch]


class _Trial(NamedTuple):
    """One track of each side at their best lag, with a value for each of the reference's rows."""

    merit: float
    agreed: Floats
    weights: Floats
    present: Array
    levels: Floats
    known_levels: Floats


def _try(rows: Array, heard: Heard, present: Array, places: Array, options: SoundOptions) -> _Trial:
    """Each sign counts by how clearly the stream changes there."""
    places = places.clip(0, len(present) - 1)
    signs = np.unpackbits(rows[:, : BITS // 8], axis=1).astype(np.float32) * 2 - 1
    agreed = np.take_along_axis(signs @ heard.changes.T, places, axis=1) + _STEADY * (
        heard.peaks[places] == rows[:, PEAK, None]
    )
    agreed *= (heard.levels - FULL_SCALE >= options.mute - _FAINT)[places]
    weights = (np.abs(heard.changes).sum(axis=1) + _STEADY)[places]
    merits = (agreed / weights * present[places]).sum(axis=0)
    lag = int(merits.argmax())
    at = places[:, lag]
    # Where nothing agrees the lag is chance, and would bring in the sound of what aired before or after.
    agrees = merits[lag] > options.same / 2 * len(rows)
    levels = heard.levels[at if agrees else places[:, places.shape[1] // 2]]
    return _Trial(
        float(merits[lag]), agreed[:, lag], weights[:, lag], present[at], levels, rows[:, LEVEL].astype(float)
    )


def rows_differ(one: Array, other: Array, options: SoundOptions) -> Array | None:
    """For each bin of two references' rows, whether every pair of their tracks differs. None unless both have sound."""
    count = one.shape[1] // round(BIN * SOUND_RATE)
    if not (len(one) and len(other) and count):
        return None
    a, b = (
        side[:, : count * round(BIN * SOUND_RATE)].reshape(len(side), count, -1, side.shape[2]) for side in (one, other)
    )
    a, b = a[:, None], b[None]
    agreement = 1 - 2 * np.bitwise_count(a[..., :LEVEL] ^ b[..., :LEVEL]).sum(axis=-1).mean(axis=-1) / BITS
    quiet = np.maximum(a[..., LEVEL], b[..., LEVEL]).mean(axis=-1) - FULL_SCALE < options.audible
    steady = ((a[..., PEAK] == a[..., :1, PEAK]) & (a[..., PEAK] == b[..., PEAK])).all(axis=-1)
    return np.asarray(((agreement < options.same_rows) & ~quiet & ~steady).all(axis=(0, 1)))
