"""Stream time: seconds from a stream's first frame, whatever its timestamps do."""

from dataclasses import dataclass

from reelwatch.model.segment import Segment
from reelwatch.video.footage import LOOK_INTERVAL, Screening
from reelwatch.video.packets import JITTER, unwrapped

_MAX_LEAP = 600.0
"""A timestamp further ahead than this was reset, rather than following a gap."""
MAX_HOLD = 2.0
"""At a variable frame rate a frame may stay this long. A longer time without one is a gap."""


@dataclass(slots=True)
class Clock:
    epoch: str = ""
    sequence: int | None = None
    """That of the last segment placed."""
    end: float = 0.0
    """The stream time at which it ended."""
    timestamp: float = 0.0
    """The same moment on the video's own clock."""
    duration: float = 0.0
    wall_origin: float | None = None
    """The wall-clock time of stream time 0, going by the last segment that gave one."""
    hold: float = 0.0
    """The longest that a frame of the last segment stayed."""
    looked: float = 0.0
    """The stream time of its last look."""

    def place(self, segment: Segment, screening: Screening) -> tuple[float, float]:
        """Return the stream time of the segment's first decodable frame, and the seconds unseen before it."""
        first = self.sequence is None
        if segment.start is not None:
            start = segment.start + screening.lead
        elif self.sequence is None:
            start = 0.0
        else:
            leap = unwrapped(screening.timestamp - self.timestamp)
            follows = not segment.discontinuity and -JITTER <= leap <= _MAX_LEAP
            missing = (segment.sequence - self.sequence - 1) * self.duration if segment.epoch else 0.0
            start = self.end + (leap if follows else missing + screening.lead)
        # A segment does not say how long its last frame stays, so its other frames are the guide.
        adjacent = self.sequence == segment.sequence - 1 and not (segment.discontinuity or screening.lead)
        held = min(max(self.hold, screening.hold), MAX_HOLD) if adjacent else 0.0
        held = min(held, self.looked + LOOK_INTERVAL + JITTER - self.end)
        unseen = 0.0 if first or start - self.end <= max(JITTER, held) else start - self.end
        self.hold, self.looked = screening.hold, start + max((look.time for look in screening.looks), default=0.0)
        self.sequence, self.duration = segment.sequence, screening.duration
        self.end, self.timestamp = start + screening.duration, screening.timestamp + screening.duration
        if segment.wall_time is not None:
            self.wall_origin = segment.wall_time + screening.lead - start
        return start, unseen

    def wall(self, time: float) -> float | None:
        return None if self.wall_origin is None else round(self.wall_origin + time, 3)
