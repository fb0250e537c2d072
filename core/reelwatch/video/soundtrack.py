"""Finds the packets of sound that go with some pictures, and puts them on the pictures' clock. Nothing is decoded."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, TypeAlias, cast

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.video.h26x import VideoPacket
from reelwatch.video.packets import SPLICE_SECONDS

SoundPacket: TypeAlias = "av.Packet[AudioStream]"
Timed: TypeAlias = "tuple[float, SoundPacket]"

MAX_TRACKS = 8
FIRST_TRACK_ID = 0x1E50
"""Segments give a track this id plus its number, since a track with nothing in it may be left out."""
MAX_HELD_BYTES = 32 << 20
"""The most sound that waits for its pictures, and the most video that waits for its sound."""
MAX_STEP_BACK = 0.25
"""A clock that goes back by no more seconds than this was corrected, not reset."""

_PACKET_OVERHEAD = 600
_LONGEST_PACKET = 0.5


class Sound(NamedTuple):
    """Some of one track."""

    number: int
    track: AudioStream
    packets: list[Timed]
    """Each with the second at which it starts. These rise."""
    extradata: bytes | None = None
    """The codec's set-up data, where the source has changed it since its header."""

    def moved(self, seconds: float) -> "Sound":
        return self._replace(packets=[(time + seconds, packet) for time, packet in self.packets])


def sound_tracks(container: InputContainer) -> dict[int, AudioStream]:
    """The tracks that can be decoded, by their numbers."""
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    if all(0 <= track.id - FIRST_TRACK_ID < MAX_TRACKS for track in tracks):
        return {track.id - FIRST_TRACK_ID: track for track in tracks}
    return dict(enumerate(tracks[:MAX_TRACKS]))


def seconds(packet: "av.Packet[Any]", ticks: int | None) -> float:
    time_base = packet.time_base
    return (ticks or 0) * time_base.numerator / time_base.denominator


@dataclass(slots=True)
class _Clock:
    """The source's timestamps from one splice to the next."""

    number: int
    offset: float
    """Added to a timestamp, it gives roughly the seconds of video that had been read by then."""
    shift: float = 0.0
    """Added to a timestamp, it gives the caller's time. The caller's pictures last from `start` to `end`."""
    start: float = inf
    end: float = -inf


@dataclass(slots=True)
class _Held:
    packet: SoundPacket
    time: float
    arrival: float
    """The seconds of video that had been read before it."""
    clock: _Clock

    def consider(self, other: _Clock) -> None:
        """Sound crosses a splice before or after the video. Its clock is the one that puts it nearest the video."""
        if abs(self.time + other.offset - self.arrival) < abs(self.time + self.clock.offset - self.arrival):
            self.clock = other


@dataclass(slots=True)
class _Queue:
    number: int
    track: AudioStream
    held: deque[_Held] = field(default_factory=deque)
    given: float = -inf
    """When the last packet that was taken starts."""
    extradata: bytes | None = None


class Soundtrack:
    """Holds a source's sound while its video passes through `pictures`, until it is taken.

    `joinable` says that the source's clock may leap. With a `reach`, up to that many seconds of video are read ahead
    for sound that is stored after its pictures. Otherwise such sound is given with later pictures, at its own time.
    """

    def __init__(
        self,
        packets: Iterator["av.Packet[Any]"],
        video: VideoStream,
        tracks: dict[int, AudioStream],
        *,
        joinable: bool,
        reach: float = 0.0,
    ) -> None:
        self._packets, self._video, self._joinable, self._reach = packets, video.index, joinable, reach
        self._queues = {track.index: _Queue(number, track) for number, track in tracks.items()}
        self._clock = self._clock_before = _Clock(0, 0.0)
        self._timestamp: float | None = None
        self._keyframes: deque[tuple[VideoPacket, _Clock]] = deque()
        self._ahead: deque[VideoPacket] = deque()
        self._ahead_bytes = self._held_bytes = 0
        self._error: av.FFmpegError | None = None

    def pictures(self) -> Iterator[VideoPacket]:
        while self._ahead or self._read():
            if self._ahead:
                self._ahead_bytes -= self._ahead[0].size + _PACKET_OVERHEAD
                yield self._ahead.popleft()
        if self._error:
            raise self._error

    def take(self, keyframe: VideoPacket, shift: float, start: float, end: float) -> list[Sound]:
        """The sound up to `end` that has not been taken, for the pictures that `keyframe` begins at `start`.

        These are the caller's times, which are the source's plus `shift`.
        """
        if not self._queues:
            return []
        while self._keyframes[0][0] is not keyframe:
            self._keyframes.popleft()
        clock = self._keyframes[0][1]
        clock.shift, clock.start, clock.end = shift, min(clock.start, start), end
        while self._awaits(clock) and self._read():
            pass
        return [self._take(queue, clock) for queue in self._queues.values()]

    def _awaits(self, clock: _Clock) -> bool:
        until = clock.end - clock.shift
        if not self._reach or self._arrival > until + clock.offset + self._reach:
            return False
        if self._ahead_bytes > MAX_HELD_BYTES or self._held_bytes > MAX_HELD_BYTES / 2:
            return False
        return any(
            not queue.held or (queue.held[-1].clock.number, queue.held[-1].time) < (clock.number, until)
            for queue in self._queues.values()
        )

    def _take(self, queue: _Queue, clock: _Clock) -> Sound:
        sound, waiting = Sound(queue.number, queue.track, [], queue.extradata), deque[_Held]()
        for held in queue.held:
            packet, time = held.packet, held.time + held.clock.shift
            if held.clock.number > clock.number or (held.clock is clock and time >= clock.end):
                waiting.append(held)
                continue
            self._held_bytes -= packet.size + _PACKET_OVERHEAD
            if packet.has_sidedata("new_extradata"):
                queue.extradata = bytes(packet.get_sidedata("new_extradata"))
            if not sound.packets:
                sound = sound._replace(extradata=queue.extradata)
            length = seconds(packet, packet.duration) or _LONGEST_PACKET
            if queue.given < time < held.clock.end and time + length >= held.clock.start:
                sound.packets.append((time, packet))
                queue.given = time
        queue.held = waiting
        return sound

    @property
    def _arrival(self) -> float:
        return (self._timestamp or 0.0) + self._clock.offset

    def _read(self) -> bool:
        try:
            packet = next(self._packets, None)
        except av.FFmpegError as error:  # raised once the video before it has been used
            self._error, packet = error, None
        if packet is None:
            return False
        if packet.stream_index == self._video:
            self._see(packet)
        elif queue := self._queues.get(packet.stream_index):
            self._hold(queue, packet)
        return True

    def _see(self, packet: VideoPacket) -> None:
        self._ahead.append(packet)
        self._ahead_bytes += packet.size + _PACKET_OVERHEAD
        if not self._queues:
            return
        if packet.dts is not None:
            timestamp = seconds(packet, packet.dts)
            step = 0.0 if self._timestamp is None else timestamp - self._timestamp
            if self._joinable and not -MAX_STEP_BACK <= step <= SPLICE_SECONDS + MAX_STEP_BACK:
                self._clock_before, self._clock = self._clock, _Clock(self._clock.number + 1, self._clock.offset - step)
                for queue in self._queues.values():
                    for held in queue.held:
                        held.consider(self._clock)
            self._timestamp = timestamp
        if packet.is_keyframe:
            self._keyframes.append((packet, self._clock))

    def _hold(self, queue: _Queue, packet: SoundPacket) -> None:
        if packet.pts is not None:
            time = seconds(packet, packet.pts)
            held = _Held(packet, time, time if self._timestamp is None else self._arrival, self._clock)
            held.consider(self._clock_before)
            queue.held.append(held)
            self._held_bytes += packet.size + _PACKET_OVERHEAD
        elif queue.held and queue.held[-1].packet.size < 1 << 16:
            # Of a track that began after probing, FFmpeg times only the first frame of each PES packet.
            before = queue.held[-1].packet
            queue.held[-1].packet = joined = cast(SoundPacket, av.Packet(before.size + packet.size))
            joined.update(bytes(before) + bytes(packet))
            joined.pts, joined.time_base = before.pts, before.time_base
            self._held_bytes += packet.size
        while self._held_bytes > MAX_HELD_BYTES:
            longest = max(self._queues.values(), key=lambda other: len(other.held))
            self._held_bytes -= longest.held.popleft().packet.size + _PACKET_OVERHEAD
