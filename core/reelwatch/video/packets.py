"""Reads a file's packets as groups of pictures, on one unbroken clock that starts at its first frame."""

from collections.abc import Iterator
from fractions import Fraction
from typing import TypeAlias

import av
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

VideoPacket: TypeAlias = "av.Packet[VideoStream]"

SPLICE_SECONDS = 10
"""In formats that can be joined end to end, such as MPEG-TS, a longer leap of the clock is a splice, not a pause."""


def timed_groups(container: InputContainer, video: VideoStream) -> Iterator[tuple[list[VideoPacket], bool]]:
    """Each group of pictures in decoding order, I-frame first, and whether the file was spliced just before it.

    Every packet gets a presentation time. It is negative for frames that the file's edit list hides.
    """
    frame_ticks = 1 / ((video.guessed_rate or 25) * (video.time_base or Fraction(1)))
    # These containers store no presentation times, and FFmpeg's guesses go wrong where H.264 or HEVC reorders frames.
    guessed = container.format.name in ("asf", "avi") and video.codec_context.name in ("h264", "hevc")
    shift: int | None = None
    end = 0
    for group, spliced in _groups(container, video):
        for packet in group:
            packet.duration = packet.duration or max(round(frame_ticks), 1)
        if guessed or any(packet.pts is None for packet in group):
            _infer_times(group, video, start=end - (shift or 0))
        visible = [packet.pts or 0 for packet in group if not packet.is_discard]
        if not visible:
            continue
        if shift is None or spliced:
            shift = end - max(min(visible), group[0].pts or 0)
        for packet in group:
            packet.pts = (packet.pts or 0) + shift
        end = max((packet.pts or 0) + (packet.duration or 0) for packet in group)
        yield group, spliced


def _groups(container: InputContainer, video: VideoStream) -> Iterator[tuple[list[VideoPacket], bool]]:
    """Leaves out packets that no I-frame comes before, at the start of the file or after a splice."""
    joinable = Flags.ts_discont in Flags(container.format.flags)
    leap = SPLICE_SECONDS / (video.time_base or Fraction(1))
    group: list[VideoPacket] = []
    spliced = False
    clock = None
    for packet in container.demux(video):
        if not packet.size:
            continue
        jumped = False
        if joinable and packet.dts is not None:
            jumped = clock is not None and not 0 <= packet.dts - clock <= leap
            clock = packet.dts
        if group and (jumped or packet.is_keyframe):
            yield group, spliced
            group, spliced = [], False
        spliced |= jumped
        if group or packet.is_keyframe:
            group.append(packet)
    if group:
        yield group, spliced


def _infer_times(group: list[VideoPacket], video: VideoStream, start: int) -> None:
    """Times a group whose file does not say when each frame is shown, as AVI and bare H.264 do not.

    Only a decoder knows the order. Frames that it cannot give are the leading ones of an open group.
    """
    slots = []
    for packet in group:
        slots.append(start if packet.dts is None else max(packet.dts, start))
        start = slots[-1] + (packet.duration or 1)
    order = list(range(len(group)))
    decoder = video.codec_context
    if decoder.has_b_frames:
        decoded: list[int] = []
        for index, packet in enumerate(group):
            packet.pts = index
            try:
                decoded += [frame.pts or 0 for frame in decoder.decode(packet)]
            except av.InvalidDataError:
                continue
        decoded += [frame.pts or 0 for frame in decoder.decode(None)]
        decoder.flush_buffers()
        rank = {index: place for place, index in enumerate(decoded)}
        order.sort(key=lambda index: rank.get(index, -1))
    for index, slot in zip(order, slots, strict=True):
        group[index].pts = slot
