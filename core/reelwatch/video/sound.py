"""A file's or a segment's sound, as mono samples on the clock of its pictures."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.video.containers import open_stored
from reelwatch.video.h26x import VideoPacket
from reelwatch.video.packets import Timing, demux, is_joinable, picture_track
from reelwatch.video.picture import Floats
from reelwatch.video.soundtrack import MAX_TRACKS, SoundPacket, Soundtrack, Timed, seconds, sound_tracks

__all__ = ["MAX_TRACKS", "SAMPLE_RATE", "Piece", "read_sound"]

SAMPLE_RATE = 8000

_JITTER = 0.02
"""A frame that is due within this many seconds of the last one's end follows on from it."""
_PIECE_SECONDS = 5.0
_LATM_FRAMES = 100
_MIN_RATE = 4000
"""A header that gives a lower sample rate is damaged, and would make a few bytes last for hours."""
_SEGMENT_SECONDS, _SEGMENT_PIECES = 660.0, 1000
"""The most that is read of one track of a segment, whatever its bytes claim."""


class Piece(NamedTuple):
    """Unbroken sound of one track."""

    track: int
    start: float
    samples: Floats

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE


def read_sound(source: Path | bytes, origin: float, most_tracks: int = MAX_TRACKS) -> Iterator[Piece]:
    """Each track's pieces in order, timed from the timestamp `origin`. What cannot be decoded is left out.

    A segment's sound may begin before its pictures and end before or after them. Its neighbours have the rest.
    """
    placer = _Placer()
    with suppress(av.FFmpegError, OSError, VideoError), closing(open_stored(source, sound=True)) as containers:
        for container in containers:
            streams = dict(list(sound_tracks(container).items())[:most_tracks])
            tracks = {number: _Track(number, stream, isinstance(source, bytes)) for number, stream in streams.items()}
            with suppress(av.FFmpegError):
                for number, time, packet in (
                    placer.packets(container, streams) if streams or isinstance(source, Path) else ()
                ):
                    yield from tracks[number].take(packet, time - origin)
            for track in tracks.values():
                yield from track.finish()


class _Placer:
    """Timestamps for sound that run on across splices, and from one container to the next, as the pictures' do."""

    def __init__(self) -> None:
        self._timing = Timing()
        self._zero: int | None = None

    def packets(
        self, container: InputContainer, streams: dict[int, AudioStream]
    ) -> Iterator[tuple[int, float, SoundPacket]]:
        """Each with its track's number and its timestamp."""
        with suppress(VideoError):
            if is_joinable(container):
                return self._beside(container, picture_track(container), streams)
        numbers = {stream.index: number for number, stream in streams.items()}
        packets = demux(container, *streams.values()) if streams else ()
        return ((numbers[packet.stream_index], seconds(packet, packet.pts), packet) for packet in packets)

    def _beside(
        self, container: InputContainer, video: VideoStream, streams: dict[int, AudioStream]
    ) -> Iterator[tuple[int, float, SoundPacket]]:
        soundtrack = Soundtrack(demux(container), video, streams, joinable=True)
        tick, keyframe = float(video.time_base or 1), None

        def take(keyframe: VideoPacket, start: float, end: float) -> Iterator[tuple[int, float, SoundPacket]]:
            for sound in soundtrack.take(keyframe, shift, start, end):
                yield from ((sound.number, time, packet) for time, packet in sound.packets)

        for group in self._timing.groups(container, video, soundtrack.pictures()):
            first, zero = self._zero is None, group.shift if self._zero is None else self._zero
            self._zero, keyframe, shift = zero, group.packets[0], (group.shift - zero) * tick
            yield from take(keyframe, -inf if first else ((keyframe.pts or 0) - zero) * tick, (group.end - zero) * tick)
        if keyframe is not None:
            yield from take(keyframe, inf, inf)


def _has_latm_setup(packet: SoundPacket) -> bool:
    """After the 3 bytes of its header, a frame's first bit is useSameStreamMux (ISO/IEC 14496-3, 1.7.3)."""
    return packet.size > 3 and bytes(packet)[3] < 0x80


class _Track:
    def __init__(self, number: int, stream: AudioStream, of_segment: bool) -> None:
        self._number, self._decoder = number, stream.codec_context
        self._seconds_left = _SEGMENT_SECONDS if of_segment else inf
        self._pieces_left = _SEGMENT_PIECES if of_segment else inf
        self._resampler: av.AudioResampler | None = None
        self._shape: tuple[str, str, int] | None = None
        self._start = self._due = 0.0
        self._mono: list[av.AudioFrame] = []
        self._early = deque[Timed](maxlen=_LATM_FRAMES) if self._decoder.name == "aac_latm" else None
        """LATM repeats its set-up only now and then. The frames before the first wait for it."""

    def take(self, packet: SoundPacket, time: float) -> Iterator[Piece]:
        if self._early is not None:
            if not _has_latm_setup(packet):
                self._early.append((time, packet))
                return
            early, self._early = self._early, None
            with suppress(av.FFmpegError):
                self._decoder.decode(packet)
            self._decoder.flush_buffers()
            for before, held in early:
                yield from self._decode(held, before)
        yield from self._decode(packet, time)

    def _decode(self, packet: SoundPacket, time: float) -> Iterator[Piece]:
        shift = time - seconds(packet, packet.pts)
        with suppress(av.FFmpegError, ValueError):
            for frame in self._decoder.decode(packet) if self._has_room else ():
                if frame.sample_rate >= _MIN_RATE and self._has_room:
                    yield from self._add(frame, self._due if frame.pts is None else seconds(packet, frame.pts) + shift)

    @property
    def _has_room(self) -> bool:
        return self._seconds_left > 0 and self._pieces_left > 0

    def _add(self, frame: av.AudioFrame, time: float) -> Iterator[Piece]:
        shape = frame.format.name, frame.layout.name, frame.sample_rate
        if self._resampler is None or shape != self._shape or abs(time - self._due) > _JITTER:
            yield from self.finish()
            self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE, threads=1)
            self._shape, self._start, self._due = shape, time, time
        frame.pts = None
        self._due += frame.samples / frame.sample_rate
        self._seconds_left -= frame.samples / frame.sample_rate
        self._mono += self._resampler.resample(frame)
        if self._mono and self._due - self._start >= _PIECE_SECONDS:
            yield self._piece()

    def finish(self) -> Iterator[Piece]:
        resampler, self._resampler = self._resampler, None
        if resampler:
            with suppress(av.FFmpegError, ValueError):
                self._mono += resampler.resample(None)
        if self._mono:
            yield self._piece()

    def _piece(self) -> Piece:
        planes = [np.frombuffer(frame.planes[0], np.float32, frame.samples) for frame in self._mono]  # type: ignore[call-overload]
        piece = Piece(self._number, self._start, np.nan_to_num(np.concatenate(planes)).clip(-4, 4))
        self._start, self._mono = piece.end, []
        self._pieces_left -= 1
        return piece
