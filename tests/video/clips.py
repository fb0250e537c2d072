"""Small clips in any codec, and what segments of them decode to."""

import io
import zlib
from fractions import Fraction

import av

from reelwatch.synthetic import scene

SIZE = (160, 96)


def encode(path, codec, *, pix_fmt="yuv420p", options=None, seconds=5, first_frame=0, prepare=None, seed=1):
    """25 frames a second with an I-frame each second. `prepare` is given the track before it is written."""
    with av.open(str(path), "w") as output:
        video = output.add_stream(codec, rate=25, options=options, width=SIZE[0], height=SIZE[1], pix_fmt=pix_fmt)
        video.codec_context.gop_size = 25
        if prepare:
            prepare(video)
        for index, image in enumerate(scene(seed, seconds, SIZE, fixed_camera=True)):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = first_frame + index, Fraction(1, 25)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path


def pictures(video):
    """(time, checksum) of each frame of a file, or of a segment's bytes."""
    with av.open(io.BytesIO(video) if isinstance(video, bytes) else str(video)) as container:
        return [
            (frame.time, zlib.crc32(frame.to_ndarray(format="rgb24").tobytes())) for frame in container.decode(video=0)
        ]
