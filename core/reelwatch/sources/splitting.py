"""Splits a segment that is too large at its I-frames, copying packets and never encoding."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import inf

import av
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources.mpegts import cut_at, is_transport_stream, padded, positions, tables
from reelwatch.sources.muxing import Cut, mux
from reelwatch.sources.remux import unpacked
from reelwatch.video.packets import Group
from reelwatch.video.soundtrack import Sound, Soundtrack

_FILL = 0.95
"""The share of the limit that pieces are planned to fill. The rest is for their containers."""


def split(segment: Segment, limit: int) -> tuple[list[Segment], float | None]:
    """Two or more pieces of a segment, or none if it cannot be split, and its seconds if it can be read.

    The pieces keep its sequence number. One is over `limit` bytes where the I-frames lie too far apart.
    """
    seconds = None
    with suppress(VideoError, av.FFmpegError), unpacked(segment) as (video, groups, soundtrack):
        if not groups:
            return [], None
        tick = float(video.time_base or 1)
        lead = groups[0].lead
        times = [0.0, *((lead + (group.packets[0].pts or 0)) * tick for group in groups[1:])]
        seconds = (lead + groups[-1].end) * tick
        if is_transport_stream(segment.data):
            firsts, parts = _cut_bytes(segment.data, groups, limit)
            run_ups = [0 if first else segment.run_up for first in firsts]
        else:
            times[0] = lead * tick
            firsts, parts = _cut_packets(video, groups, soundtrack, limit)
            run_ups = [int(bool(groups[first].run_up)) for first in firsts]
        pieces = [
            _piece(replace(segment, run_up=run_up), data, times[first], first)
            for first, data, run_up in zip(firsts, parts, run_ups, strict=True)
        ]
        return pieces, seconds
    return [], seconds


def _cut_bytes(data: bytes, groups: Sequence[Group], limit: int) -> tuple[list[int], list[bytes]]:
    """MPEG-TS is cut as it is, with its tables before each piece."""
    at = positions(data)
    starts = {0: 0} | {
        n: at[group.packets[0].dts] for n, group in enumerate(groups) if n and group.packets[0].dts in at
    }
    sizes = [end - start for start, end in pairwise([*starts.values(), len(data)])]
    indexes, head = list(starts), tables(data)
    firsts = [indexes[place] for place in _firsts(sizes, limit)]
    parts, rest = [], data
    for first in reversed(firsts[1:]):
        rest, part = cut_at(rest, starts[first])
        parts.append(padded(head + part))
    parts = [padded(rest), *reversed(parts)] if firsts else []
    return (firsts, parts) if all(len(part) < len(data) for part in parts) else ([], [])


def _cut_packets(
    video: VideoStream, groups: Sequence[Group], soundtrack: Soundtrack, limit: int
) -> tuple[list[int], list[bytes]]:
    tick = float(video.time_base or 1)
    ends = [*((group.packets[0].pts or 0) * tick for group in groups[1:]), inf]
    sounds = [
        soundtrack.take(group.packets[0], group.shift * tick, -inf, end)
        for group, end in zip(groups, ends, strict=True)
    ]
    sizes = [
        sum(packet.size for packet in group.packets)
        + sum(packet.size for track in sound for _, packet in track.packets)
        for group, sound in zip(groups, sounds, strict=True)
    ]
    firsts, parts = list(_firsts(sizes, limit)), []
    for first, end in pairwise([*firsts, len(groups)]):
        start = groups[first].packets[0].pts or 0
        # In an open group, the frames shown before the I-frame need the group before it.
        packets = [packet for group in groups[first:end] for packet in group.packets if (packet.pts or 0) >= start]
        cut = Cut(packets, start, False, None, run_up=groups[first].run_up)
        parts.append(mux(video, cut, [*map(_joined, zip(*sounds[first:end], strict=True))]))
    return firsts, parts


def _joined(parts: Sequence[Sound]) -> Sound:
    return parts[0]._replace(packets=[timed for part in parts for timed in part.packets])


def _firsts(sizes: Sequence[int], limit: int) -> Iterator[int]:
    """The groups of pictures at which pieces begin: two or more, or none if there is only one group."""
    if len(sizes) < 2:
        return
    room = min(limit * _FILL, sum(sizes) - 1)
    filled = 0
    for index, size in enumerate(sizes):
        if not index or filled + size > room:
            yield index
            filled = 0
        filled += size


def _piece(segment: Segment, data: bytes, offset: float, first: int) -> Segment:
    return replace(
        segment,
        data=data,
        start=None if segment.start is None else segment.start + offset,
        wall_time=None if segment.wall_time is None else segment.wall_time + offset,
        discontinuity=segment.discontinuity and not first,
    )
