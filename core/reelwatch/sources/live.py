"""Cuts pushed video into segments, on one stream time across leaps of its clock, changes of codec and reconnections."""

import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, groupby
from threading import Event
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES, Segment
from reelwatch.sources.connections import WebFeed, connect
from reelwatch.sources.locations import STDIN
from reelwatch.sources.muxing import is_in_band, mux
from reelwatch.sources.outages import Arrivals
from reelwatch.sources.remux import check_program, join_groups
from reelwatch.sources.source import Source
from reelwatch.video.clock import MAX_HOLD
from reelwatch.video.faults import note_assumed_rate
from reelwatch.video.h26x import VideoPacket
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.packets import JITTER, SPLICE_SECONDS, Timing, demux, picture_track
from reelwatch.video.soundtrack import MAX_STEP_BACK, Soundtrack, sound_tracks

MAX_GROUP_SECONDS = 60
"""A source that sends no I-frame for this long is down."""


class Receiver:
    """One live source. Its sequence numbers and stream time run on from each connection to the next."""

    def __init__(self, source: Source, stream: str, timeout: float, stop: Event, web: WebFeed | None = None) -> None:
        self._web = web
        self._source, self._stream, self._timeout, self._stop = source, stream, timeout, stop
        self._piped, self._multiplex = source.location == STDIN, Multiplex(source.program, str(source))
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
            with closing(connect(self._source, self._timeout, self._check, self._multiplex, self._web)) as containers:
                for container in containers:
                    check_program(self._source, container)
                    note_assumed_rate(container, str(self._source))
                    yield from self._cut(container)
                    if self._error:
                        raise self._error
            cause = "the stream has stopped" if not self._piped else "" if self._sequence else "holds no frames"
        except (av.ExitError, TimeoutError):
            cause = f"no video for {self._timeout:g} s"
        except (av.FFmpegError, OSError) as error:
            cause = f"cannot be read ({error.strerror})"  # the rest of the error quotes the URL
        except VideoError as error:
            cause = str(error)
        if cause:
            raise VideoError(f"{self._source}: {cause}")

    def _check(self) -> None:
        """Bytes or sound may keep coming when video does not. Standard input cannot be opened again, so it waits."""
        if self._stop.is_set():
            raise VideoError("is no longer wanted")
        if self._piped:
            return
        if time.monotonic() - self._heard_at > self._timeout:
            raise TimeoutError
        if time.monotonic() - self._keyframe_at > MAX_GROUP_SECONDS:
            raise VideoError(f"no I-frame for {MAX_GROUP_SECONDS} s")

    def _cut(self, container: InputContainer) -> Iterator[Segment]:
        video = picture_track(container)
        tick = video.time_base or Fraction(1)
        tracks = sound_tracks(container)
        soundtrack = Soundtrack(self._packets(container, video), video, tracks, joinable=True)
        # With several tracks, RTSP corrects their clocks at each sender report.
        step_back = MAX_STEP_BACK if container.format.name == "rtsp" and len(container.streams) > 1 else 0.0
        for _, run in groupby(_runs(soundtrack.pictures(), tick, step_back), key=lambda numbered: numbered[0]):
            groups = Timing().groups(container, video, (packet for _, packet in run))
            if (first := next(groups, None)) is None:
                continue
            skipped = float(first.lead * tick)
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
                start += offset
                sound = soundtrack.take(cut.packets[0], offset - zero, start, self._end)
                data = mux(video, cut, [track.moved(-offset) for track in sound], in_band=is_in_band(video))
                self._sequence += 1
                wall_time = self._arrivals.wall(start)
                yield Segment(
                    self._stream,
                    self._sequence - 1,
                    data,
                    start,
                    wall_time=wall_time,
                    discontinuity=leaps,
                    run_up=cut.run_up_groups,
                )

    def _unseen(self, timestamp: float, skipped: float, seconds: float) -> float:
        """The time lost before a run that starts at `timestamp`, of which `seconds` have now arrived.

        Timestamps say where they are believable. Otherwise it is the time that has really passed.
        """
        waited = max(self._arrivals.age(self._end) - seconds, 0.0)
        if self._timestamp is not None and 0 <= timestamp - self._timestamp <= waited + SPLICE_SECONDS:
            return max(timestamp - self._timestamp, skipped)
        return max(waited, skipped)

    def _packets(self, container: InputContainer, video: VideoStream) -> Iterator["av.Packet[Any]"]:
        """The packets of all tracks. A failure ends them quietly, so that the last are used."""
        size = 0
        try:
            for packet in demux(container):
                if packet.stream.index == video.index:
                    self._heard_at = time.monotonic()
                    if packet.is_keyframe:
                        self._keyframe_at, size = self._heard_at, 0
                    if (size := size + packet.size) > MAX_SEGMENT_BYTES:
                        raise VideoError(f"no I-frame in {MAX_SEGMENT_BYTES:,} bytes")
                yield packet
                self._check()
        except (av.FFmpegError, VideoError, TimeoutError) as error:
            self._error = error


def _runs(packets: Iterator[VideoPacket], tick: Fraction, step_back: float) -> Iterator[tuple[int, VideoPacket]]:
    """Each packet, with the number of its unbroken run."""
    run, clock, damaged = 0, None, False
    for packet in packets:
        if packet.dts is not None:
            step = 0 if clock is None else (packet.dts - clock) * tick
            run += not -step_back <= step <= (JITTER if damaged or packet.is_corrupt else MAX_HOLD)
            clock = packet.dts
        damaged = packet.is_corrupt
        yield run, packet
