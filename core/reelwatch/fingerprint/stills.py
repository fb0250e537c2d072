"""Stills: exact frames of a reference, in colour and sharp enough to read, kept as JPEG."""

from math import inf
from typing import NamedTuple

import cv2
import numpy as np

from reelwatch.video.picture import Gray
from reelwatch.video.sharp import Sharp, to_jpeg

SHORT_SECONDS = 300.0
"""A reference up to this long is looked at closely all through. A longer one has fewer and smaller stills."""
SHORT_INTERVAL, LONG_INTERVAL = 0.5, 2.0

_SHORT_PIXELS, _LONG_PIXELS = 480 * 270, 384 * 216
_QUALITIES = 72, 55, 40, 28, 15
_MOST_BYTES = 32_000
_BYTES_PER_SECOND, _SAVINGS = 3_300, 100_000
"""What the stills of a long reference may take, and how much of that quiet passages may save up for busy ones."""
_UNKNOWN_LENGTH_SECONDS = 30.0
"""A file that does not say how long it is counts as short for this long."""
_UNCHANGED = 7
"""Grey levels by which no patch of a frame may differ from the last still, if that is to stand for it."""
_FLAT = 3.0


class Still(NamedTuple):
    time: float
    jpeg: bytes
    """The same object as the still before has, if the picture has not changed."""


class StillChooser:
    """Takes stills at even steps from the end of the last blank passage.

    Versions of one advert then have theirs at the very same frames, whatever leader each begins with.
    """

    def __init__(self, length: float | None) -> None:
        self._short_until = _UNKNOWN_LENGTH_SECONDS if length is None else SHORT_SECONDS * (length <= SHORT_SECONDS)
        self._due: float | None = None
        self._taken, self._allowance = -inf, float(_MOST_BYTES)
        self._last: tuple[Gray, bytes] | None = None

    @property
    def dense(self) -> bool:
        """Whether it must be shown every frame."""
        return self._short_until > 0

    def wants(self, time: float, rough: Gray) -> bool:
        """Give it each frame in turn, as a few thousand pixels."""
        if rough.std() < _FLAT:
            self._due = None
            return False
        if self._due is None:
            self._due = time
        if time < self._due - 0.002:
            return False
        interval = SHORT_INTERVAL if time < self._short_until else LONG_INTERVAL
        self._due += interval * ((time + 0.002 - self._due) // interval + 1)
        return time - self._taken >= interval / 2

    def take(self, frame: Sharp) -> Still | None:
        """None if the picture has changed and the allowance is spent."""
        short, elapsed = frame.time < self._short_until, min(frame.time - self._taken, 60.0)
        self._allowance = min(self._allowance + _BYTES_PER_SECOND * (elapsed if self._last else 0), _SAVINGS)
        self._taken = frame.time
        image = frame.bgr(frame.size_for(_SHORT_PIXELS if short else _LONG_PIXELS))
        if self._last and self._last[0].shape == image.shape and _unchanged(self._last[0], image):
            return Still(frame.time, self._last[1])
        if not short and self._allowance <= 0:
            return None
        most = _MOST_BYTES if short else min(LONG_INTERVAL * _BYTES_PER_SECOND + self._allowance / 8, _MOST_BYTES)
        for quality in _QUALITIES if short else _QUALITIES[:-1]:
            if len(jpeg := to_jpeg(image, quality)) <= most:
                break
        self._allowance -= len(jpeg)
        self._last = image, jpeg
        return Still(frame.time, jpeg)


def _unchanged(before: Gray, image: Gray) -> bool:
    return bool(np.max(cv2.blur(cv2.absdiff(before, image), (7, 7))) <= _UNCHANGED)
