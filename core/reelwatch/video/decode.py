"""Packets become pictures. Frames that nobody asked for are decoded only where others depend on them."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Discard
from numpy.typing import NDArray

from reelwatch.model.errors import VideoError
from reelwatch.video import sharp
from reelwatch.video.packets import Group, VideoPacket, picture_track, timed_groups
from reelwatch.video.picture import MIN_PIXELS, Gray, Picture, shrink
from reelwatch.video.sharp import Sharp

RATE = 10
"""Pictures a second wherever video is sampled densely."""
MAX_PIXELS = 8192 * 4352
SEGMENT_FORMATS = "mpegts,mov,mp4,matroska,webm,nut,flv,avi,gif"
"""None of these can name another file or address."""

_PLAYLISTS = {"hls", "dash", "concat", "imf"}
_FULL_RANGE = 2
_EARLY = 0.02
"""A frame that comes this many seconds after a sampling time is still the one taken."""

Tap = Callable[[av.VideoFrame, float], None]


class Video:
    """The picture track of an open container."""

    def __init__(self, container: InputContainer, threads: int, source: Path | bytes, deblock: bool) -> None:
        if container.format.name in _PLAYLISTS:
            raise VideoError("is a playlist, not a video")
        self._source, self._container, self._track = source, container, picture_track(container)
        self._decoder = self._track.codec_context
        _check_size(self._decoder.width, self._decoder.height)
        self._decoder.options = {"skip_loop_filter": "default" if deblock else "all", "max_pixels": str(MAX_PIXELS)}
        self._decoder.thread_count, self._decoder.thread_type = threads, "AUTO"
        self._decoder.open()  # now, for AV1's decoder keeps to the `skip_frame` that it was opened with
        self._rotation = 0
        self.tick = float(self._track.time_base or 1)
        """Seconds per timestamp unit."""
        self.length = (container.duration or 0) / av.time_base
        """The duration that the container claims; good for a progress bar only."""

    def origin(self) -> float:
        """The timestamp of the first frame, in seconds."""
        with open_container(self._source) as container:
            return next((-group.shift * self.tick for group in timed_groups(container, picture_track(container))), 0.0)

    def groups(self) -> Iterator[Group]:
        return timed_groups(self._container, self._track)

    def frames(self, packets: Iterable[tuple[VideoPacket, bool]]) -> Iterator[av.VideoFrame]:
        """Decode a run of (packet, whether its frame is wanted). A damaged packet costs only its own frames."""
        for packet, wanted in packets:
            self._decoder.skip_frame = "DEFAULT" if wanted else "NONREF"
            yield from self._decode(packet)
        yield from self._decode(None)
        self._decoder.flush_buffers()

    def _decode(self, packet: "VideoPacket | None") -> list[av.VideoFrame]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            _check_size(self._decoder.coded_width, self._decoder.coded_height)
            return []
        for frame in frames:
            self._rotation = frame.rotation or self._rotation  # a bitstream may state it on I-frames only
        return frames

    def picture(self, frame: av.VideoFrame, time: float) -> Picture:
        frame = frame if _is_planar(frame) else frame.reformat(format="gray", threads=1)
        return Picture(self._plane(frame, 0, MIN_PIXELS), self._aspect(frame), time)

    def sharp(self, frame: av.VideoFrame, time: float) -> Sharp:
        narrow = frame.color_range != _FULL_RANGE and not frame.format.name.startswith("yuvj")
        if not _is_planar(frame):
            frame, narrow = frame.reformat(format="yuvj420p", threads=1), False
        chroma = cv2.merge([self._plane(frame, number, sharp.MIN_PIXELS // 4) for number in (2, 1)])
        return Sharp(self._plane(frame, 0, sharp.MIN_PIXELS), cast(Gray, chroma), self._aspect(frame), time, narrow)

    def rough(self, frame: av.VideoFrame) -> Gray:
        """A few thousand of a frame's pixels, at next to no cost."""
        if not _is_planar(frame) or frame.format.components[0].bits > 8:
            return self.picture(frame, 0.0).luma[::8, ::8]
        plane: Any = frame.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
        return rows[:: plane.height // 36 + 1, : plane.width : plane.width // 64 + 1]

    def _plane(self, frame: av.VideoFrame, number: int, least: int) -> Gray:
        """Upright, in 8 bits, and halved for as long as `least` pixels remain."""
        plane: Any = frame.planes[number]
        depth = frame.format.components[0].bits
        rows: NDArray[Any] = np.frombuffer(plane, np.uint8 if depth <= 8 else np.uint16)
        image = shrink(rows.reshape(plane.height, -1)[:, : plane.width], least)
        if depth > 8:
            image = cv2.convertScaleAbs(image, alpha=2.0 ** (8 - depth))
        return np.rot90(image, self._turns).copy()

    def _aspect(self, frame: av.VideoFrame) -> float:
        pixel = self._track.sample_aspect_ratio or self._decoder.sample_aspect_ratio or 1
        aspect = float(pixel) * frame.width / frame.height
        return 1 / aspect if self._turns % 2 else aspect

    @property
    def _turns(self) -> int:
        return round(self._rotation / 90) % 4

    def sample(
        self, rate: float = RATE, *, rough: bool = False, every: bool = False, tap: Tap | None = None
    ) -> Iterator[Picture]:
        """What is on screen at each 1/rate s, timed from the first frame. Memory does not grow with the length.

        `rough` makes do with the frames that others depend on, which is a third cheaper and a frame or two off.
        `every` decodes even those that no sample shows. `tap` is given each decoded frame, and its time.
        """
        count, early = 0, 2 * _EARLY if rough else _EARLY

        def slot(stamp: int) -> int:
            return ceil((stamp * self.tick - early) * rate)

        def choose() -> Iterator[tuple[VideoPacket, bool]]:
            # Timing a group may take its container's decoder, and ours still holds frames of the group before.
            with open_container(self._source) as container:
                for group in timed_groups(container, picture_track(container)):
                    stamps = sorted(packet.pts or 0 for packet in group.packets)
                    passed_over = {
                        stamp for stamp, after in pairwise(stamps) if slot(stamp) == slot(after) and not every
                    }
                    yield from ((packet, not rough and packet.pts not in passed_over) for packet in group.packets)

        def show(frame: av.VideoFrame, until: int) -> Iterator[Picture]:
            nonlocal count
            if count < until:
                picture = self.picture(frame, 0.0)
                yield from (replace(picture, time=number / rate) for number in range(count, until))
                count = until

        held = None
        for frame in self.frames(choose()):
            if held is not None:
                yield from show(held, slot(frame.pts or 0))
            held = frame
            if tap:
                tap(frame, (frame.pts or 0) * self.tick)
        if held is None:
            raise VideoError("has no frame that can be decoded")
        yield from show(held, max(1, slot((held.pts or 0) + held.duration)))


def _is_planar(frame: av.VideoFrame) -> bool:
    return frame.format.is_planar and frame.format.name.startswith("yuv") and not frame.format.is_big_endian


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(f"has frames of {width}x{height} pixels; the limit is {MAX_PIXELS:,} pixels")


@cache
def _video_decoders() -> str:
    codecs = []
    for name in av.codecs_available:
        with suppress(ValueError):
            codecs.append(av.Codec(name))
    return ",".join(codec.name for codec in codecs if codec.type == "video")


def open_container(source: Path | bytes, *, sound: bool = False) -> InputContainer:
    """Without `sound`, a segment's sound is not probed and its packets are passed over."""
    options = {"skip_frame": "all"}  # probing then parses the first frames without decoding them
    if isinstance(source, bytes):
        options |= {"format_whitelist": SEGMENT_FORMATS, "protocol_whitelist": "none", "fpsprobesize": "0"}
        options |= {"analyzeduration": "1", "skip_estimate_duration_from_pts": "1"}  # the packets will tell
        # FFmpeg knows LATM only by its frames, which may begin anywhere in the segment.
        whole = {"analyzeduration": str(600 * av.time_base), "probesize": str(len(source) + 32)}
        options |= whole if sound else {"codec_whitelist": _video_decoders()}
        container = av.open(io.BytesIO(source), "r", options=options, metadata_errors="replace")
        for track in () if sound else container.streams.audio:
            track.discard = Discard.all
        return container
    return av.open(f"file:{source}", "r", options=options | {"protocol_whitelist": "file"}, metadata_errors="replace")


@contextmanager
def open_video(source: Path | bytes, threads: int = 1, *, deblock: bool = False) -> Iterator[Video]:
    """Open a file, or a segment's bytes. Whatever goes wrong inside becomes a VideoError that gives the cause.

    Without `deblock` decoding is quicker, and leaves errors that only a close look would notice.
    """
    try:
        if not (len(source) if isinstance(source, bytes) else source.stat().st_size):
            raise VideoError("is empty")
        with open_container(source) as container:
            yield Video(container, threads, source, deblock)
    except av.FFmpegError as error:
        reason = error.strerror if isinstance(error, OSError) else f"is not a video that can be read ({error.strerror})"
        raise VideoError(reason) from error
    except (FileNotFoundError, NotADirectoryError) as error:
        raise VideoError(error.strerror) from error
