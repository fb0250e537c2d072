"""Moves the ends of MPEG-TS segments to I-frames, for packagers that cut by the clock. No byte of video changes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES, Segment
from reelwatch.sources.mpegts import cut_at, is_transport_stream, padded, tables
from reelwatch.video.decode import open_video


class _Keyframe(NamedTuple):
    position: int
    seconds: float
    """From the first frame of the bytes that it is in, whether or not that can be decoded."""


class Realigner:
    """Passes segments on untouched until one starts without an I-frame.

    From then on, each one's last group of pictures waits for the rest of it in the next.
    """

    def __init__(self) -> None:
        self._needed = False
        self._shift = 0
        """How many more segments have gone out than came in."""

    def realign(self, segments: Iterator[Segment]) -> Iterator[Segment]:
        held: Segment | None = None
        try:
            for segment in segments:
                joins = held and not segment.discontinuity and segment.sequence == held.sequence + 1
                if held and joins and len(held.data) + len(segment.data) <= MAX_SEGMENT_BYTES:
                    segment = replace(held, data=held.data + segment.data, sequence=segment.sequence)
                elif held:
                    yield self._extra(held)
                whole, held = self._split(segment)
                if whole:
                    yield replace(whole, sequence=whole.sequence + self._shift)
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
        keyframes = _keyframes(segment.data) if is_transport_stream(segment.data) else None
        if keyframes is None:
            return segment, None
        self._needed |= not keyframes or keyframes[0].seconds > 0
        if not self._needed or not keyframes:
            return segment, None
        if len(keyframes) == 1:
            return None, segment
        position, seconds = keyframes[-1]
        before, after = cut_at(segment.data, position)
        rest = replace(
            segment,
            data=tables(segment.data) + after,
            start=(segment.start or 0.0) + seconds,
            wall_time=segment.wall_time and segment.wall_time + seconds,
            discontinuity=False,
        )
        return replace(segment, data=before), rest


def _keyframes(data: bytes) -> list[_Keyframe] | None:
    """None if the bytes cannot be read, which is for the monitor to report."""
    with suppress(VideoError), open_video(data) as video:
        firsts = [(group.packets[0], group.skipped) for group in video.groups()]
        lead = sum(skipped * (packet.duration or 0) for packet, skipped in firsts[:1])
        return [
            _Keyframe(packet.pos, (lead + (packet.pts or 0)) * video.tick)
            for packet, _ in firsts
            if packet.pos is not None
        ]
    return None
