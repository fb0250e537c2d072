"""Reads a file's packets as groups of pictures, on one unbroken clock that starts at its first frame."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.video.h26x import Bitstream, VideoPacket, joined

SPLICE_SECONDS = 10
"""In formats that can be joined end to end, such as MPEG-TS, a longer leap of the clock is a splice, not a pause."""

JITTER = 0.25
"""Times that lie closer than this many seconds follow each other."""
ASSUMED_RATE = 25
"""Frames a second, where a stream does not say."""
LONGEST_LEADING = 0.2
"""In an open group, the frames shown before the I-frame need the group before. So many seconds are left out."""

_MOST_RATE = 1000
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
    lead: int
    """How long the packets just before it lasted that were left out, for want of an I-frame."""
    run_up: list[VideoPacket]
    """Copies of the group before it, if decoding cannot begin at this one, as in an intra refresh."""

    @property
    def end(self) -> int:
        return end_of(self.packets)


def end_of(packets: Iterable[VideoPacket]) -> int:
    return max((packet.pts or 0) + (packet.duration or 0) for packet in packets)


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


def is_untimed(container: InputContainer, video: VideoStream) -> bool:
    """Whether this is a bare stream that gives no frame rate."""
    return container.format.name in ("h264", "hevc") and not 0 < (video.codec_context.framerate or 0) <= _MOST_RATE


def demux(container: InputContainer, *tracks: Stream) -> Iterator["av.Packet[Any]"]:
    """The packets that hold data, of the given tracks or of all. One of video holds a whole frame."""
    videos = {track.index: Bitstream(track) for track in container.streams.video if track.codec_context is not None}
    for packet in container.demux(*tracks):
        if packet.size:
            yield from (
                video.frames(cast(VideoPacket, packet)) if (video := videos.get(packet.stream_index)) else (packet,)
            )
        elif packet.dts is None and packet.pos is None:
            break  # PyAV's mark of the end. If tracks have appeared since the start, what follows it may raise
    for video in videos.values():
        yield from video.rest()


class Timing:
    """One unbroken clock for a source's containers, each of which goes on where the one before it ended."""

    def __init__(self, run_up: int = 0) -> None:
        """The first `run_up` groups are there only so that the next decodes."""
        self._run_up, self._end = run_up, 0
        self._shift: int | None = None

    def groups(
        self, container: InputContainer, video: VideoStream, packets: Iterable[VideoPacket] | None = None
    ) -> Iterator[Group]:
        """The groups of the whole track, or of some `packets` of it.

        Every packet gets a presentation time. It is negative for frames that the file's edit list hides.
        """
        bitstream, tick = Bitstream(video), video.time_base or Fraction(1)
        before: list[VideoPacket] = []
        spliced, leapt, skipped = self._shift is not None, False, 0
        for group, leaps, left_out, following in _timed(container, video, packets or demux(container, video)):
            run_up, spliced, leapt, skipped = before, spliced or leaps, leapt or leaps, skipped + left_out
            leans = following is not None and (self._run_up or _leans_on(group, following, bitstream, tick))
            before = [joined(packet) for packet in group] if leans else []  # copies, since muxing changes a packet
            visible = [packet.pts or 0 for packet in group if not packet.is_discard]
            if self._run_up:
                self._run_up, skipped = self._run_up - 1, 0
            elif visible and not run_up and not bitstream.decodes_alone(group[0]):
                skipped += end_of(group) - min(visible)
            elif visible:
                first = min(visible) if run_up else max(min(visible), group[0].pts or 0)
                if self._shift is None:
                    self._shift = -first
                elif spliced and (leapt or not 0 <= (first + self._shift - self._end) * tick <= SPLICE_SECONDS):
                    self._shift = self._end + skipped - first
                for packet in run_up + group:
                    packet.pts = (packet.pts or 0) + self._shift
                self._end = end_of(group)
                yield Group(group, spliced, self._shift, skipped, run_up)
                spliced, leapt, skipped = False, False, 0


def _leans_on(group: list[VideoPacket], keyframe: VideoPacket, bitstream: Bitstream, tick: Fraction) -> bool:
    """Whether too much would be lost of the group that a keyframe begins, without this one before it."""
    shown = keyframe.pts or 0
    leading = min(shown - end_of(group), shown - (shown if keyframe.dts is None else keyframe.dts))
    return leading * tick > LONGEST_LEADING or not bitstream.decodes_alone(keyframe)


_Untimed = tuple[list[VideoPacket], bool, int, "VideoPacket | None"]
"""A group, whether the clock leaps before it, the ticks left out there, and the keyframe that follows on from it."""


def _timed(container: InputContainer, video: VideoStream, packets: Iterable[VideoPacket]) -> Iterator[_Untimed]:
    """Gives a length and a time to the packets that have none, on the file's own clock."""
    untimed = is_untimed(container, video)
    rate = video.guessed_rate if video.guessed_rate and not untimed else ASSUMED_RATE
    frame_ticks, end = max(round(1 / (rate * (video.time_base or Fraction(1)))), 1), 0
    # These containers store no presentation times, and FFmpeg's guesses go wrong where H.264 or HEVC reorders frames.
    guessed = container.format.name in ("asf", "avi") and video.codec_context.name in ("h264", "hevc")
    for group, leaps, skipped, following in _groups(container, video, packets, frame_ticks):
        for packet in group:
            if untimed:
                packet.pts = packet.dts = None
            packet.duration = frame_ticks if untimed else packet.duration or frame_ticks
        if guessed or any(packet.pts is None for packet in group):
            _infer_times(group, video, start=end)
        end = end_of(group)
        yield group, leaps, skipped, following


def _groups(
    container: InputContainer, video: VideoStream, packets: Iterable[VideoPacket], frame_ticks: int
) -> Iterator[_Untimed]:
    """Leaves out packets that no keyframe comes before, at the start, after a splice, or after others were lost."""
    joinable = is_joinable(container)
    leap, jitter = (seconds / float(video.time_base or 1) for seconds in (SPLICE_SECONDS, JITTER))
    group: list[VideoPacket] = []
    spliced, skipped = False, 0
    clock, damaged = None, False
    left_out: VideoPacket | None = None
    for packet in packets:
        jumped = lost = False
        if joinable and packet.dts is not None:
            step, clock = 0 if clock is None else packet.dts - clock, packet.dts
            jumped, lost = not 0 <= step <= leap, step > jitter and (damaged or packet.is_corrupt)
        damaged = packet.is_corrupt
        if group and (jumped or lost or packet.is_keyframe):
            yield group, spliced, skipped, None if jumped or lost else packet
            group, spliced, skipped = [], False, 0
        spliced |= jumped
        if left_out is not None and not jumped:
            skipped += frame_ticks if left_out.dts is None or packet.dts is None else max(packet.dts - left_out.dts, 0)
        left_out = None if group or packet.is_keyframe else packet
        if left_out is None:
            group.append(packet)
    if group:
        yield group, spliced, skipped, None


def _infer_times(group: list[VideoPacket], video: VideoStream, start: int) -> None:
    """Times a group whose file does not say when each frame is shown, as AVI and bare H.264 do not.

    Only a decoder knows the order. Frames that it cannot give are the leading ones of an open group.
    """
    slots = []
    for packet in group:
        slots.append(start if packet.dts is None else max(packet.dts, start))
        start = slots[-1] + (packet.duration or 1)
    order = list(range(len(group)))
    if video.codec_context.has_b_frames:  # the track's own decoder may be in use
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(video.codec_context.name, "r"))
        decoder.extradata, decoder.thread_count = video.codec_context.extradata, 1
        decoded: list[int] = []
        for index, packet in enumerate(group):
            packet.pts = index
            try:
                decoded += [frame.pts or 0 for frame in decoder.decode(packet)]
            except av.InvalidDataError:
                continue
        decoded += [frame.pts or 0 for frame in decoder.decode(None)]
        rank = {index: place for place, index in enumerate(decoded)}
        order.sort(key=lambda index: rank.get(index, -1))
    for index, slot in zip(order, slots, strict=True):
        group[index].pts = slot
