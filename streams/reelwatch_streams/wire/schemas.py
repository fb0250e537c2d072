"""The JSON Schema of each type of event on the alert topic, made from the classes that the events are made from."""

from itertools import product
from typing import Any, get_args

from msgspec.json import schema as schema_of

from reelwatch.model.alert import AlertKind, EndReason, Match
from reelwatch_streams.wire.events import is_wall_time
from reelwatch_streams.wire.notices import Down, Gap, Up

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string", "minLength": 1}
_TIME: Schema = {"type": "string", "format": "date-time"}
_NULL: Schema = {"type": "null"}


def schemas() -> dict[str, Schema]:
    """By event type."""
    found = {}
    for family, kind in product(("match", "repeat"), get_args(AlertKind)):
        name, reason = f"reelwatch.{family}.{kind}", schema_of(EndReason) if kind == "ended" else _NULL
        found[name] = _event(name, Match, {"detected_at": schema_of(float), "reason": reason})
    for data in (Up, Down, Gap):
        name = f"reelwatch.stream.{data.__name__.lower()}"
        found[name] = _event(name, data, {})
    return found


def _event(name: str, data: type, more: dict[str, Schema]) -> Schema:
    definitions = schema_of(data)["$defs"]
    body = definitions.pop(data.__name__)
    fields = {
        field: {"anyOf": [_TIME, _NULL]} if is_wall_time(field) else value
        for field, value in (body["properties"] | more).items()
    }
    attributes = {
        "specversion": {"const": "1.0"},
        "id": _TEXT,
        "type": {"const": name},
        "source": _TEXT | {"format": "uri-reference"},
        "subject": _TEXT,
        "time": _TIME,
        "datacontenttype": {"const": "application/json"},
        "data": body | {"properties": fields, "required": list(fields)},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": name,
        "type": "object",
        "properties": attributes,
        "required": [attribute for attribute in attributes if attribute != "time"],
        **({"$defs": definitions} if definitions else {}),
    }
