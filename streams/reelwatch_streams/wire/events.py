"""Alerts and notices as CloudEvents 1.0 in structured JSON."""

from dataclasses import MISSING, asdict, fields
from typing import Any
from urllib.parse import quote

from reelwatch.model.alert import Alert, Match
from reelwatch.model.times import utc_time
from reelwatch_streams.wire.notices import Notice
from reelwatch_streams.wire.records import MAX_SECONDS

Event = dict[str, Any]
CONTENT_TYPE = "application/cloudevents+json"


def to_event(item: Alert | Notice) -> Event:
    if isinstance(item, Notice):
        stream = item.data.stream
        return _event(item.id, f"stream.{item.kind}", stream, stream, item.time, asdict(item.data))
    match = item.match
    data = asdict(match) | {"detected_at": item.detected_at, "reason": item.reason}
    kind = f"{'repeat' if item.repeat else 'match'}.{item.kind}"
    return _event(item.id, kind, match.stream, match.reference, item.wall_time, data)


def to_ended(latest: Event, detected_at: float, wall_time: float | None) -> Event:
    """The `ended` of a match that its monitor cannot end. It says of the match what its latest event said."""
    data, family = latest["data"], latest["type"].split(".")[1]
    ended = _event(f"{data['match_id']}.ended", f"{family}.ended", data["stream"], latest["subject"], wall_time, {})
    # An event of an earlier release lacks some fields. Their defaults say that nothing is known.
    unknown = {field.name: _rounded(field.default) for field in fields(Match) if field.default is not MISSING}
    return ended | {"data": unknown | data | {"detected_at": round(detected_at, 2), "reason": "stream_interrupted"}}


def is_wall_time(field: str) -> bool:
    """Such a field is seconds since 1970 in the code, and an RFC 3339 time in an event."""
    return field.startswith("wall_")


def _event(id: str, kind: str, stream: str, subject: str, seconds: float | None, data: dict[str, Any]) -> Event:
    time = _timestamp(seconds)
    return {
        "specversion": "1.0",
        "id": id,
        "type": f"reelwatch.{kind}",
        "source": stream_source(stream),
        "subject": subject,
        **({"time": time} if time else {}),
        "datacontenttype": "application/json",
        "data": {name: _timestamp(value) if is_wall_time(name) else _rounded(value) for name, value in data.items()},
    }


def stream_source(stream: str) -> str:
    return f"/reelwatch/streams/{quote(stream, safe='')}"


def _timestamp(seconds: float | None) -> str | None:
    if seconds is None or not 0 <= seconds < 2 * MAX_SECONDS:
        return None
    return utc_time(seconds)


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_rounded(item) for item in value]
    return round(float(value), 3) if isinstance(value, float) else value
