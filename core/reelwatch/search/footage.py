"""Whether two references show the same footage, judged on their strips."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.model.ranges import Range
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats
from reelwatch.video.sharp import resized

_SIZE = 39, 21
_STEP = 5
"""Strip frames over which a change is measured. Two strips may be half a frame apart, which is little of this."""
_MOST_SAMPLES, _WINDOW = 48, 600
_SAME_PICTURE, _SAME_MOVING_PICTURE, _SAME_CHANGE = 0.9, 0.8, 0.75
"""The correlations that a sample needs. Higher is stricter. Half a frame costs a fast picture some of its own."""
_MOVES = 1.0
"""Grey levels, as a root mean square, by which a picture must change to be moving."""


class Moments(NamedTuple):
    """Some frames of a strip and how each changes next, as rows of unit length."""

    frames: Array
    pictures: Floats
    changes: Floats
    moving: Array


def moments_at(strip: Strip, frames: Array) -> Moments:
    now, then = (_rows(strip, (frames + step).tolist()) for step in (0, _STEP))
    pictures = _unit(now)
    change = then - now
    change -= np.einsum("ij,ij->i", change, pictures)[:, None] * pictures  # a fade is not movement
    return Moments(frames, pictures, _unit(change), change.std(axis=1) >= _MOVES)


def samples(strip: Strip, content: Range) -> Moments:
    """Evenly spread, leaving out flat frames."""
    first, end = round(content[0] * RATE), round(content[1] * RATE) - _STEP
    found = moments_at(strip, np.arange(first, max(end, first + 1), max(_STEP, -(-(end - first) // _MOST_SAMPLES))))
    return Moments(*(column[found.pictures.any(axis=1)] for column in found))


def shown_along(ours: Moments, theirs: Moments) -> Array:
    """For each of our moments, whether theirs in the same row shows it."""
    return _agree(
        (ours.pictures * theirs.pictures).sum(axis=1),
        (ours.changes * theirs.changes).sum(axis=1),
        ours.moving | theirs.moving,
    )


def shown_anywhere(ours: Moments, strip: Strip) -> Array:
    """For each of our moments, whether a strip shows it. One that moves needs its neighbour in place too."""
    steps, shown = np.diff(ours.frames), []
    for first in range(0, strip.length, _WINDOW):
        theirs = moments_at(strip, np.arange(first, min(first + _WINDOW, strip.length)))
        moving = ours.moving[:, None] | theirs.moving
        shown.append(_agree(ours.pictures @ theirs.pictures.T, ours.changes @ theirs.changes.T, moving))
    places = [np.flatnonzero(row) for row in np.hstack(shown)]
    found = np.array([len(at) > 0 for at in places], bool) & ~ours.moving
    for number, step in enumerate(steps.tolist()):
        if np.isin(places[number][:, None] + step + np.arange(-1, 2), places[number + 1]).any():
            found[number : number + 2] = True
    return np.asarray(found)


def same_pictures(ours: Moments, theirs: Moments) -> Array:
    return np.asarray((ours.pictures * theirs.pictures).sum(axis=1) >= _SAME_PICTURE)


def _agree(pictures: Floats, changes: Floats, moving: Array) -> Array:
    return np.where(moving, (pictures >= _SAME_MOVING_PICTURE) & (changes >= _SAME_CHANGE), pictures >= _SAME_PICTURE)


def _rows(strip: Strip, frames: Iterable[int]) -> Floats:
    images = [resized(strip.at(frame), _SIZE) for frame in frames]
    rows = np.array(images, np.float32).reshape(-1, _SIZE[0] * _SIZE[1])
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))
