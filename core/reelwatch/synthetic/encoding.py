"""Writes frames as H.264 video."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Literal

import av
import cv2

from reelwatch.synthetic.painting import Image


def write_video(
    path: Path | str,
    frames: Iterable[Image],
    fps: float = 25,
    gop_seconds: float = 2,
    *,
    crf: int = 23,
    b_frames: int = 2,
    segment_type: Literal["mpegts", "fmp4"] = "mpegts",
) -> Path:
    """Encodes BGR frames of even width and height, with an I-frame exactly every `gop_seconds`, and returns the path.

    The suffix chooses the container. `.m3u8` gives an HLS playlist with one segment beside it for each I-frame.
    `crf` runs from 0 (lossless) to 51 (worst).
    """
    path = Path(path).absolute()
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise ValueError("there are no frames to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    gop = max(round(gop_seconds * fps), 1)
    options = _hls_options(path, gop / fps, segment_type) if path.suffix == ".m3u8" else {}
    with av.open(str(path), "w", container_options=options) as output:
        video = output.add_stream("libx264", rate=Fraction(fps).limit_denominator(1001))
        video.height, video.width = first.shape[:2]
        video.codec_context.thread_count = 1  # the bytes are then the same whatever the number of cores
        video.codec_context.options = {
            "preset": "ultrafast",
            "crf": str(crf),
            "x264-params": f"keyint={gop}:scenecut=0:bframes={b_frames}",
        }
        for index, image in enumerate(chain([first], frames)):
            planes: Image = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = index
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path


def _hls_options(path: Path, seconds: float, segment_type: str) -> dict[str, str]:
    pattern = str(path.with_suffix("")).replace("%", "%%")
    return {
        "hls_time": f"{seconds:.6f}",
        "hls_playlist_type": "vod",
        "hls_segment_type": segment_type,
        "hls_segment_filename": f"{pattern}-%05d.{'ts' if segment_type == 'mpegts' else 'm4s'}",
        "hls_fmp4_init_filename": f"{path.stem}-init.mp4",
    }
