"""When a stream that hangs or kills its monitor process is set aside, and for how long.

The time is counted in the stream's own video, so it is the same for a live stream, a recording and a replay.
"""

from msgspec.structs import replace

from reelwatch_streams.wire.stream_state import Hangs, Placement

ASIDE_AFTER = 2
"""A stream is set aside at this many hangs, and again at each one after."""
FORGIVEN_AFTER = 30
"""Hangs are forgotten once this many segments in a row were monitored."""
FIRST_TIMEOUTS, MOST_TIMEOUTS = 2, 30
"""How long it is set aside, in segment timeouts. The first makes up for the time lost, and each next is double."""
USUAL_SEGMENT_SECONDS = 2.0


def after_hang(hangs: Hangs, cause: str, timeout: int) -> Hangs:
    count = hangs.count + 1
    if count < ASIDE_AFTER:
        return Hangs(count)
    timeouts = min(FIRST_TIMEOUTS * 2 ** (count - ASIDE_AFTER), MOST_TIMEOUTS)
    return Hangs(count, aside_seconds=float(timeouts * timeout), cause=cause)


def after_success(hangs: Hangs) -> Hangs:
    if not hangs.count:
        return hangs
    since = hangs.monitored_since + 1
    return Hangs(hangs.count, since) if since < FORGIVEN_AFTER else Hangs()


def after_passing(hangs: Hangs, seconds: float) -> Hangs:
    return replace(hangs, aside_seconds=max(round(hangs.aside_seconds - seconds, 1), 0.0))


def guess_duration(last: Placement | None) -> float:
    """Of a segment that is not decoded. The last one that was may have been cut short."""
    return last.end - last.start if last and last.end - last.start >= 0.5 else USUAL_SEGMENT_SECONDS
