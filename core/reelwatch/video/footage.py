"""A segment as the monitor sees it: a few looks at once, and every tenth of a second on demand."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, takewhile
from typing import Self

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES
from reelwatch.video.decode import RATE, open_video
from reelwatch.video.picture import FINE_STEPS, REACH, Picture

LOOK_INTERVAL = 2.01
"""No longer stretch goes unseen. The hundredth lets 60 frames at 29.97 a second count as 2 s."""
MAX_SEGMENT_SECONDS = 600.0
HISTORY_SECONDS, HISTORY_BYTES = 20.0, 64 << 20

_MAX_EXACT_SECONDS = 30.0
"""Every frame of a longer segment would take too much memory."""
_DECODED_SECONDS = 5.0
"""How long a segment's dense samples are kept."""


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


def screen(data: bytes) -> Screening:
    """Decode I-frames, and between them only as much as it takes to look every LOOK_INTERVAL."""
    if len(data) > MAX_SEGMENT_BYTES:
        raise VideoError(f"has {len(data):,} bytes; the limit is {MAX_SEGMENT_BYTES:,}")
    with open_video(data) as video:
        groups = list(video.groups())
        if not groups:
            raise VideoError("has no I-frame")
        last = max(groups[-1].packets, key=lambda packet: packet.pts or 0)
        end = (last.pts or 0) + (last.duration or 0)
        if end * video.tick > MAX_SEGMENT_SECONDS:
            raise VideoError(f"lasts {end * video.tick:,.0f} s; the limit is {MAX_SEGMENT_SECONDS:.0f} s")
        looks: list[Picture] = []
        interval = LOOK_INTERVAL / video.tick
        for group, until in zip(groups, [*(group.packets[0].pts or 0 for group in groups[1:]), end], strict=True):
            if looks and until * video.tick - looks[-1].time <= LOOK_INTERVAL:
                continue
            stamps = [packet.pts or 0 for packet in group.packets]
            wanted = _plan(sorted(stamp for stamp in stamps if stamp >= max(stamps[0], 0)), until, interval)
            needed = group.packets[: max(map(stamps.index, wanted), default=-1) + 1]
            for frame in video.frames((packet, packet.pts in wanted) for packet in needed):
                if frame.pts is not None and frame.pts in wanted:
                    looks.append(video.picture(frame, frame.pts * video.tick))
        if not looks:
            raise VideoError("has no frame that can be decoded")
        lead = groups[0].skipped * (last.duration or 0)
        shown = sorted(packet.pts or 0 for group in groups for packet in group.packets)
        hold = max((after - stamp for stamp, after in pairwise(shown)), default=0) * video.tick
        return Screening(-groups[0].shift * video.tick, lead * video.tick, end * video.tick, looks, hold)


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
    """A segment placed in stream time."""

    data: bytes = field(repr=False)
    start: float
    """The time of the first frame that can be decoded."""
    end: float
    looks: list[Picture]
    _pictures: dict[bool, list[Picture]] = field(default_factory=dict, repr=False)

    @classmethod
    def place(cls, data: bytes, screening: Screening, start: float) -> Self:
        looks = [replace(look, time=start + look.time) for look in screening.looks]
        return cls(data, start, start + screening.duration, looks)

    def pictures(self, exact: bool) -> list[Picture]:
        """The dense samples, decoded on first use. `exact` decodes every frame, and gives each sample those around."""
        exact = exact and self.end - self.start <= _MAX_EXACT_SECONDS
        if exact not in self._pictures:
            steps, decoded = FINE_STEPS if exact else 1, list[Picture]()
            with suppress(VideoError), open_video(self.data) as video:  # past any damage, what was decoded is used
                samples = video.sample(steps * RATE, rough=not exact)
                decoded += takewhile(lambda picture: picture.time < self.end - self.start, samples)
            lumas = [picture.luma for picture in decoded[:1] * REACH + decoded + decoded[-1:] * REACH] if exact else []
            self._pictures[exact] = [
                replace(picture, time=self.start + picture.time, around=tuple(lumas[step : step + 2 * REACH + 1]))
                for step, picture in islice(enumerate(decoded), 0, None, steps)
            ]
        return self._pictures[exact]

    def release(self) -> None:
        self._pictures.clear()


class History:
    """A stream's last few segments, kept so that a match can be traced back to where it began."""

    def __init__(self) -> None:
        self.segments: list[Footage] = []

    @property
    def start(self) -> float:
        return self.segments[0].start

    @property
    def end(self) -> float:
        return self.segments[-1].end

    def append(self, footage: Footage) -> None:
        self.segments.append(footage)
        while len(self.segments) > 2 and (
            footage.start - self.segments[0].end >= HISTORY_SECONDS
            or sum(len(kept.data) for kept in self.segments) > HISTORY_BYTES
        ):
            del self.segments[0]
        for old in self.segments:
            if footage.start - old.end >= _DECODED_SECONDS:
                old.release()

    def pictures(self, start: float, end: float, exact: bool) -> list[Picture]:
        """The dense samples from `start` to before `end`."""
        touched = (footage for footage in self.segments if footage.end > start + 0.01 and footage.start < end - 0.01)
        return [picture for footage in touched for picture in footage.pictures(exact) if start <= picture.time < end]

    def walk(self, time: float, step: int, exact: bool) -> Iterator[Picture]:
        """The dense samples after `time` (step 1) or before it (step -1), nearest first, decoded when reached."""
        for footage in self.segments[::step]:
            if footage.end - 0.11 > time if step > 0 else footage.start + 0.01 < time:
                yield from (
                    picture for picture in footage.pictures(exact)[::step] if (picture.time - time) * step > 0.01
                )

    def look_before(self, time: float) -> Picture | None:
        earlier = (look for footage in self.segments[::-1] for look in footage.looks[::-1] if look.time < time)
        return next(earlier, None)
