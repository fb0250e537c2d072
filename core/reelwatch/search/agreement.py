"""How surely an image and a strip frame show the same thing.

A stream is verified on most of a picture and on how it changes. An image has no changes, and may be a small part from
anywhere. Among thousands of places, some always share its shading or its one edge. So only fine detail is compared,
and only corners count as evidence: the fewer there are, the closer the detail has to agree.
"""

from dataclasses import dataclass
from math import atanh
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from reelwatch.video.picture import Floats, Gray

Mask = NDArray[np.bool_]

_WINDOW = 5, 5
_NOISE = 5.0
"""Grey levels squared of fine detail that coding alone may leave."""
_MIN_CORRELATION = 0.75
_MIN_EVIDENCE = 32.0
"""Higher is stricter. Unrelated pictures reach about 28."""


@dataclass(frozen=True, slots=True)
class Agreement:
    correlation: float = 0.0
    """Of the fine detail, from -1 to 1."""
    corners: float = 0.0
    """The pixels at which both pictures have detail in two directions."""
    overlap: float = 0.0
    """The share of the image that lies in the frame or of the frame that lies in the image, whichever is larger."""

    @property
    def margin(self) -> float:
        """1 where the pictures are barely verified, and more where they agree better."""
        closeness = atanh(min(max(self.correlation, 0.0), 0.985))
        support = min(self.corners**0.6 / _MIN_EVIDENCE, 1 / atanh(_MIN_CORRELATION))
        return float(closeness * support * min(self.overlap / 0.85, 1.0))


def agreement(seen: Gray, known: Gray, shared: Mask, overlap: float) -> Agreement:
    """Compare two pictures of one size on the pixels that `shared` marks."""
    if not shared.any():
        return Agreement()
    a, b = seen.astype(np.float32), known.astype(np.float32)
    a *= np.clip((b[shared].std() + 1) / (a[shared].std() + 1), 0.4, 2.5)
    x, y = _fine_detail(a), _fine_detail(b)
    contrast = np.sqrt(_local(x * x + y * y) / 2 + _NOISE)  # so that strong graphics do not outvote the rest
    x, y = (x / contrast)[shared], (y / contrast)[shared]
    corners = np.minimum(_cornerness(a, shared), _cornerness(b, shared)).sum()
    return Agreement(float(2 * x @ y / (x @ x + y @ y + 1)), float(corners), overlap)


def _fine_detail(levels: Floats) -> Floats:
    """A band that leaves out shading, and also the very finest detail, which the strip's coding does not keep."""
    return cv2.GaussianBlur(levels, (5, 5), 0.6) - cv2.GaussianBlur(levels, (7, 7), 1.2)


def _local(values: Floats) -> Floats:
    return cast(Floats, cv2.blur(values, _WINDOW))


def _cornerness(levels: Floats, shared: Mask) -> Floats:
    """From 0 to 1 a pixel, by the structure tensor's smaller eigenvalue: 0 on a flat, a ramp or a straight edge."""
    slopes = (cast(Floats, cv2.Sobel(levels, -1, dx, 1 - dx, scale=1 / 8)) for dx in (1, 0))
    x, y = ((slope - _local(slope)) * shared for slope in slopes)
    xx, yy, xy = _local(x * x), _local(y * y), _local(x * y)
    mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    least = np.maximum(mean - spread, 0)
    return cast(Floats, least / (least + 0.5 + 0.05 * (mean + spread)))
