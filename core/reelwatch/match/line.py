"""Lines through time: which moment of the reference each moment of the stream shows."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats

SPEEDS = 1.025 ** np.array([0, *(step * sign for step in range(1, 14) for sign in (1, -1))])
"""From 0.73 to 1.38, the likeliest first."""

_FINE = 4
"""Positions tried between one strip frame and the next."""


@dataclass(frozen=True, slots=True)
class Line:
    time: float
    """A moment of the stream."""
    position: float
    """The strip frame shown then."""
    speed: float

    def at(self, time: float) -> float:
        return self.position + (time - self.time) * self.speed * RATE


def best_lines(seen: Floats, times: Floats, anchor: float, known: Floats, first: int, count: int) -> list[Line]:
    """The lines along which the stream's pictures are most like the strip's, and along which their changes are.

    Both sides are unit rows; `known` begins at strip frame `first`.
    """
    steps = np.einsum("ij,ij->i", known[:-1], known[1:])
    alike = _between_frames(seen @ known.T, steps)
    peaks = alike.max(axis=1)
    level = peaks[np.abs(times - anchor) < 0.55].max(initial=0.0)
    in_scene = peaks > 0.6 * level
    if not in_scene.any():
        return []
    alike, offsets = alike[in_scene], (times[in_scene] - anchor) * RATE * _FINE
    lines: list[Line] = []
    for table in (np.maximum(alike - 0.4 * level, 0), alike - alike.mean(axis=0)):
        totals = _sums(np.ascontiguousarray(table, np.float32), offsets, SPEEDS)
        # The best line overall, and the best at normal speed, which a look at the pictures may yet prefer.
        for rows in (totals[:1], totals):
            values = rows.max(axis=0)
            for _ in range(count):
                place = int(values.argmax())
                if values[place] == -np.inf:
                    break
                lines.append(Line(anchor, first + place / _FINE, float(SPEEDS[rows[:, place].argmax()])))
                values[max(place - 4 * _FINE, 0) : place + 4 * _FINE] = -np.inf
    return list(dict.fromkeys(lines))


@njit(cache=True, nogil=True, fastmath=True)
def _between_frames(alike: Floats, steps: Floats) -> Floats:
    """Likeness to blends of neighbouring strip frames, given how like each frame is to the next."""
    rows, frames = alike.shape
    fine = np.empty((rows, (frames - 1) * _FINE + 1), np.float32)
    for row in range(rows):
        for frame in range(frames - 1):
            for part in range(_FINE):
                share = part / _FINE
                length = np.sqrt(1 - share * (1 - share) * (1 - steps[frame]))
                fine[row, frame * _FINE + part] = (
                    alike[row, frame] * (1 - share) + alike[row, frame + 1] * share
                ) / length
        fine[row, -1] = alike[row, -1]
    return fine


@njit(cache=True, nogil=True, fastmath=True)
def _sums(table: Floats, offsets: Floats, speeds: Floats) -> Floats:
    """(speeds, positions): the table summed along each line."""
    width = table.shape[1]
    totals = np.zeros((len(speeds), width), np.float32)
    for row in range(len(speeds)):
        for picture in range(len(offsets)):
            shift = round(offsets[picture] * speeds[row])
            low, high = max(0, -shift), min(width, width - shift)
            if low < high:
                into, values = totals[row, low:high], table[picture, low + shift : high + shift]
                for place in range(high - low):
                    into[place] += values[place]
    return totals
