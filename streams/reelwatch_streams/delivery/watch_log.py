"""Keeps account of what was watched of one stream. It reads no clock, so a replay gives the same notices."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from reelwatch.model.segment import Segment
from reelwatch_streams.wire.notices import Down, DownReason, Gap, GapReason, Notice, Up

JITTER = 0.25
"""Segments that lie closer than this many seconds follow each other."""
WALL_JITTER = 10.0
"""The same for wall-clock times, which may be no more than the moments at which records were sent."""


class Placement(NamedTuple):
    """Where the monitor placed a segment."""

    start: float
    end: float
    wall_start: float | None
    timestamp: float
    """Its start on the video's own clock."""
    unseen: float
    """The seconds before it that the monitor found missing. A frame that merely stayed long does not count."""


@dataclass(frozen=True, slots=True)
class WatchLog:
    status: Literal["new", "up"] | DownReason = "new"
    epoch: str | None = None
    sequence: int | None = None
    """That of the epoch's last segment that was watched."""
    span: Placement | None = None
    loss: GapReason | None = None
    """What first kept a segment since then from being watched."""
    cause: str | None = None
    lost_until: float = 0.0
    """About where the last such segment ended."""

    def repeats(self, segment: Segment) -> bool:
        """Whether a segment is repeated or late."""
        return segment.epoch == self.epoch and self.sequence is not None and segment.sequence <= self.sequence

    def enter(self, epoch: str) -> "WatchLog":
        return self if epoch == self.epoch else WatchLog(self.status, epoch)

    def lose(self, reason: GapReason, cause: str | None, start: float | None = None) -> Self:
        """Note a segment that came and was not watched. Its gap is told once its end is known."""
        end, duration = (self.span.end, self.span.end - self.span.start) if self.span else (0.0, 0.0)
        until = (max(self.lost_until, end) if start is None else start) + duration
        first = self if self.loss else replace(self, loss=reason, cause=cause)
        return replace(first, lost_until=max(until, self.lost_until))

    def breaks(self, segment: Segment, span: Placement) -> bool:
        """Whether anything went unwatched before a segment."""
        last = self.span
        if last is None:
            return segment.sequence > 0 and span.start > JITTER
        if span.start - last.end > JITTER and (span.unseen or segment.sequence - 1 != self.sequence):
            return True
        # Where the video's timestamps were reset, only the wall clock can tell how much is missing.
        reset = abs(span.timestamp - last.timestamp - (last.end - last.start)) > JITTER
        before, after = _wall(last, last.end), span.wall_start
        return reset and before is not None and after is not None and after - before > WALL_JITTER

    def watch(self, segment: Segment, span: Placement, time: float) -> tuple["WatchLog", list[Notice]]:
        stream, place, notices = segment.stream, (segment.epoch, segment.sequence), []
        if self.breaks(segment, span):
            start = min(self.span.end, span.start) if self.span else 0.0
            wall_start = _wall(self.span, start) or _wall(span, start)
            reason = self.loss or ("down" if self.span and self.status != "up" else "missing")
            gap = Gap(stream, segment.epoch, start, span.start, wall_start, span.wall_start, reason, self.cause)
            notices.append(_notice(gap, time, self.sequence, *place))
        if self.status != "up":
            notices.append(_notice(Up(stream, segment.epoch, span.start, span.wall_start), time, *place))
        return WatchLog("up", *place, span), notices

    def close(self, stream: str, reason: DownReason, cause: str | None, time: float) -> tuple["WatchLog", list[Notice]]:
        """A stream that is down already is told of again only if the reason is another."""
        last, notices = self.span, list[Notice]()
        if reason == self.status or (reason in ("silence", "restarted") and self.status not in ("new", "up")):
            return self, notices
        place = self.epoch or time, self.sequence
        end = last.end if last else None
        wall_end = _wall(last, last.end) if last else None
        if self.loss and self.epoch and self.lost_until - (end or 0.0) > JITTER:
            times = end or 0.0, self.lost_until, wall_end, _wall(last, self.lost_until)
            notices.append(_notice(Gap(stream, self.epoch, *times, self.loss, self.cause), time, *place, reason))
        down = Down(stream, self.epoch, end, wall_end, reason, cause or self.cause)
        notices.append(_notice(down, time, *place, reason))
        if reason in ("ended", "restarted"):
            return WatchLog(reason, self.epoch), notices
        return WatchLog(reason, self.epoch, self.sequence, last), notices


def _wall(span: Placement | None, time: float) -> float | None:
    return None if span is None or span.wall_start is None else span.wall_start + time - span.start


def _notice(data: Up | Down | Gap, time: float, *place: object) -> Notice:
    digest = hashlib.sha256(json.dumps([data.stream, *place]).encode()).hexdigest()[:20]
    return Notice(f"{digest}.{type(data).__name__.lower()}", time, data)
