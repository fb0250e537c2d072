"""Writes references and streams, and keeps their clock."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH
from benchmarks.accuracy.sound import RATE, TICK, Sound
from reelwatch.synthetic.painting import Image


class Recorder:
    """H.264. With a `lag` there is AAC too, which runs so many seconds behind the picture."""

    def __init__(
        self, path: Path, size: tuple[int, int], x264: dict[str, str], muxer: dict[str, str], lag: float | None
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(path), "w", container_options=muxer)
        self._video = self._container.add_stream("libx264", FPS, x264)
        self._video.width, self._video.height = size
        self._video.thread_count = 1  # the bytes are then the same whatever the number of cores
        self._audio = None
        if lag is not None:
            self._audio = self._container.add_stream("aac", RATE, {"aac_coder": "fast"}, layout="mono", bit_rate=48_000)
        self._waiting = np.zeros(round((lag or 0) * RATE), np.float32)
        self.count = 0

    @classmethod
    def reference(cls, out: Path, name: str, size: tuple[int, int] = (WIDTH, HEIGHT), *, sound: bool = False) -> Self:
        x264 = {"preset": "ultrafast", "crf": "20", "g": str(2 * FPS)}
        return cls(out / "references" / f"{name}.mp4", size, x264, {}, 0.0 if sound else None)

    @classmethod
    def stream(cls, out: Path, name: str, gop: int = 2, lag: float | None = None) -> Self:
        """HLS with an I-frame and a segment every `gop` seconds."""
        folder = out / "streams" / name
        x264 = {"preset": "veryfast", "crf": "26", "g": str(gop * FPS), "sc_threshold": "0"}
        segments = f"{str(folder).replace('%', '%%')}/%05d.ts"
        muxer = {"hls_time": str(gop), "hls_list_size": "0", "hls_segment_filename": segments}
        return cls(folder / f"{name}.m3u8", (WIDTH, HEIGHT), x264, muxer, lag)

    @property
    def now(self) -> float:
        return self.count / FPS

    def write(self, pictures: Iterable[Image], sound: Sound | None = None) -> None:
        if sound is not None:
            self._waiting = np.concatenate([self._waiting, sound.clip(-1, 1)], dtype=np.float32)
        for picture in pictures:
            planes: Image = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = self.count
            self._container.mux(self._video.encode(frame))
            if self._audio:
                samples = av.AudioFrame.from_ndarray(self._waiting[None, :TICK], format="fltp", layout="mono")
                samples.pts, samples.sample_rate, self._waiting = self.count * TICK, RATE, self._waiting[TICK:]
                self._container.mux(self._audio.encode(samples))
            self.count += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._video.encode())
            if self._audio:
                self._container.mux(self._audio.encode())
