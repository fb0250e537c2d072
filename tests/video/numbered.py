"""Clips whose frames show their own number, so that a test can tell which ones were decoded."""

from fractions import Fraction

import av
import cv2
import numpy as np

BITS = 10
WIDTH, HEIGHT = 16 * BITS, 64


def write(path, times, codec="libx264", *, fps=25, gop=50, pix_fmt="yuv420p", b_frames=0, params="", prepare=None):
    """Frame n is shown at `times[n]` / fps. Its top half is n in binary; its bottom half is black left, white right."""
    options = {
        "libx264": {
            "preset": "veryfast",
            "x264-params": f"keyint={gop}:scenecut=0:b-adapt=0:bframes={b_frames}{params}",
        },
        "libx265": {
            "preset": "ultrafast",
            "x265-params": f"keyint={gop}:min-keyint={gop}:scenecut=0:bframes={b_frames}:log-level=none{params}",
        },
        "libsvtav1": {"preset": "12"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    }.get(codec, {"bf": str(b_frames), "qmax": "4"})
    with av.open(str(path), "w") as output:
        video = output.add_stream(codec, Fraction(fps), options, width=WIDTH, height=HEIGHT, pix_fmt=pix_fmt)
        video.codec_context.gop_size = gop
        if prepare:
            prepare(video)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(numbered(number), "gray")
            frame.pts, frame.time_base = time, 1 / Fraction(fps)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path


def numbered(number):
    cells = np.array([number >> np.arange(BITS) & 1, np.arange(BITS) >= BITS // 2], np.uint8)
    return np.kron(255 * cells, np.ones((HEIGHT // 2, 16), np.uint8))


def number(luma):
    top, bottom = cv2.resize(luma, (BITS, 2), interpolation=cv2.INTER_AREA) > 128
    assert bottom.tolist() == [False] * (BITS // 2) + [True] * (BITS // 2), "not an upright numbered frame"
    return int(top @ (1 << np.arange(BITS)))
