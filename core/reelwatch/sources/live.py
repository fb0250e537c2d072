"""Cuts pushed video into segments, on one stream time across leaps of its clock, changes of codec and reconnections."""

import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, groupby
from threading import Event

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES, Segment
from reelwatch.sources.connections import connect
from reelwatch.sources.locations import STDIN, describe
from reelwatch.sources.mpegts import padded
from reelwatch.sources.outages import Arrivals
from reelwatch.sources.remux import join_groups, mux
from reelwatch.video.clock import JITTER, MAX_HOLD
from reelwatch.video.packets import SPLICE_SECONDS, VideoPacket, demux, picture_track, timed_groups

MAX_GROUP_SECONDS = 60
"""A source that sends no I-frame for this long is down."""

_SELF_DESCRIBING = "h264", "hevc", "mpeg2video"
"""From MPEG-TS and RTSP these go into MPEG-TS, which has no header to go stale when the picture's size changes."""


class Receiver:
    """One live source. Its sequence numbers and stream time run on from each connection to the next."""

    def __init__(self, source: str, stream: str, timeout: float, stop: Event) -> None:
        self._source, self._stream, self._timeout, self._stop = source, stream, timeout, stop
        self._sequence = 0
        self._end = 0.0
        """The stream time at which the last segment ended."""
        self._timestamp: float | None = None
        """The same moment on this connection's own clock."""
        self._arrivals = Arrivals()
        self._heard_at = self._keyframe_at = time.monotonic()
        self._error: Exception | None = None

    def segments(self) -> Iterator[Segment]:
        """Connect once. Only standard input can end; any other source's end is a VideoError."""
        self._timestamp = self._error = None
        self._heard_at = self._keyframe_at = time.monotonic()
        try:
            with closing(connect(self._source, self._timeout, self._check)) as containers:
                for container in containers:
                    yield from self._cut(container)
                    if self._error:
                        raise self._error
            cause = "the stream has stopped" if self._source != STDIN else "" if self._sequence else "holds no frames"
        except (av.ExitError, TimeoutError):
            cause = f"no video for {self._timeout:g} s"
        except (av.FFmpegError, OSError) as error:
            cause = f"cannot be read ({error.strerror})"  # the rest of the error quotes the URL
        except VideoError as error:
            cause = str(error)
        if cause:
            raise VideoError(f"{describe(self._source)}: {cause}")

    def _check(self) -> None:
        """Bytes or sound may keep coming when video does not. Standard input cannot be opened again, so it waits."""
        if self._stop.is_set():
            raise VideoError("is no longer wanted")
        if self._source == STDIN:
            return
        if time.monotonic() - self._heard_at > self._timeout:
            raise TimeoutError
        if time.monotonic() - self._keyframe_at > MAX_GROUP_SECONDS:
            raise VideoError(f"no I-frame for {MAX_GROUP_SECONDS} s")

    def _cut(self, container: InputContainer) -> Iterator[Segment]:
        video = picture_track(container)
        tick = video.time_base or Fraction(1)
        in_band = container.format.name in ("mpegts", "rtsp") and video.codec_context.name in _SELF_DESCRIBING
        for _, run in groupby(self._packets(container, video), key=lambda numbered: numbered[0]):
            groups = timed_groups(container, video, (packet for _, packet in run))
            if (first := next(groups, None)) is None:
                continue
            skipped = float(first.skipped * (first.packets[0].duration or 0) * tick)
            zero = float(-first.shift * tick)
            offset = None
            for cut in join_groups(chain([first], groups), tick):
                start, end = float(cut.start * tick), float(cut.end * tick)
                leaps = offset is None and self._sequence > 0
                if offset is None:
                    offset = self._end + self._unseen(zero, skipped, end) if leaps else 0.0
                    self._arrivals = Arrivals()
                self._end, self._timestamp = offset + end, zero + end
                self._arrivals.note(self._end)
                data = padded(mux(video, cut, "mpegts")) if in_band else mux(video, cut)
                start += offset
                self._sequence += 1
                wall_time = self._arrivals.wall(start)
                yield Segment(self._stream, self._sequence - 1, data, start, wall_time=wall_time, discontinuity=leaps)

    def _unseen(self, timestamp: float, skipped: float, seconds: float) -> float:
        """The time lost before a run that starts at `timestamp`, of which `seconds` have now arrived.

        Timestamps say where they are believable. Otherwise it is the time that has really passed.
        """
        waited = max(self._arrivals.age(self._end) - seconds, 0.0)
        if self._timestamp is not None and 0 <= timestamp - self._timestamp <= waited + SPLICE_SECONDS:
            return max(timestamp - self._timestamp, skipped)
        return max(waited, skipped)

    def _packets(self, container: InputContainer, video: VideoStream) -> Iterator[tuple[int, VideoPacket]]:
        """Each packet, with the number of its unbroken run. A failure ends them quietly, so that the last are used."""
        run = size = 0
        clock, damaged = None, False
        try:
            for packet in demux(container):
                if packet.stream.index != video.index:
                    self._check()
                    continue
                self._heard_at = time.monotonic()
                if packet.is_keyframe:
                    self._keyframe_at, size = self._heard_at, 0
                if (size := size + packet.size) > MAX_SEGMENT_BYTES:
                    raise VideoError(f"no I-frame in {MAX_SEGMENT_BYTES:,} bytes")
                if packet.dts is not None:
                    step = 0 if clock is None else (packet.dts - clock) * (video.time_base or 1)
                    run += not 0 <= step <= (JITTER if damaged or packet.is_corrupt else MAX_HOLD)
                    clock = packet.dts
                damaged = packet.is_corrupt
                yield run, packet
                self._check()
        except (av.FFmpegError, VideoError, TimeoutError) as error:
            self._error = error
