"""The strip: a reference as tiny frames, kept in H.264 chunks that each decode on their own."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np

from reelwatch.video.decode import RATE
from reelwatch.video.picture import Gray

TILE = 6
"""Frames are compared in squares of this many pixels a side."""
CHUNK = 4 * RATE
"""Frames in a chunk."""

_TILES = 92
_QUALITY, _MAX_KBITS = "22", 12
"""The cap binds only on fast motion, which hides the noise. A quiet picture keeps its small changes."""
_START_CODE, _SEI = b"\0\0\1", 6


def strip_size(aspect: float) -> tuple[int, int]:
    """Width and height of a reference's strip: whole tiles, and about the same area whatever the aspect."""
    across = min(max(round((_TILES * aspect) ** 0.5), 4), 23)
    return TILE * across, TILE * round(_TILES / across)


def encode_chunk(frames: Sequence[Gray]) -> bytes:
    height, width = frames[0].shape
    encoder: Any = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = width, height, "gray", 1
    encoder.time_base, encoder.framerate = Fraction(1, RATE), Fraction(RATE)
    settings = f"rc-lookahead=20:vbv-maxrate={_MAX_KBITS}:vbv-bufsize={_MAX_KBITS}:subme=5:trellis=1"
    settings += ":cpu-independent=1"  # or its AVX-512 code gives other bytes from run to run
    encoder.options = {"preset": "veryfast", "tune": "psnr", "crf": _QUALITY, "x264-params": settings}
    packets: list[bytes] = []
    for number, image in enumerate(frames):
        frame = av.VideoFrame.from_numpy_buffer(image, format="gray")
        frame.pts = number
        packets += map(bytes, encoder.encode(frame))
    packets += map(bytes, encoder.encode(None))
    # x264 opens with a 600-byte note of its settings.
    units = packets[0].split(_START_CODE)
    packets[0] = _START_CODE.join(units[:1] + [unit for unit in units[1:] if unit[0] & 31 != _SEI])
    return b"".join(packets)


def decode_chunk(chunk: bytes) -> Gray:
    """A chunk's frames as one array of (frame, row, column)."""
    decoder: Any = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    packets = [*decoder.parse(chunk), *decoder.parse(None), None]
    frames = [frame for packet in packets for frame in decoder.decode(packet)]
    height, width = frames[0].height, frames[0].width
    return np.stack([np.frombuffer(frame.planes[0], np.uint8).reshape(height, -1)[:, :width] for frame in frames])
