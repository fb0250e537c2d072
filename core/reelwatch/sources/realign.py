"""Makes a playlist's segments decode alone, whatever their packager did. No byte of video changes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import av

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES, Segment
from reelwatch.sources.mpegts import cut_at, is_transport_stream, padded, positions, tables
from reelwatch.video.containers import open_segment
from reelwatch.video.h26x import Bitstream
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.packets import LONGEST_LEADING, demux, picture_track


class _Keyframe(NamedTuple):
    dts: int | None
    seconds: float
    """From the first frame of the bytes that it is in, whether or not that can be decoded."""
    alone: bool
    """It decodes without the group before it."""
    leading: float
    """The seconds of frames that follow it but are shown before it."""


class Realigner:
    """Passes segments on untouched, unless they hold other programs or need the segment before them.

    Once one of MPEG-TS starts without a keyframe, each one's last group of pictures waits for the rest in the next.
    """

    def __init__(self, multiplex: Multiplex) -> None:
        self._multiplex, self._needed = multiplex, False
        self._shift = 0
        """How many more segments have gone out than came in."""
        self._surveyed: tuple[bytes, list[_Keyframe] | None] = b"", None

    def realign(self, segments: Iterator[Segment]) -> Iterator[Segment]:
        """A segment whose first group leans on the one before is given the whole of that segment as its run-up."""
        before, groups = None, 0
        for segment in self._cut_at_keyframes(segments):
            keyframes = self._keyframes(segment.data) or []
            first = keyframes[0] if keyframes and not keyframes[0].seconds else None
            leans = first and (not first.alone or first.leading > LONGEST_LEADING)
            if first and leans and before and groups and _joins(before, segment):
                yield replace(_later(segment, -first.leading), data=before.data + segment.data, run_up=groups)
            else:
                yield segment
            before, groups = segment, len(keyframes)

    def _cut_at_keyframes(self, segments: Iterator[Segment]) -> Iterator[Segment]:
        held: Segment | None = None
        try:
            for segment in segments:
                segment = replace(segment, data=self._multiplex.narrowed(segment.data))
                passed = held.bookmark if held else None
                if held and _joins(held, segment):
                    segment = replace(
                        held, data=held.data + segment.data, sequence=segment.sequence, bookmark=segment.bookmark
                    )
                elif held:
                    yield self._extra(held)
                whole, held = self._split(segment)
                if whole:
                    bookmark = passed if held else whole.bookmark  # what is held back has yet to be dealt with
                    yield replace(whole, sequence=whole.sequence + self._shift, bookmark=bookmark)
                else:
                    self._shift -= 1
        except VideoError:
            if held:
                yield self._extra(held)
            raise
        if held:
            yield self._extra(held)

    def _extra(self, held: Segment) -> Segment:
        self._shift += 1
        return replace(held, sequence=held.sequence + self._shift, data=padded(held.data))

    def _split(self, segment: Segment) -> tuple[Segment | None, Segment | None]:
        """What can go out now, and what must wait."""
        keyframes = self._keyframes(segment.data) if is_transport_stream(segment.data) else None
        if keyframes is None:
            return segment, None
        self._needed |= not keyframes or keyframes[0].seconds > 0
        if not self._needed or not keyframes:
            return segment, None
        if len(keyframes) == 1 or not (position := positions(segment.data).get(keyframes[-1].dts)):
            return None, segment
        before, after = cut_at(segment.data, position)
        rest = replace(_later(segment, keyframes[-1].seconds), data=tables(segment.data) + after, discontinuity=False)
        return replace(segment, data=before), rest

    def _keyframes(self, data: bytes) -> list[_Keyframe] | None:
        if data is not self._surveyed[0]:
            self._surveyed = data, _keyframes(data)
        return self._surveyed[1]


def _joins(before: Segment, segment: Segment) -> bool:
    follows = not segment.discontinuity and segment.sequence == before.sequence + 1
    return follows and 0 < len(segment.data) <= MAX_SEGMENT_BYTES - len(before.data)


def _later(segment: Segment, seconds: float) -> Segment:
    start = max((segment.start or 0.0) + seconds, 0.0)
    return replace(segment, start=start, wall_time=segment.wall_time and segment.wall_time + seconds)


def _keyframes(data: bytes) -> list[_Keyframe] | None:
    """None if the bytes cannot be read, which is for the monitor to report."""
    with suppress(VideoError, av.FFmpegError), open_segment(data) as container:
        video = picture_track(container)
        tick, bitstream, packets = float(video.time_base or 1), Bitstream(video), list(demux(container, video))
        stamps = [packet.pts or 0 for packet in packets]
        keys = [number for number, packet in enumerate(packets) if packet.is_keyframe]
        zero = max((packets[keys[0]].dts or 0) - (packets[0].dts or 0), keys[0]) if keys else 0
        return [
            _Keyframe(
                packets[key].dts,
                max(zero + stamps[key] - stamps[keys[0]], 0) * tick,
                bitstream.decodes_alone(packets[key]),
                (stamps[key] - min(stamps[key:until])) * tick,
            )
            for key, until in zip(keys, [*keys[1:], len(packets)], strict=False)
        ]
    return None
