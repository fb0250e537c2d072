"""Generated sound for the adverts, since the footage may have none, or the same in many clips."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy.clips import FPS

RATE = 24_000
TICK = RATE // FPS
"""Samples for each frame."""

Sound = NDArray[np.float64]


def speech(frames: int, rng: Random) -> Sound:
    """Babble: syllables of a gliding buzz or a hiss through three resonances, with pauses."""
    draw, syllables, left = np.random.default_rng(rng.getrandbits(32)), [], frames * TICK
    while left > 0:
        count = TICK * int(draw.integers(2, 7))
        source = draw.normal(0, 0.05, count)
        if draw.random() < 0.8:
            source += np.linspace(draw.uniform(100, 220), draw.uniform(100, 220), count).cumsum() / RATE % 1 - 0.5
        hertz, resonances = np.fft.rfftfreq(count, 1 / RATE), draw.uniform((300, 900, 2300), (850, 2200, 3400))
        gains = (1 / (1 + np.square((hertz[:, None] - resonances) / 110))).sum(axis=1)
        voiced = np.fft.irfft(np.fft.rfft(source) * gains, count) * np.sqrt(np.hanning(count))
        syllables.append(voiced * draw.uniform(0.4, 1) * (draw.random() > 0.12))
        left -= count
    return _at_level(np.concatenate(syllables)[: frames * TICK], 0.1)


def music(frames: int, rng: Random) -> Sound:
    """Plucked chords of three notes, each with two overtones."""
    draw = np.random.default_rng(rng.getrandbits(32))
    times = np.arange(TICK * int(draw.integers(6, 13))) / RATE
    chords = []
    for notes in draw.integers(-12, 25, (frames * TICK // len(times) + 1, 3)):
        waves = np.sin(2 * np.pi * 220 * 2 ** (notes[:, None, None] / 12) * np.arange(1, 4)[:, None] * times)
        chords.append((waves.sum(axis=0) / np.arange(1, 4)[:, None]).sum(axis=0) * np.exp(-3 * times))
    return _at_level(np.concatenate(chords)[: frames * TICK], 0.04)


def _at_level(sound: Sound, level: float) -> Sound:
    return sound * (level / max(float(sound.std()), 1e-6))
