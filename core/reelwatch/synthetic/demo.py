"""A small broadcast: three adverts, and two channels that air them among other footage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from reelwatch.synthetic.encoding import write_video
from reelwatch.synthetic.painting import Image
from reelwatch.synthetic.scenes import scene

SIZE = (480, 270)
STREAM_SECONDS = 40.0


@dataclass(frozen=True, slots=True)
class Airing:
    """Where a stream really shows a reference, in seconds from the first frame of each."""

    stream: str
    reference: str
    stream_start: float
    stream_end: float
    reference_start: float
    reference_end: float
    edit: str


@dataclass(frozen=True, slots=True)
class Demo:
    references: list[Path]
    """Video files. Each one's stem is the reference's id."""
    streams: list[Path]
    """HLS playlists. Each one's stem is the stream's name."""
    airings: list[Airing]


def _mirror_with_borders(frame: Image) -> Image:
    width, height = SIZE
    side, top = width // 10, height // 10
    picture = cv2.resize(cv2.flip(frame, 1), (width - 2 * side, height - 2 * top))
    return cv2.copyMakeBorder(picture, top, top, side, side, cv2.BORDER_CONSTANT, value=(0, 0, 0))


def _crop_with_overlay(frame: Image) -> Image:
    width, height = SIZE
    side, top = width // 25, height // 25
    picture = cv2.resize(frame[top:-top, side:-side], SIZE)
    cv2.rectangle(picture, (20, height - 48), (width * 2 // 3, height - 18), (110, 45, 20), -1)
    cv2.putText(picture, "UP NEXT: THE WEATHER", (30, height - 27), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
    cv2.circle(picture, (width - 34, 32), 16, (40, 40, 220), -1, cv2.LINE_AA)
    return picture


_EDITS: dict[str, Callable[[Image], Image]] = {
    "plain": lambda frame: frame,
    "mirrored, with borders": _mirror_with_borders,
    "cropped, with an overlay": _crop_with_overlay,
}
# Seeds are large so that footage which a test makes from a small one is unrelated to the demo's.
_REFERENCES = {"balloon-advert": (9001, 10.0), "kite-trailer": (9002, 12.0), "valley-promo": (9003, 8.0)}
_STREAMS = {"channel-one": 9101, "channel-two": 9102}
_AIRINGS = [
    Airing("channel-one", "balloon-advert", 5.0, 15.0, 0.0, 10.0, "plain"),
    Airing("channel-one", "kite-trailer", 22.6, 34.6, 0.0, 12.0, "mirrored, with borders"),
    Airing("channel-two", "valley-promo", 7.4, 15.4, 0.0, 8.0, "cropped, with an overlay"),
    Airing("channel-two", "kite-trailer", 25.0, 33.0, 3.0, 11.0, "plain"),
]


def write_demo(folder: Path) -> Demo:
    """Writes the references and streams under `folder`, and says what airs where."""
    references = [
        write_video(folder / "references" / f"{name}.mp4", scene(seed, seconds, SIZE))
        for name, (seed, seconds) in _REFERENCES.items()
    ]
    streams = [write_video(folder / "streams" / name / f"{name}.m3u8", _broadcast(name)) for name in _STREAMS]
    return Demo(references, streams, list(_AIRINGS))


def _broadcast(stream: str) -> Iterator[Image]:
    time = 0.0
    for airing in _AIRINGS:
        if airing.stream == stream:
            yield from scene(_STREAMS[stream], airing.stream_start - time, SIZE, start=time)
            seed, _ = _REFERENCES[airing.reference]
            copy = scene(seed, airing.stream_end - airing.stream_start, SIZE, start=airing.reference_start)
            yield from map(_EDITS[airing.edit], copy)
            time = airing.stream_end
    yield from scene(_STREAMS[stream], STREAM_SECONDS - time, SIZE, start=time)
