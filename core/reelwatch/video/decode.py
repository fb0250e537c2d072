"""Packets become pictures. Frames that nobody asked for are decoded only where others depend on them."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
from av.codec.context import Flags2
from av.container import InputContainer
from numpy.typing import NDArray

from reelwatch.model.errors import VideoError
from reelwatch.video import sharp
from reelwatch.video.containers import Containers, open_stored
from reelwatch.video.faults import why_unreadable
from reelwatch.video.h26x import Bitstream, VideoPacket
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.packets import Group, Timing, is_joinable, picture_track
from reelwatch.video.picture import MIN_PIXELS, Gray, Picture, shrink
from reelwatch.video.sharp import Sharp

RATE = 10
"""Pictures a second wherever video is sampled densely."""
MAX_PIXELS = 8192 * 4352

_PLAYLISTS = {"hls", "dash", "concat", "imf"}
_FULL_RANGE = 2
_UNSHOWN = -(1 << 40)
"""The timestamp given to frames that are decoded only for the sake of later ones."""
_NARROWEST_BROADCAST = 1.2
_EARLY = 0.02
"""A frame that comes this many seconds after a sampling time is still the one taken."""

Tap = Callable[[av.VideoFrame, float], None]


class Video:
    """The pictures of a file or a segment. They can be gone through once, as `groups` or by `sample`."""

    def __init__(self, containers: Containers, source: Path | bytes, threads: int, deblock: bool, run_up: int) -> None:
        self._containers, self._source, self._threads, self._deblock = containers, source, threads, deblock
        self._timing, self._rotation = Timing(run_up), 0
        self._enter(next(containers))
        self.tick = float(self._track.time_base or 1)
        """Seconds per timestamp unit."""

    def _enter(self, container: InputContainer) -> None:
        if container.format.name in _PLAYLISTS:
            raise VideoError("is a playlist, not a video")
        self.container, self._track = container, picture_track(container)
        self._decoder, self._pixel = self._track.codec_context, self._track.sample_aspect_ratio
        _check_size(self._decoder.width, self._decoder.height)
        self._decoder.options = {
            "skip_loop_filter": "default" if self._deblock else "all",
            "max_pixels": str(MAX_PIXELS),
        }
        self._decoder.thread_count, self._decoder.thread_type = self._threads, "AUTO"
        self._decoder.open()  # now, for AV1's decoder keeps to the `skip_frame` that it was opened with

    @cached_property
    def length(self) -> float:
        """The duration that the container claims, or else that its packets add up to. Ask before `sample`."""
        if self.container.duration and not is_joinable(self.container):
            return self.container.duration / av.time_base
        return max((group.end for group in self._groups_afresh()), default=0) * self.tick

    def origin(self) -> float:
        """The timestamp of the first frame, in seconds."""
        with closing(self._groups_afresh()) as groups:
            return next((-group.shift * self.tick for group in groups), 0.0)

    def _groups_afresh(self) -> Generator[Group, None, None]:
        timing = Timing()
        with closing(open_stored(self._source)) as containers:
            for container in containers:
                yield from timing.groups(container, picture_track(container))

    def groups(self) -> Iterator[Group]:
        return self._timing.groups(self.container, self._track)

    def needs_run_up(self, group: Group) -> bool:
        """Whether even its keyframe needs the group before."""
        return bool(group.run_up) and not Bitstream(self._track).decodes_alone(group.packets[0])

    def run_up(self, group: Group) -> Iterator[tuple[VideoPacket, bool]]:
        """What `frames` needs before a group that does not decode alone."""
        if group.run_up:  # a refresh may take a frame or two longer than its period, which the decoder would withhold
            self._decoder.flags2 |= Flags2.show_all
        for packet in group.run_up:
            packet.pts = _UNSHOWN
            yield packet, False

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
        return [frame for frame in frames if frame.pts != _UNSHOWN]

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
        pixel = self._pixel or self._decoder.sample_aspect_ratio or 1
        aspect = float(pixel) * frame.width / frame.height
        # HEVC's fields come out as frames of half the height. Some encoders make up for that in the pixels' shape.
        if frame.interlaced_frame and self._decoder.name == "hevc" and aspect > 2 * _NARROWEST_BROADCAST:
            aspect /= 2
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
            for number, group in enumerate(self.groups()):
                if number == 0 or group.spliced or group.lead:
                    yield from self.run_up(group)
                stamps = sorted(packet.pts or 0 for packet in group.packets)
                passed_over = {stamp for stamp, after in pairwise(stamps) if slot(stamp) == slot(after) and not every}
                yield from ((packet, not rough and packet.pts not in passed_over) for packet in group.packets)

        def frames() -> Iterator[av.VideoFrame]:
            yield from self.frames(choose())
            for container in self._containers:
                self._enter(container)
                yield from self.frames(choose())

        def show(frame: av.VideoFrame, until: int) -> Iterator[Picture]:
            nonlocal count
            if count < until:
                picture = self.picture(frame, 0.0)
                yield from (replace(picture, time=number / rate) for number in range(count, until))
                count = until

        held = None
        for frame in frames():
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


@contextmanager
def open_video(source: Path | bytes, threads: int = 1, *, deblock: bool = False, run_up: int = 0) -> Iterator[Video]:
    """Open a file, or a segment's bytes. Whatever goes wrong inside becomes a VideoError that gives the cause.

    Without `deblock` decoding is quicker, and leaves errors that only a close look would notice.
    """
    try:
        if not (len(source) if isinstance(source, bytes) else source.stat().st_size):
            raise VideoError("is empty")
        with closing(
            open_stored(source, Multiplex(name=str(source) if isinstance(source, Path) else None))
        ) as containers:
            yield Video(containers, source, threads, deblock, run_up)
    except av.FFmpegError as error:
        why = why_unreadable(error, source if isinstance(source, Path) else None)
        raise VideoError(why if isinstance(error, OSError) else f"is not a video that can be read ({why})") from error
    except (FileNotFoundError, NotADirectoryError) as error:
        raise VideoError(error.strerror) from error
