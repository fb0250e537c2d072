"""Reads a file's packets as groups of pictures, on one unbroken clock that starts at its first frame."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError

VideoPacket: TypeAlias = "av.Packet[VideoStream]"

SPLICE_SECONDS = 10
"""In formats that can be joined end to end, such as MPEG-TS, a longer leap of the clock is a splice, not a pause."""

_WRAP = (1 << 33) / 90_000
"""MPEG-TS timestamps start again after this many seconds."""
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg draws text files as video


class Group(NamedTuple):
    """A group of pictures."""

    packets: list[VideoPacket]
    """In decoding order, I-frame first."""
    spliced: bool
    """The file's own clock leaps just before it."""
    shift: int
    """What was added to the file's own timestamps."""
    skipped: int
    """Packets just before it that were left out, for want of an I-frame."""


def picture_track(container: InputContainer) -> VideoStream:
    """The default video track, or the first. Cover art is not video."""
    tracks = [track for track in container.streams.video if not track.disposition & Disposition.attached_pic]
    if not tracks:
        raise VideoError(f"has no video, only {'cover art' if container.streams.video else 'sound or data'}")
    tracks = [track for track in tracks if track.codec_context is not None]
    if not tracks:
        raise VideoError("its video codec is not supported")
    video = max(tracks, key=lambda track: bool(track.disposition & Disposition.default))
    if video.codec_context.name in _TEXT_CODECS:
        raise VideoError("is text, not video")
    return video


def unwrapped(seconds: float) -> float:
    """The difference between two timestamps, less any wrap of the clock between them."""
    return (seconds + _WRAP / 2) % _WRAP - _WRAP / 2


def is_joinable(container: InputContainer) -> bool:
    """Whether files of this format can be joined end to end, so that their clock may leap."""
    return Flags.ts_discont in Flags(container.format.flags)


def demux(container: InputContainer, *tracks: Stream) -> Iterator["av.Packet[Any]"]:
    """The packets that hold data, of the given tracks or of all."""
    for packet in container.demux(*tracks):
        if packet.size:
            yield packet
        elif packet.dts is None and packet.pos is None:
            break  # PyAV's mark of the end. If tracks have appeared since the start, what follows it may raise


def timed_groups(
    container: InputContainer, video: VideoStream, packets: Iterable[VideoPacket] | None = None
) -> Iterator[Group]:
    """The groups of the whole track, or of some `packets` of it.

    Every packet gets a presentation time. It is negative for frames that the file's edit list hides.
    """
    frame_ticks = max(round(1 / ((video.guessed_rate or 25) * (video.time_base or Fraction(1)))), 1)
    # These containers store no presentation times, and FFmpeg's guesses go wrong where H.264 or HEVC reorders frames.
    guessed = container.format.name in ("asf", "avi") and video.codec_context.name in ("h264", "hevc")
    shift: int | None = None
    end = 0
    for group, spliced, skipped in _groups(container, video, packets or demux(container, video)):
        for packet in group:
            packet.duration = packet.duration or frame_ticks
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
        yield Group(group, spliced, shift, skipped)


def _groups(
    container: InputContainer, video: VideoStream, packets: Iterable[VideoPacket]
) -> Iterator[tuple[list[VideoPacket], bool, int]]:
    """Leaves out packets that no I-frame comes before, at the start of the file or after a splice."""
    joinable = is_joinable(container)
    leap = int(SPLICE_SECONDS / (video.time_base or Fraction(1)))
    group: list[VideoPacket] = []
    spliced, skipped = False, 0
    clock = None
    for packet in packets:
        jumped = False
        if joinable and packet.dts is not None:
            jumped = clock is not None and not 0 <= packet.dts - clock <= leap
            clock = packet.dts
        if group and (jumped or packet.is_keyframe):
            yield group, spliced, skipped
            group, spliced, skipped = [], False, 0
        spliced |= jumped
        if group or packet.is_keyframe:
            group.append(packet)
        else:
            skipped += 1
    if group:
        yield group, spliced, skipped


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
