"""Alerts as CloudEvents 1.0 in structured JSON."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from reelwatch.alert import Alert

Event = dict[str, Any]
CONTENT_TYPE = "application/cloudevents+json"


def to_event(alert: Alert) -> Event:
    match = alert.match
    data = asdict(match) | {
        "wall_start": _timestamp(match.wall_start),
        "wall_end": _timestamp(match.wall_end),
        "detected_at": alert.detected_at,
        "reason": alert.reason,
    }
    time = {} if alert.wall_time is None else {"time": _timestamp(alert.wall_time)}
    return {
        "specversion": "1.0",
        "id": alert.id,
        "type": f"reelwatch.match.{alert.kind}",
        "source": stream_source(match.stream),
        "subject": match.reference,
        **time,
        "datacontenttype": "application/json",
        "data": _rounded(data),
    }


def stream_source(stream: str) -> str:
    return f"/reelwatch/streams/{quote(stream, safe='')}"


def _timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_rounded(item) for item in value]
    return round(float(value), 3) if isinstance(value, float) else value
