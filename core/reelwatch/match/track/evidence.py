"""Evidence: a few shots are kept while a match lasts, and drawn as one small picture when it ends."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import TypedDict

import cv2
import numpy as np

from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import JPEG_URI
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import CORNERS, Floats, Gray, Picture, box_transform, project

MAX_SHOTS = 5
MAX_JPEG_BYTES = 7_600
"""About 10 kB as a data URI."""

_MIN_CONTRAST = 6.0
"""Grey levels. The black of a fade shows a person nothing."""
_WIDTH, _MAX_HEIGHT, _CAPTION, _GUTTER = 156, 120, 16, 4
_PAPER, _INK, _OUTLINE = (64, 64, 64), (215, 215, 215), (40, 150, 220)


class Shot(TypedDict):
    """One moment of a match. It holds its own frames, as both videos may be gone by the end, and is plain JSON."""

    stream_time: float
    reference_time: float
    seen: str
    known: str
    """The stream's frame and the strip's, as JPEG in base64."""
    region: list[list[float]]
    crop: list[list[float]]
    """The corners of the reference in the stream's picture, and of the stream's picture in the reference's."""


def with_shots(shots: list[Shot], strip: Strip, stretch: Stretch, pictures: Iterable[Picture]) -> list[Shot]:
    """The shots so far and some of the pictures that the stretch has added, spread over the match."""
    start = max(stretch.start - 0.01, shots[-1]["stream_time"] + 0.05 if shots else 0.0)
    fresh = [picture for picture in pictures if start <= picture.time <= stretch.end + 0.01]
    fresh.sort(key=lambda picture: picture.time)
    fresh = [picture for picture in fresh if picture.luma[::4, ::4].std() >= _MIN_CONTRAST] or ([] if shots else fresh)
    chosen = sorted({0, len(fresh) // 2, len(fresh) - 1}) if fresh else []
    return thinned([*shots, *(_shoot(strip, stretch, fresh[number]) for number in chosen)])


def thinned(shots: list[Shot]) -> list[Shot]:
    """The first, the last, and between them those whose loss would leave the widest holes."""
    while len(shots) > MAX_SHOTS:
        times = np.array([shot["stream_time"] for shot in shots])
        spare = int((times[2:] - times[:-2]).argmin()) + 1
        shots = shots[:spare] + shots[spare + 1 :]
    return shots


def _shoot(strip: Strip, stretch: Stretch, picture: Picture) -> Shot:
    position = min(max(round(stretch.line.at(picture.time)), 0), strip.length - 1)
    learned, on_air = strip.entry.reference.learned, project(box_transform(stretch.box), CORNERS)
    return Shot(
        stream_time=round(float(picture.time), 2),
        reference_time=round(position / RATE + (learned.origin if learned else 0.0), 2),
        seen=b64encode(_jpeg(_fitted(picture.luma, picture.aspect), 70)).decode(),
        known=b64encode(_jpeg(strip.at(position), 85)).decode(),
        region=project(stretch.transform, CORNERS).round(3).tolist(),
        crop=project(np.linalg.inv(stretch.transform), on_air).round(3).tolist(),
    )


def draw(shots: list[Shot], reference_aspect: float) -> str | None:
    """A JPEG data URI: the start, the middle and the end from left to right, the stream above the reference."""
    if not shots:
        return None
    if len(shots) > 3:
        halfway = (shots[0]["stream_time"] + shots[-1]["stream_time"]) / 2
        shots = [shots[0], min(shots[1:-1], key=lambda shot: abs(shot["stream_time"] - halfway)), shots[-1]]
    columns: list[Gray] = []
    for shot in shots:
        seen, known = _decoded(shot["seen"]), _fitted(_decoded(shot["known"]), reference_aspect)
        above = _panel(seen, np.array(shot["region"]), "" if columns else "stream ", shot["stream_time"])
        below = _panel(known, np.array(shot["crop"]), "" if columns else "reference ", shot["reference_time"])
        columns.append(np.vstack([above, below]))
    # A stream can change its shape in mid-match.
    sheet = np.full((max(map(len, columns)), len(columns) * (_WIDTH + _GUTTER), 3), _PAPER, np.uint8)
    for column, place in zip(columns, np.hsplit(sheet, len(columns)), strict=True):
        place[: len(column)] = column
    for quality in (70, 55, 45, 38, 32, 27, 23, 19, 15, 10, 5):
        if len(data := _jpeg(sheet, quality)) <= MAX_JPEG_BYTES:
            break
    return JPEG_URI + b64encode(data).decode()


def _panel(luma: Gray, corners: Floats, name: str, seconds: float) -> Gray:
    height, width = luma.shape
    inside = np.zeros_like(luma)
    cv2.fillPoly(inside, [(corners.clip(-50, 50) * (width, height)).round().astype(np.int32)], (1,))
    core = cv2.erode(inside, np.ones((5, 5), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    panel = np.full((_CAPTION + height + _GUTTER, _WIDTH + _GUTTER, 3), _PAPER, np.uint8)
    left = (_WIDTH + _GUTTER - width) // 2
    frame = panel[_CAPTION : _CAPTION + height, left : left + width]
    frame[:] = luma[..., None]
    frame[inside > core] = _OUTLINE
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    cv2.putText(panel, f"{name}{hours}:{tenths / 10:04.1f}", (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, _INK, 1)
    return panel


def _fitted(luma: Gray, aspect: float) -> Gray:
    width = min(_WIDTH, _MAX_HEIGHT * aspect)
    size = max(round(width), 1), max(round(width / aspect), 1)
    method = cv2.INTER_AREA if size[0] < luma.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(luma, size, interpolation=method), np.uint8)


def _jpeg(image: Gray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()


def _decoded(text: str) -> Gray:
    return np.asarray(cv2.imdecode(np.frombuffer(b64decode(text), np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)
