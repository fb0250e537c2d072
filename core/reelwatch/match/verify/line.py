"""Lines through time: which moment of the reference each moment of the stream shows."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reelwatch.index.multisequence import Ints
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats

_STEP = 1.025
USUAL_SPEEDS = _STEP ** np.array([0, *(step * sign for step in range(1, 14) for sign in (1, -1))])
"""From 0.73 to 1.38, the likeliest first."""
SLOWEST, FASTEST = 0.23, 3.2
"""A quarter and three times, with room for error."""
_FORWARD = np.concatenate([0.25 * 2 ** (np.arange(-1, 19) / 12), 2 ** (np.arange(12, 41) / 24)])
ALL_SPEEDS = np.concatenate([USUAL_SPEEDS, _FORWARD, -USUAL_SPEEDS, -_FORWARD])
OTHER_SPEEDS = ALL_SPEEDS[len(USUAL_SPEEDS) :]
"""Slow motion, fast motion, and any speed in reverse."""

_FINE = 4
"""Positions tried between one strip frame and the next."""
_GUESSES = 3


@dataclass(frozen=True, slots=True)
class Line:
    time: float
    """A moment of the stream."""
    position: float
    """The strip frame shown then."""
    speed: float

    def at(self, time: float) -> float:
        return self.position + (time - self.time) * self.speed * RATE

    def when(self, position: float) -> float:
        return self.time + (position - self.position) / (self.speed * RATE)

    def between(self, start: float, end: float) -> tuple[float, float]:
        """The lowest and the highest position between two times."""
        return min(self.at(start), self.at(end)), max(self.at(start), self.at(end))

    @property
    def usual(self) -> bool:
        return bool(USUAL_SPEEDS.min() <= self.speed <= USUAL_SPEEDS.max())

    @property
    def at_limit(self) -> bool:
        """Whether its speed is at an end of the usual ones, and so may really lie beyond."""
        return self.usual and not USUAL_SPEEDS.min() * _STEP < self.speed < USUAL_SPEEDS.max() / _STEP

    @property
    def speeds_near(self) -> Floats:
        """What its speed may really be."""
        near = USUAL_SPEEDS * (1 if self.usual else self.speed)
        return np.asarray(near[(np.abs(near) >= SLOWEST) & (np.abs(near) <= FASTEST)])

    def allows(self, speed: float) -> bool:
        return bool(self.speeds_near.min() <= speed <= self.speeds_near.max())

    def moved(self, seconds: float) -> "Line":
        """The same line through a reference that shows everything so much later."""
        return Line(self.time, self.position + seconds * RATE, self.speed)


def best_lines(
    seen: Floats, times: Floats, anchor: float, known: Floats, first: int, speeds: Floats, other_speeds: float
) -> list[tuple[float, Line]]:
    """Lines through the stream time `anchor` along which pictures or changes agree, each after its merit.

    Both sides are unit rows; `known` begins at strip frame `first`.
    """
    alike = _between_frames(seen @ known.T, np.einsum("ij,ij->i", known[:-1], known[1:]))
    peaks = alike.max(axis=1)
    level = float(peaks[np.abs(times - anchor) < 0.55].max(initial=0.0))
    in_scene = np.flatnonzero(peaks > 0.6 * level)
    alike, offsets = alike[in_scene], (times[in_scene] - anchor) * RATE * _FINE
    guesses: set[tuple[int, int]] = set()
    for table in (np.maximum(alike - 0.4 * level, 0), alike - alike.sum(axis=0) / max(len(alike), 1)):
        totals = _sums(np.ascontiguousarray(table, np.float32), offsets, speeds)
        for rows in (totals[:1], totals):
            values = rows.max(axis=0)
            for _ in range(_GUESSES):
                place = int(values.argmax())
                guesses.add((int(rows[:, place].argmax()), place))
                values[max(place - 3 * _FINE, 0) : place + 3 * _FINE] = -np.inf

    def merit(row: int, place: int) -> float:
        value = _merit(seen, in_scene, known, (place + offsets * speeds[row]) / _FINE, 0.5 * level)
        return value if speeds[row] == 1 else value * other_speeds

    return [
        (merit(row, place), Line(anchor, first + place / _FINE, float(speeds[row]))) for row, place in sorted(guesses)
    ]


@njit(cache=True, nogil=True, fastmath=True)
def _merit(seen: Floats, rows: Ints, known: Floats, positions: Floats, least: float) -> float:
    """Grows with how many pictures fit along a line, how well, and how alike their changes are."""
    width = seen.shape[1]
    ours, theirs, blend = np.zeros(width, np.float32), np.zeros(width, np.float32), np.empty(width, np.float32)
    count, aa, bb, ab, cosines = 0, 0.0, 0.0, 0.0, 0.0
    for row, position in zip(rows, positions):  # noqa: B905
        if not -1 <= position <= len(known):
            continue
        position = min(max(position, 0.0), len(known) - 1.0)
        picture, before, after = seen[row], known[int(position)], known[min(int(position) + 1, len(known) - 1)]
        share, a, b, both = np.float32(position % 1), np.float32(0), np.float32(0), np.float32(0)
        for pixel in range(width):
            blend[pixel] = before[pixel] + share * (after[pixel] - before[pixel])
            value = blend[pixel]
            a, b, both = a + picture[pixel] * picture[pixel], b + value * value, both + picture[pixel] * value
        if both > least * np.sqrt(b):
            for pixel in range(width):
                ours[pixel] += picture[pixel]
                theirs[pixel] += blend[pixel]
            aa, bb, ab = aa + np.float64(a), bb + np.float64(b), ab + np.float64(both)
            count, cosines = count + 1, cosines + float(both) / float(b) ** 0.25
    if not count:
        return 0.0
    for pixel in range(width):
        x, y = np.float64(ours[pixel]), np.float64(theirs[pixel])
        aa, bb, ab = aa - x * x / count, bb - y * y / count, ab - x * y / count
    return (cosines / count) ** 2 * count**0.5 * (0.7 + 2 * ab / (aa + bb + 0.003 * count))  # type: ignore[no-any-return]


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
