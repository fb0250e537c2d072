"""Which of a reference's pictures are worth indexing."""

from dataclasses import dataclass

import numpy as np

from reelwatch.fingerprint import frame
from reelwatch.fingerprint.features import Features, find_features
from reelwatch.video.borders import content_boxes, is_blank
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Box, Floats, Gray, Picture, box_transform

MAX_GAP = 4 * RATE
"""However still the picture, keyframes lie at most this many strip frames apart."""

_FRAME_GAP, _FRAME_CHANGE = 2, 0.3
"""A frame descriptor is kept when it has moved this far from the last one, at most once in so many frames."""
_FEATURE_GAP, _FEATURE_LIKENESS = RATE // 2, 0.6
"""Local features are kept when the fine detail correlates less than this with that of the last ones."""
_POINTS_PER_FRAME, _MOST_POINTS, _FEWEST_POINTS = 5.0, 70, 36
"""The allowance of points that each strip frame earns, and how many of them one keyframe takes."""


@dataclass(frozen=True, slots=True)
class Keyframe:
    box: Box
    descriptor: Floats | None
    features: Features | None


class KeyframeChooser:
    """Takes each picture of a reference in turn, with its strip frame."""

    def __init__(self) -> None:
        self._descriptor: Floats | None = None
        self._detail: Floats | None = None
        self._since_descriptor = self._since_features = MAX_GAP - 1
        self._allowance = float(2 * _MOST_POINTS)

    def consider(self, picture: Picture, small: Gray) -> Keyframe | None:
        self._since_descriptor += 1
        self._since_features += 1
        self._allowance = min(self._allowance + _POINTS_PER_FRAME, 3 * _MOST_POINTS)
        if self._since_descriptor % _FRAME_GAP or is_blank(small):
            return None
        box = content_boxes(picture.luma)[-1]
        descriptor, features = self._new_descriptor(picture, box), self._new_features(picture, box, small)
        return None if descriptor is None and features is None else Keyframe(box, descriptor, features)

    def _new_descriptor(self, picture: Picture, box: Box) -> Floats | None:
        descriptor = frame.describe(frame.thumbnail(picture.luma, box_transform(box)))
        recent = self._descriptor if self._since_descriptor < MAX_GAP else None
        if recent is not None and np.linalg.norm(descriptor - recent) < _FRAME_CHANGE:
            return None
        self._descriptor, self._since_descriptor = descriptor, 0
        return descriptor

    def _new_features(self, picture: Picture, box: Box, small: Gray) -> Features | None:
        if self._since_features < _FEATURE_GAP or self._allowance < _FEWEST_POINTS:
            return None
        levels = small.astype(np.float32)
        slopes = np.concatenate([(levels[:, 2:] - levels[:, :-2]).ravel(), (levels[2:] - levels[:-2]).ravel()])
        detail = np.clip(slopes, -12, 12)  # so that strong, fixed graphics do not hide a change behind them
        detail /= np.sqrt(detail @ detail) + 1e-6
        if self._detail is not None and self._since_features < MAX_GAP and detail @ self._detail > _FEATURE_LIKENESS:
            return None
        features = find_features(picture, box, min(int(self._allowance), _MOST_POINTS))
        self._allowance -= max(len(features), _FEWEST_POINTS)
        self._detail, self._since_features = detail, 0
        return features if len(features) else None
