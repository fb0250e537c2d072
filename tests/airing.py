"""Building broadcasts out of generated footage, and watching them."""

import cv2
import numpy as np

from reelwatch import Catalog, Monitor
from reelwatch.synthetic import scene, write_video

SIZE = WIDTH, HEIGHT = 384, 216
FPS = 25


def footage(seed, seconds, size=SIZE, **options):
    return list(scene(seed, seconds, size, **options))


def cut(frames, start, end):
    return frames[round(start * FPS) : round(end * FPS)]


def hold(frame, seconds):
    return [frame] * round(seconds * FPS)


def black(seconds):
    return hold(np.zeros((HEIGHT, WIDTH, 3), np.uint8), seconds)


def bars(seconds):
    top = [(191, 191, 191), (0, 191, 191), (191, 191, 0), (0, 191, 0), (191, 0, 191), (0, 0, 191), (191, 0, 0)]
    rows = [top] * 8 + [top[::-1]] + [[(76, 33, 0), (255,) * 3, (106, 0, 50), *[(19,) * 3] * 4]] * 3
    return hold(cv2.resize(np.uint8(rows), SIZE, interpolation=cv2.INTER_NEAREST), seconds)


def fade_in(frames, seconds=1.0):
    return [cv2.convertScaleAbs(frame, alpha=min(number / (seconds * FPS), 1)) for number, frame in enumerate(frames)]


def fade_out(frames, seconds=1.0):
    return fade_in(frames[::-1], seconds)[::-1]


def at_speed(frames, speed):
    return [frames[int(number * speed)] for number in range(int(len(frames) / speed))]


def place(frame, box, under=None):
    """The frame scaled into (left, top, width, height), in shares of the picture."""
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8) if under is None else under.copy()
    left, top, width, height = (round(share * side) for share, side in zip(box, SIZE * 2, strict=True))
    canvas[top : top + height, left : left + width] = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    return canvas


def crop(frame, left, top, share):
    x, y = round(left * WIDTH), round(top * HEIGHT)
    return cv2.resize(frame[y : y + round(share * HEIGHT), x : x + round(share * WIDTH)], SIZE)


def branded(frame):
    frame = frame.copy()
    cv2.rectangle(frame, (14, 10), (70, 40), (20, 160, 240), -1)
    cv2.putText(frame, "N24", (18, 34), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (0, 0, 0), 2)
    cv2.rectangle(frame, (0, 168), (WIDTH, 204), (40, 20, 120), -1)
    cv2.putText(frame, "LIVE  Storm reaches the coast", (10, 194), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (255,) * 3, 2)
    return frame


def slide(*lines):
    frame = np.full((HEIGHT, WIDTH, 3), 235, np.uint8)
    for number, line in enumerate(lines):
        cv2.putText(frame, line, (30, 70 + 45 * number), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (60, 30, 20), 2)
    return frame


class Studio:
    """A catalog, and a stream to watch against it."""

    def __init__(self, folder):
        self.folder = folder
        self.catalog = Catalog(folder / "catalog")

    def add(self, **references):
        for name, frames in references.items():
            self.catalog.add(write_video(self.folder / f"{name}.mp4", frames))

    def record(self, frames, gop=2):
        return write_video(self.folder / "air" / "channel.m3u8", frames, gop_seconds=gop, crf=27)

    def alerts(self, frames, gop=2):
        return list(Monitor(self.catalog).watch(self.record(frames, gop)))

    def matches(self, frames, gop=2):
        ended = [alert.match for alert in self.alerts(frames, gop) if alert.kind == "ended"]
        return sorted(ended, key=lambda match: (match.stream_start, match.reference))


def times(match):
    return match.stream_start, match.stream_end, match.reference_start, match.reference_end
