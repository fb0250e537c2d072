"""A file's or a segment's sound, as mono samples on the clock of its pictures."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.audio.stream import AudioStream
from av.format import Flags

from reelwatch.video.decode import open_container
from reelwatch.video.packets import SPLICE_SECONDS, demux
from reelwatch.video.picture import Floats

SAMPLE_RATE = 8000
MAX_TRACKS = 8

_JITTER = 0.02
"""A frame that is due within this many seconds of the last one's end follows on from it."""
_PIECE_FRAMES = 250


class Piece(NamedTuple):
    """Unbroken sound of one track."""

    track: int
    start: float
    samples: Floats

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE


def read_sound(source: Path | bytes, origin: float, most_tracks: int = MAX_TRACKS) -> Iterator[Piece]:
    """Each track's pieces in order, timed from the timestamp `origin`. What cannot be decoded is left out."""
    tracks: dict[int, _Track] = {}
    with suppress(av.FFmpegError), open_container(source) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context is not None][:most_tracks]
        joinable = Flags.ts_discont in Flags(container.format.flags)
        tracks = {stream.index: _Track(number, stream, origin, joinable) for number, stream in enumerate(streams)}
        for packet in demux(container, *streams) if streams else ():
            yield from tracks[packet.stream.index].take(packet)
    for track in tracks.values():
        yield from track.finish()


class _Track:
    def __init__(self, number: int, stream: AudioStream, origin: float, joinable: bool) -> None:
        self._number, self._decoder, self._origin, self._joinable = number, stream.codec_context, origin, joinable
        self._resampler: av.AudioResampler | None = None
        self._shape: tuple[str, str, int] | None = None
        self._start = self._due = 0.0
        self._mono: list[av.AudioFrame] = []

    def take(self, packet: "av.Packet[AudioStream]") -> Iterator[Piece]:
        with suppress(av.FFmpegError):
            for frame in self._decoder.decode(packet):
                time = self._due if frame.time is None else frame.time - self._origin
                if self._joinable and self._shape and not -1 < time - self._due <= SPLICE_SECONDS:
                    self._origin, time = self._origin + time - self._due, self._due  # the pictures run on too
                shape = frame.format.name, frame.layout.name, frame.sample_rate
                if self._resampler is None or shape != self._shape or abs(time - self._due) > _JITTER:
                    yield from self.finish()
                    self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
                    self._shape, self._start, self._due = shape, time, time
                frame.pts = None
                self._due += frame.samples / frame.sample_rate
                self._mono += self._resampler.resample(frame)
                if len(self._mono) >= _PIECE_FRAMES:
                    yield self._piece()

    def finish(self) -> Iterator[Piece]:
        resampler, self._resampler = self._resampler, None
        if resampler:
            with suppress(av.FFmpegError):
                self._mono += resampler.resample(None)
        if self._mono:
            yield self._piece()

    def _piece(self) -> Piece:
        planes = [np.frombuffer(frame.planes[0], np.float32, frame.samples) for frame in self._mono]  # type: ignore[call-overload]
        piece = Piece(self._number, self._start, np.nan_to_num(np.concatenate(planes)).clip(-4, 4))
        self._start, self._mono = piece.end, []
        return piece
