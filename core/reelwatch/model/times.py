"""Times as people read them."""

from datetime import UTC, datetime
from typing import Literal


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def utc_time(seconds: float, timespec: Literal["milliseconds", "auto"] = "milliseconds") -> str:
    """Seconds since 1970 as an RFC 3339 time. With "auto", a whole second is written without a fraction."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=timespec).replace("+00:00", "Z")
