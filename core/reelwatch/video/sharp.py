"""Frames in colour, at a size at which a caption can be read."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from reelwatch.video.picture import Gray

MIN_PIXELS = 100_000
"""Frames are halved for as long as this many pixels remain."""

_CHROMA_GAIN, _LUMA_GAIN, _BLACK = 255 / 224, 255 / 219, 16


@dataclass(frozen=True, slots=True)
class Sharp:
    """An upright frame, with the levels of a JPEG file unless `narrow`."""

    luma: Gray
    chroma: Gray
    """Cr and Cb as two channels, at any size."""
    aspect: float
    time: float
    narrow: bool = False
    """Black is 16 and white 235, as in most video."""

    @property
    def bytes(self) -> int:
        return self.luma.nbytes + self.chroma.nbytes

    def bgr(self, size: tuple[int, int]) -> Gray:
        image = merged(resized(self.luma, size), resized(self.chroma, size))
        if self.narrow:
            offset = 128 * (1 - _CHROMA_GAIN)
            widen = [
                [_LUMA_GAIN, 0, 0, -_BLACK * _LUMA_GAIN],
                [0, _CHROMA_GAIN, 0, offset],
                [0, 0, _CHROMA_GAIN, offset],
            ]
            image = cast(Gray, cv2.transform(image, np.array(widen)))
        return cast(Gray, cv2.cvtColor(image, cv2.COLOR_YCrCb2BGR))

    def size_for(self, pixels: int) -> tuple[int, int]:
        """The frame's displayed shape with about this area, or with its own if that is less."""
        pixels = min(pixels, self.luma.size)
        return max(2 * round((pixels * self.aspect) ** 0.5 / 2), 8), max(
            2 * round((pixels / self.aspect) ** 0.5 / 2), 8
        )


def from_bgr(image: Gray, aspect: float, time: float = 0.0) -> Sharp:
    luma, *chroma = cast(list[Gray], cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)))
    half = -(-image.shape[1] // 2), -(-image.shape[0] // 2)
    return Sharp(luma, resized(cast(Gray, cv2.merge(chroma)), half), aspect, time)


def merged(luma: Gray, chroma: Gray) -> Gray:
    return cast(Gray, cv2.merge([luma, *cv2.split(chroma)]))


def resized(image: Gray, size: tuple[int, int]) -> Gray:
    method = cv2.INTER_AREA if size[0] <= image.shape[1] and size[1] <= image.shape[0] else cv2.INTER_LINEAR
    return cast(Gray, cv2.resize(image, size, interpolation=method))


def to_jpeg(image: Gray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()


def from_jpeg(data: bytes, flags: int = cv2.IMREAD_COLOR) -> Gray | None:
    """None if it is damaged."""
    return cast(Gray | None, cv2.imdecode(np.frombuffer(data, np.uint8), flags)) if data else None
