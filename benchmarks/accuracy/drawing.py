"""Placing, cutting and painting frames."""

import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH
from reelwatch.synthetic.painting import Image

Spot = tuple[float, float]
"""Where a thing lies in the room that it has, from (0, 0) at the top left to (1, 1)."""
FONT, WHITE = cv2.FONT_HERSHEY_DUPLEX, (255, 255, 255)


def resize(frame: Image, width: float, height: float) -> Image:
    method = cv2.INTER_AREA if width < frame.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(frame, (round(width), round(height)), interpolation=method)


def fit(frame: Image, scale: float = 1.0, over: Image | None = None, at: Spot = (0.5, 0.5)) -> Image:
    """Place the frame on the canvas with its aspect kept, over black unless `over` is given."""
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8) if over is None else over.copy()
    factor = scale * min(WIDTH / frame.shape[1], HEIGHT / frame.shape[0])
    picture = resize(frame, frame.shape[1] * factor, frame.shape[0] * factor)
    height, width = picture.shape[:2]
    left, top = round((WIDTH - width) * at[0]), round((HEIGHT - height) * at[1])
    canvas[top : top + height, left : left + width] = picture
    return canvas


def cut(frame: Image, keep_x: float, keep_y: float, at: Spot = (0.5, 0.5)) -> Image:
    height, width = round(frame.shape[0] * keep_y), round(frame.shape[1] * keep_x)
    left, top = round((frame.shape[1] - width) * at[0]), round((frame.shape[0] - height) * at[1])
    return frame[top : top + height, left : left + width]


def grade(frame: Image, gamma: float, gain: float = 1.0, lift: float = 0.0) -> Image:
    curve = (np.arange(256) / 255) ** gamma * 255 * gain + lift
    return cv2.LUT(frame, curve.clip(0, 255).astype(np.uint8))


def brand(frame: Image) -> Image:
    """One station's logo and lower third: the same on every clip that carries them."""
    frame = frame.copy()
    height, width = frame.shape[:2]
    unit = min(width / WIDTH, height / HEIGHT)
    x, y = round(width - 55 * unit), round(45 * unit)
    cv2.circle(frame, (x, y), round(32 * unit), (30, 30, 200), -1)
    cv2.putText(frame, "TV9", (round(x - 26 * unit), round(y + 9 * unit)), FONT, 0.8 * unit, WHITE, 2)
    cv2.rectangle(frame, (0, round(height * 0.8)), (width, round(height * 0.94)), (120, 40, 10), -1)
    headline = "EVENING REPORT: MARKETS CLOSE HIGHER"
    cv2.putText(frame, headline, (round(14 * unit), round(height * 0.9)), FONT, 0.85 * unit, WHITE, 2)
    return frame


def leader(width: int, height: int, seconds: int) -> list[Image]:
    """Colour bars, then black."""
    colours = [(b, g, r) for g in (191, 0) for r in (191, 0) for b in (191, 0)]
    bars = cv2.resize(np.array([colours], np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    half = seconds * FPS // 2
    return [bars] * half + [np.zeros_like(bars)] * (seconds * FPS - half)
