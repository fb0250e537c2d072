"""The segments of an HLS audio rendition, and which of their packets go with a segment of video."""

import io
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Self

import av
from av.audio.stream import AudioStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.video.packets import demux, unwrapped
from reelwatch.video.soundtrack import MAX_HELD_BYTES, Sound, Timed, seconds, sound_tracks

LEEWAY_SECONDS = 30.0
"""Two playlists may place one moment this far apart. Sound is kept for as long before and after its pictures."""

_FORMATS = "mpegts,mov,mp4,matroska,webm,aac,ac3,eac3,mp3"
"""None of these can name another file or address."""
_ID3_TIMESTAMP = b"com.apple.streaming.transportStreamTimestamp\0"
_SAME_CLOCK = 1.5
"""From one segment to the next, listed lengths and timestamps drift apart by fewer seconds than this."""
_MAX_WINDOW = 3600.0
"""Wall-clock times that disagree with the order of two playlists by more than this come from different clocks."""


class Span(NamedTuple):
    """A segment's place by its playlist, and by its own timestamps."""

    listed: float
    wall_time: float | None
    start: float
    end: float

    def after(self, other: "Span") -> float:
        """How much later it begins than a segment of another playlist, as far as playlists can tell."""
        listed = self.listed - other.listed
        if self.wall_time is None or other.wall_time is None:
            return listed
        dated = self.wall_time - other.wall_time  # live playlists may have been joined at different moments
        return dated if abs(dated - listed) < _MAX_WINDOW else listed

    def runs_with(self, other: "Span") -> bool:
        """Whether no leap of the timestamps lies between it and another segment of the same playlist."""
        return abs(unwrapped(self.start - other.start - self.listed + other.listed)) < _SAME_CLOCK


@dataclass(slots=True, eq=False)
class SoundSegment:
    span: Span
    track: AudioStream
    packets: deque[Timed]
    """Those not yet used, timed from the first."""
    size: int
    used_by: Span | None = None

    @classmethod
    def read(cls, segment: Segment) -> Self:
        options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
        tags, media = _split_id3(segment.data)
        try:
            container = av.open(io.BytesIO(media), "r", options=options, metadata_errors="replace")
            track = next(iter(sound_tracks(container).values()), None)
            packets = [packet for packet in demux(container, track) if packet.pts is not None] if track else []
        except av.FFmpegError as error:
            raise VideoError(f"a segment cannot be read ({error.strerror})") from None
        if not (track and packets):
            raise VideoError("a segment holds no sound")
        first = seconds(packets[0], packets[0].pts)
        timed = deque((seconds(packet, packet.pts) - first, packet) for packet in packets)
        start = first if container.format.name.startswith(("mpegts", "mov", "matroska")) else _id3_timestamp(tags)
        end = start + timed[-1][0] + seconds(packets[-1], packets[-1].duration)
        return cls(Span(segment.start or 0.0, segment.wall_time, start, end), track, timed, len(segment.data))


class SoundQueue:
    """Sound that waits for its pictures. Timestamps place it; where they repeat, the playlists say which is meant."""

    def __init__(self) -> None:
        self._segments: list[SoundSegment] = []
        self._skew: float | None = None
        """How much later the sound's playlist places a moment than the video's does."""

    def add(self, segment: SoundSegment) -> None:
        self._segments.append(segment)

    def is_full(self, video: Span | None) -> bool:
        if not self._segments or video is None:
            return bool(self._segments)
        if sum(segment.size for segment in self._segments) > MAX_HELD_BYTES:
            return True
        return self._lead(self._segments[-1], video) > video.end - video.start + LEEWAY_SECONDS

    def covers(self, video: Span, live: bool) -> bool:
        """Whether all the sound that there is for these pictures has come."""
        own = self._own(video, live)
        ends = [_offset(segment, video) + segment.span.end - segment.span.start for segment in own]
        spliced = bool(own) and own[-1] is not self._segments[-1]
        return spliced or self.is_full(video) or max(ends, default=0.0) >= video.end - video.start

    def is_unrelated(self, video: Span) -> bool:
        """Whether sound is listed for these pictures, but none has ever been on their clock."""
        listed = any(abs(segment.span.after(video)) < video.end - video.start for segment in self._segments)
        return listed and self._skew is None and not self._own(video, live=True)

    def take(self, video: Span, live: bool) -> Sound | None:
        """What is left of the sound up to the end of these pictures, timed from their start."""
        sound = None
        packets: list[Timed] = []
        for segment in self._own(video, live):
            if sound and _coding(sound.track) != _coding(segment.track):  # one track cannot hold both
                break
            offset = _offset(segment, video)
            while segment.packets and offset + segment.packets[0][0] < video.end - video.start:
                time, packet = segment.packets.popleft()
                if offset + time > (packets[-1][0] if packets else -LEEWAY_SECONDS):
                    packets.append((offset + time, packet))
                    sound, segment.used_by = Sound(0, segment.track, packets), video
                    self._skew = segment.span.after(video) - offset
        return sound

    def forget(self, video: Span) -> None:
        """Closes the segments that neither these pictures nor later ones can use."""
        for segment in self._segments.copy():
            passed = self._lead(segment, video) + segment.span.end - segment.span.start < -LEEWAY_SECONDS
            if passed or not segment.packets or (segment.used_by and not video.runs_with(segment.used_by)):
                self._segments.remove(segment)
                segment.track.container.close()

    def _lead(self, segment: SoundSegment, video: Span) -> float:
        return segment.span.after(video) - (self._skew or 0.0)

    def _own(self, video: Span, live: bool) -> list[SoundSegment]:
        """The segments that are on the same clock as the video."""

        def error(segment: SoundSegment) -> float:
            return abs(self._lead(segment, video) - _offset(segment, video))

        best = min(self._segments, key=error, default=None)
        if best is None or error(best) > (LEEWAY_SECONDS if live or self._skew is None else 2 * _SAME_CLOCK):
            return []
        return [segment for segment in self._segments if segment.span.runs_with(best.span)]


def _coding(track: AudioStream) -> tuple[str, bytes | None]:
    return track.codec_context.name, track.codec_context.extradata


def _offset(segment: SoundSegment, video: Span) -> float:
    """How much later the sound begins than the video, by their timestamps."""
    return unwrapped(segment.span.start - video.start)


def _split_id3(data: bytes) -> tuple[bytes, bytes]:
    """The ID3 tags at the start, and the rest. FFmpeg would take them for a frame of AC-3."""
    at = 0
    while data.startswith(b"ID3", at):
        at += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[at + 6 : at + 10])))
    return data[:at], data[at:]


def _id3_timestamp(data: bytes) -> float:
    """When packed audio begins (RFC 8216, 3.4)."""
    at = data.find(_ID3_TIMESTAMP)
    if at < 0:
        raise VideoError("a segment has no timestamp")
    at += len(_ID3_TIMESTAMP)
    return int.from_bytes(data[at : at + 8]) % (1 << 33) / 90_000
