"""A segment as the monitor sees it: a few looks at once, and every tenth of a second on demand."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise, takewhile
from typing import Self

import av

from reelwatch.model.errors import VideoError
from reelwatch.model.ranges import Range, without
from reelwatch.model.segment import MAX_SEGMENT_BYTES
from reelwatch.video.decode import RATE, Video, open_video
from reelwatch.video.h26x import VideoPacket
from reelwatch.video.packets import JITTER, Group
from reelwatch.video.picture import FINE_STEPS, REACH, Picture
from reelwatch.video.sharp import Sharp
from reelwatch.video.sound import Piece, read_sound

LOOK_INTERVAL = 2.01
"""No longer stretch goes unseen. The hundredth lets 60 frames at 29.97 a second count as 2 s."""
MAX_SEGMENT_SECONDS = 600.0

_MAX_EXACT_SECONDS = 30.0
"""Every frame of a longer segment would take too much memory."""
_MAX_SHARP_BYTES = 192 << 20


@dataclass(frozen=True, slots=True)
class Screening:
    """The first sight of a segment. Times count from its first frame that can be decoded."""

    timestamp: float
    """That frame's time on the video's own clock."""
    lead: float
    """Seconds before it that cannot be decoded, as when a stream is joined between I-frames."""
    duration: float
    looks: list[Picture]
    hold: float = 0.0
    """The longest that one frame is followed by no other."""
    blind: tuple[Range, ...] = ()
    """Where there is no picture to look at for longer than LOOK_INTERVAL."""
    run_up: int = 0


def screen(data: bytes, run_up: int = 0) -> Screening:
    """Decode I-frames, and between them only as much as it takes to look every LOOK_INTERVAL."""
    if len(data) > MAX_SEGMENT_BYTES:
        raise VideoError(f"has {len(data):,} bytes; the limit is {MAX_SEGMENT_BYTES:,}")
    with open_video(data, run_up=run_up) as video:
        groups = _independent_groups(video)
        if not groups:
            raise VideoError("has no I-frame")
        end = groups[-1].end
        if end * video.tick > MAX_SEGMENT_SECONDS:
            raise VideoError(f"lasts {end * video.tick:,.0f} s; the limit is {MAX_SEGMENT_SECONDS:.0f} s")
        looks: list[Picture] = []
        interval = LOOK_INTERVAL / video.tick
        shown = sorted((packet for group in groups for packet in group.packets), key=lambda packet: packet.pts or 0)
        hold = max(((after.pts or 0) - (packet.pts or 0) for packet, after in pairwise(shown)), default=0)
        # Where the frame rate varies, the last frame may stay as long as any other did.
        latest = end + (min(hold, round(interval)) if hold * video.tick > JITTER else 0)
        for group, until in zip(groups, [*(group.packets[0].pts or 0 for group in groups[1:]), latest], strict=True):
            if looks and until * video.tick - looks[-1].time <= LOOK_INTERVAL:
                continue
            stamps = [packet.pts or 0 for packet in group.packets]
            wanted = _plan(sorted(stamp for stamp in stamps if stamp >= max(stamps[0], 0)), until, interval)
            needed = group.packets[: max(map(stamps.index, wanted), default=-1) + 1]
            before = video.run_up(group) if video.needs_run_up(group) else ()
            for frame in video.frames(chain(before, ((packet, packet.pts in wanted) for packet in needed))):
                if frame.pts is not None and frame.pts in wanted:
                    looks.append(video.picture(frame, frame.pts * video.tick))
        if not looks:
            raise VideoError("has no frame that can be decoded")
        timestamp, lead, duration, held = (
            ticks * video.tick for ticks in (-groups[0].shift, groups[0].lead, end, hold)
        )
        return Screening(timestamp, lead, duration, looks, held, _blind(shown, looks, video.tick, duration), run_up)


def _independent_groups(video: Video) -> list[Group]:
    """The groups of an intra refresh count as one, since each needs the one before."""
    groups: list[Group] = []
    for group in video.groups():
        if groups and not group.lead and video.needs_run_up(group):
            groups[-1].packets.extend(group.packets)
        else:
            groups.append(group)
    return groups


def _blind(shown: list[VideoPacket], looks: list[Picture], tick: float, duration: float) -> tuple[Range, ...]:
    """Frames may be missing, or fail to decode. One that the video itself says stays long is still on view."""
    lengths = {(packet.pts or 0) * tick: (packet.duration or 0) * tick for packet in shown}
    unseen = without([(0.0, duration)], [(look.time, look.time + lengths[look.time]) for look in looks])
    return tuple((start, end) for start, end in unseen if end - start > LOOK_INTERVAL)


def _plan(shown: list[int], until: int, interval: float) -> list[int]:
    """The timestamps to look at in a group of pictures that lasts until `until`."""
    looks = shown[:1]
    while looks and until - looks[-1] > interval and looks[-1] < shown[-1]:
        # The last look comes as early as will do, since the frames after it are never decoded.
        latest, enough = bisect_right(shown, looks[-1] + interval) - 1, bisect_left(shown, until - interval)
        looks.append(shown[max(min(latest, enough), bisect_right(shown, looks[-1]))])
    return looks


@dataclass(slots=True)
class Footage:
    """A segment placed in stream time. All but its looks is decoded on first use, and kept for a while."""

    data: bytes = field(repr=False)
    start: float
    """The time of the first frame that can be decoded."""
    end: float
    looks: list[Picture]
    timestamp: float
    """`start` on the video's own clock."""
    run_up: int = 0
    blind: tuple[Range, ...] = ()
    _pictures: dict[bool, list[Picture]] = field(default_factory=dict, repr=False)
    _spaced: list[Sharp] = field(default_factory=list, repr=False)
    _sharp: list[Sharp] = field(default_factory=list, repr=False)
    _sharp_range: tuple[float, float] = 0.0, 0.0
    _sound: list[Piece] | None = field(default=None, repr=False)

    @classmethod
    def place(cls, data: bytes, screening: Screening, start: float) -> Self:
        looks = [replace(look, time=start + look.time) for look in screening.looks]
        blind = tuple((start + first, start + last) for first, last in screening.blind)
        return cls(data, start, start + screening.duration, looks, screening.timestamp, screening.run_up, blind)

    def pictures(self, exact: bool) -> list[Picture]:
        """The dense samples. `exact` decodes every frame, and gives each sample those around it."""
        exact = exact and self.end - self.start <= _MAX_EXACT_SECONDS
        if exact not in self._pictures:
            self._decode(self.start) if exact else self._decode_roughly()
        return self._pictures[exact]

    def spaced(self) -> list[Sharp]:
        """A frame for about each LOOK_INTERVAL, which costs nothing beside the rough samples."""
        self.pictures(exact=False)
        return self._spaced

    def sharp(self, start: float, end: float) -> list[Sharp]:
        """Every frame between two times. Ask in order of time, as a long segment's frames are not all kept."""
        start, end = max(start, self.start), min(end, self.end)
        if not self._sharp_range[0] <= start <= end <= self._sharp_range[1]:
            self._decode(start)
        return [frame for frame in self._sharp if start <= frame.time <= end]

    def sound(self) -> list[Piece]:
        if self._sound is None:
            self._sound = list(read_sound(self.data, self.timestamp - self.start))
        return self._sound

    def release_sharp(self, before: float) -> None:
        self._sharp = [frame for frame in self._sharp if frame.time >= before]
        self._sharp_range = max(self._sharp_range[0], before), self._sharp_range[1]

    def release(self) -> None:
        self._pictures, self._spaced, self._sharp, self._sharp_range, self._sound = {}, [], [], (0.0, 0.0), None

    def _decode_roughly(self) -> None:
        def keep(frame: av.VideoFrame, time: float) -> None:
            if time >= len(self._spaced) * LOOK_INTERVAL - 0.1:
                self._spaced.append(video.sharp(frame, self.start + time))

        decoded = list[Picture]()
        with (
            suppress(VideoError),
            open_video(self.data, run_up=self.run_up) as video,
        ):  # past any damage, what was decoded is used
            decoded += self._own(video.sample(rough=True, tap=keep))
        self._pictures[False] = decoded

    def _decode(self, sharp_from: float) -> None:
        def keep(frame: av.VideoFrame, time: float) -> None:
            if self.start + time < sharp_from or self._sharp_range[1] < self.end:
                return
            self._sharp.append(video.sharp(frame, self.start + time))
            if len(self._sharp) * self._sharp[0].bytes > _MAX_SHARP_BYTES:
                self._sharp_range = sharp_from, self.start + time

        self._sharp, self._sharp_range = [], (sharp_from, self.end)
        short, decoded = self.end - self.start <= _MAX_EXACT_SECONDS, list[Picture]()
        with suppress(VideoError), open_video(self.data, deblock=True, run_up=self.run_up) as video:
            for picture in self._own(video.sample(FINE_STEPS * RATE if short else 1, every=True, tap=keep)):
                if short:
                    decoded.append(picture)
                elif self._sharp_range[1] < self.end:
                    break
        if short:
            lumas = [picture.luma for picture in decoded[:1] * REACH + decoded + decoded[-1:] * REACH]
            self._pictures[True] = [
                replace(picture, around=tuple(lumas[step : step + 2 * REACH + 1]))
                for step, picture in islice(enumerate(decoded), 0, None, FINE_STEPS)
            ]

    def _own(self, samples: Iterator[Picture]) -> Iterator[Picture]:
        within = takewhile(lambda picture: picture.time < self.end - self.start, samples)
        return (replace(picture, time=self.start + picture.time) for picture in within)
