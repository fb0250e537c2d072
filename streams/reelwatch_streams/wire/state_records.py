"""The records of the state topic. The value is a line of JSON, then the monitor's snapshot.

Reelwatch 0.1.0 stops at a field of that line that it does not know. Every later field therefore travels in the header
`more`, so that its workers can share a group with these during an upgrade.
"""

import json
from typing import Any

import msgspec

from reelwatch.model.errors import FormatError
from reelwatch.model.formats import STATE_TOPIC
from reelwatch_streams.wire.records import Payload, RecordError
from reelwatch_streams.wire.stream_state import StreamState

_LINE = "stream", "partition", "offset", "timestamp", "last", "recent", "silent", "attempts", "revision"
_LINE_WATCH_LOG = "status", "epoch", "sequence", "span", "loss", "cause", "lost_until"


def encode_state(state: StreamState, group: str, writer: str) -> Payload:
    """`writer` is part of the key, so that compaction never lets one worker's old state replace another's newer."""
    more = msgspec.to_builtins(state, builtin_types=(bytes,))
    snapshot = more.pop("snapshot") or b""
    line = {name: more.pop(name) for name in _LINE}
    line["coverage"] = {name: more["coverage"].pop(name) for name in _LINE_WATCH_LOG}
    headers = {"format": str(STATE_TOPIC.writes).encode(), "more": _json(more)}
    return Payload(_json([group, state.stream, writer]), _json(line) + b"\n" + snapshot, headers)


def decode_state(payload: Payload, group: str) -> StreamState | None:
    """None for a tombstone, and for whatever is not this group's. Raises RecordError if its own cannot be read."""
    if not payload.value or not payload.key.startswith(b"[" + _json(group) + b","):
        return None
    line, _, snapshot = payload.value.partition(b"\n")
    try:
        STATE_TOPIC.check(int(payload.headers.get("format", b"0")))
        fields, more = json.loads(line), json.loads(payload.headers.get("more", b"{}"))
        watch_log = fields["coverage"] | more.get("coverage", {})
        return msgspec.convert(fields | more | {"coverage": watch_log, "snapshot": snapshot or None}, StreamState)
    except (FormatError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise RecordError(str(error)) from error


def _json(value: Any) -> bytes:
    """Names and causes may hold lone surrogates, which msgspec's own encoder refuses."""
    return json.dumps(value).encode()
