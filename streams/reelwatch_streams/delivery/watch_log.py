"""Keeps account of what was watched of one stream. It reads no clock, so a replay gives the same notices."""

import hashlib
import json
from collections.abc import Iterable

from msgspec.structs import replace

from reelwatch.model.ranges import Range
from reelwatch.model.segment import Segment
from reelwatch_streams.wire.notices import Down, DownReason, Gap, GapReason, Notice, Up
from reelwatch_streams.wire.stream_state import Placement, WatchLog

JITTER = 0.25
"""Segments that lie closer than this many seconds follow each other."""
WALL_JITTER = 10.0
"""The same for wall-clock times, which may be no more than the moments at which records were sent."""
TELL_SECONDS = 30.0
"""A gap that may last is told as it begins, and then in pieces of this length."""

Entry = tuple[WatchLog, list[Notice]]
"""The log after something happened, and what there is to tell of it."""


def repeats(log: WatchLog, segment: Segment) -> bool:
    """Whether a segment is repeated or late."""
    return segment.epoch == log.epoch and log.sequence is not None and segment.sequence <= log.sequence


def enter(log: WatchLog, epoch: str) -> WatchLog:
    return log if epoch == log.epoch else WatchLog(log.status, epoch)


def reached(log: WatchLog) -> float:
    """About where the last segment that came ended, whether or not it was monitored."""
    return max(_end(log), log.lost_until)


def lose(
    log: WatchLog, reason: GapReason, cause: str | None, start: float | None = None, duration: float | None = None
) -> WatchLog:
    """Note a segment that came and was not monitored. Its gap is told once its end is known."""
    if duration is None:
        duration = log.placement.end - log.placement.start if log.placement else 0.0
    until = (reached(log) if start is None else start) + duration
    first = log if log.loss else replace(log, loss=reason, cause=cause)
    return replace(first, lost_until=max(until, log.lost_until))


def breaks(log: WatchLog, segment: Segment, placement: Placement) -> bool:
    """Whether anything went unmonitored before a segment."""
    last = log.placement
    if last is None:
        return segment.sequence > 0 and placement.start > JITTER
    if placement.start - last.end > JITTER and (placement.unseen or segment.sequence - 1 != log.sequence):
        return True
    # Where the video's timestamps were reset, only the wall clock can tell how much is missing.
    reset = abs(placement.timestamp - last.timestamp - (last.end - last.start)) > JITTER
    before, after = wall_time(last, last.end), placement.wall_start
    return reset and before is not None and after is not None and after - before > WALL_JITTER


def watch(log: WatchLog, segment: Segment, placement: Placement, time: float, catalog_fault: str | None) -> Entry:
    """Note a segment that was monitored. With a fault in the catalog, it does not count as watched."""
    stream, place, broken = segment.stream, (segment.epoch, segment.sequence), breaks(log, segment, placement)
    fault_goes_on = bool(catalog_fault and log.catalog_fault and not broken)
    notices = [] if fault_goes_on else _catalog_gap(log, stream, time)
    if broken and (log.told_until <= _end(log) or placement.start - log.told_until > JITTER):
        start = min(_untold(log), placement.start)
        walls = wall_time(log.placement, start) or wall_time(placement, start), placement.wall_start
        gap = Gap(stream, segment.epoch, start, placement.start, *walls, _reason(log), log.cause)
        notices.append(_notice(gap, time, log.sequence, *place))
    if log.status != "up":
        notices.append(_notice(Up(stream, segment.epoch, placement.start, placement.wall_start), time, *place))
    if not catalog_fault:
        return WatchLog("up", *place, placement), notices
    since = log.fault_since if fault_goes_on else placement.start
    log = WatchLog("up", *place, placement, catalog_fault=catalog_fault, fault_since=since)
    if fault_goes_on and placement.end - since < TELL_SECONDS - JITTER:
        return log, notices
    return replace(log, fault_since=placement.end), notices + _catalog_gap(log, stream, time)


def blind(log: WatchLog, stream: str, ranges: Iterable[Range], time: float) -> Entry:
    """Within the segment that was just monitored, these times had no picture to look at."""
    cause = "frames are missing or cannot be decoded"
    return log, [notice for start, end in ranges for notice in _gap(log, stream, start, end, "missing", cause, time)]


def set_aside(log: WatchLog, segment: Segment, cause: str | None, duration: float, time: float) -> Entry:
    """Note a segment, of about this duration, that was passed over because its stream is set aside."""
    stream, notices, begins = segment.stream, list[Notice](), log.loss != "set_aside"
    start = reached(log) if segment.start is None else segment.start
    if begins:
        notices += _catalog_gap(log, stream, time)
        notices += _gap(log, stream, _untold(log), start, _reason(log), log.cause, time)
        log = replace(log, loss="set_aside", cause=cause, told_until=max(start, _untold(log)), catalog_fault=None)
    log = replace(log, lost_until=max(start + duration, log.lost_until))
    if begins or log.lost_until - _untold(log) >= TELL_SECONDS - JITTER:
        notices += _gap(log, stream, _untold(log), log.lost_until, "set_aside", log.cause, time)
        log = replace(log, told_until=log.lost_until)
    return log, notices


def forgotten(log: WatchLog, stream: str, start: float, cause: str, time: float) -> list[Notice]:
    """What the monitor had seen from `start` on was lost before it was reported."""
    return _gap(log, stream, start, _end(log), "monitor_failed", cause, time)


def close(log: WatchLog, stream: str, reason: DownReason, cause: str | None, time: float) -> Entry:
    """A stream that is down already is told of again only if the reason is another."""
    if reason == log.status or (reason in ("silence", "restarted") and log.status not in ("new", "up")):
        return log, []
    last, notices = log.placement, _catalog_gap(log, stream, time)
    place, start = (log.epoch or time, log.sequence), _untold(log)
    if log.loss and log.epoch and log.lost_until - start > JITTER:
        times = start, log.lost_until, wall_time(last, start), wall_time(last, log.lost_until)
        notices.append(_notice(Gap(stream, log.epoch, *times, log.loss, log.cause), time, *place, reason))
    end, wall_end = (last.end, wall_time(last, last.end)) if last else (None, None)
    notices.append(_notice(Down(stream, log.epoch, end, wall_end, reason, cause or log.cause), time, *place, reason))
    if reason in ("ended", "restarted"):
        return WatchLog(reason, log.epoch), notices
    return WatchLog(reason, log.epoch, log.sequence, last, told_until=log.told_until), notices


def wall_time(placement: Placement | None, time: float) -> float | None:
    if placement is None or placement.wall_start is None:
        return None
    return placement.wall_start + time - placement.start


def _end(log: WatchLog) -> float:
    return log.placement.end if log.placement else 0.0


def _untold(log: WatchLog) -> float:
    """Where the stretch begins that was neither monitored nor told as a gap."""
    return max(_end(log), log.told_until)


def _reason(log: WatchLog) -> GapReason:
    return log.loss or ("down" if log.placement and log.status != "up" else "missing")


def _catalog_gap(log: WatchLog, stream: str, time: float) -> list[Notice]:
    if not log.catalog_fault:
        return []
    return _gap(log, stream, log.fault_since, _end(log), "catalog", log.catalog_fault, time, shortest=0.0)


def _gap(
    log: WatchLog,
    stream: str,
    start: float,
    end: float,
    reason: GapReason,
    cause: str | None,
    time: float,
    shortest: float = JITTER,
) -> list[Notice]:
    """A replay may meet other faults than the first run did, so the id stands for all that the gap says."""
    if end - start <= shortest:
        return []
    walls = wall_time(log.placement, start), wall_time(log.placement, end)
    gap = Gap(stream, log.epoch or "", start, end, *walls, reason, cause)
    return [_notice(gap, time, log.epoch, reason, cause, round(start, 3), round(end, 3))]


def _notice(data: Up | Down | Gap, time: float, *place: object) -> Notice:
    digest = hashlib.sha256(json.dumps([data.stream, *place]).encode()).hexdigest()[:20]
    return Notice(f"{digest}.{type(data).__name__.lower()}", time, data)
