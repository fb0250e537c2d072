"""The records of the segment topic: segments, and control records that close a stream."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from reelwatch.model.alert import EndReason
from reelwatch.model.errors import ReelwatchError
from reelwatch.model.segment import End, Lost, Segment

MAX_NAME_BYTES = 255
MAX_CAUSE_BYTES = 1000
MAX_SECONDS = 10**11
"""Bounds the times in headers, and so turns away a wall-clock time given in milliseconds."""

_CONTROLS: dict[bytes, EndReason] = {b"end": "stream_ended", b"outage": "stream_interrupted"}


class RecordError(ReelwatchError):
    """A record breaks its topic's format."""


@dataclass(frozen=True, slots=True)
class Payload:
    """What a producer puts in a record."""

    key: bytes
    value: bytes = field(repr=False)
    headers: Mapping[str, bytes]

    @classmethod
    def of(cls, key: bytes | None, value: bytes | None, headers: Any) -> Self:
        """From what a client gives: headers as pairs or a mapping, and None for anything absent."""
        return cls(key or b"", value or b"", {name: data or b"" for name, data in dict(headers or ()).items()})


@dataclass(frozen=True, slots=True)
class Record:
    """A payload at its place in the segment topic."""

    payload: Payload
    partition: int
    offset: int
    timestamp: float


def check_stream_name(name: str) -> str:
    if not name.isprintable() or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise RecordError(f"a stream's name is 1 to {MAX_NAME_BYTES} bytes of printable UTF-8, not {name[:60]!r}")
    return name


def stream_of(record: Record) -> str:
    return check_stream_name(record.payload.key.decode(errors="surrogateescape"))


def encode(item: Segment | End) -> Payload:
    if isinstance(item, End):
        control = next(name for name, reason in _CONTROLS.items() if reason == item.reason)
        headers = {"control": control} | _headers({"epoch": item.epoch, "cause": item.cause})
        return Payload(item.stream.encode(), b"", headers)
    headed: dict[str, object] = {
        "epoch": item.epoch,
        "sequence": item.sequence,
        "start": item.start,
        "wall-time": item.wall_time,
        "discontinuity": 1 if item.discontinuity else None,
        "learn": item.learn,
        "originals": "\n".join(item.originals) or None,
        "run-up": item.run_up or None,
    }
    if isinstance(item, Lost):
        headed |= {"lost": item.cause, "duration": item.duration}
    return Payload(item.stream.encode(), item.data, _headers(headed))


def decode(record: Record, previous: tuple[str, int] | None) -> Segment | End:
    """Read a record. `previous` is the epoch and sequence number of the stream's last segment.

    A bare message has no sequence number. It follows on from `previous`, and aired at the record's own time.
    """
    stream, headers = stream_of(record), record.payload.headers
    epoch = headers["epoch"].decode(errors="replace") if "epoch" in headers else None
    if "control" in headers:
        if headers["control"] not in _CONTROLS:
            raise RecordError(f"header control is end or outage, not {headers['control'][:60]!r}")
        cause = headers.get("cause", b"")[:MAX_CAUSE_BYTES].decode(errors="replace")
        return End(stream, epoch, _CONTROLS[headers["control"]], cause or None)
    sequence, wall_time = _number(headers, "sequence", 2**53), _number(headers, "wall-time", MAX_SECONDS)
    if epoch is None:
        epoch = previous[0] if previous else f"{record.timestamp:.3f}-{record.offset}"
    if sequence is None:
        sequence = previous[1] + 1 if previous and previous[0] == epoch else 0
        if wall_time is None and 0 <= record.timestamp < MAX_SECONDS:
            wall_time = record.timestamp
    segment = Segment(
        stream=stream,
        sequence=int(sequence),
        data=record.payload.value,
        start=_number(headers, "start", MAX_SECONDS),
        epoch=epoch,
        wall_time=wall_time,
        discontinuity=headers.get("discontinuity") == b"1",
        learn=_number(headers, "learn", MAX_SECONDS),
        run_up=int(_number(headers, "run-up", 10**6) or 0),
        originals=_names(headers, "originals"),
    )
    if "lost" in headers and not segment.data:
        cause = headers["lost"][:MAX_CAUSE_BYTES].decode(errors="replace")
        return Lost.of(segment, cause, _number(headers, "duration", MAX_SECONDS))
    return segment


def _headers(values: Mapping[str, object]) -> dict[str, bytes]:
    return {name: str(value).encode(errors="replace") for name, value in values.items() if value is not None}


def _names(headers: Mapping[str, bytes], name: str) -> tuple[str, ...]:
    names = [line for line in headers.get(name, b"").decode(errors="surrogateescape").split("\n") if line]
    try:
        return tuple(map(check_stream_name, names))
    except RecordError as error:
        raise RecordError(f"header {name} has a stream's name on each line, and {error}") from None


def _number(headers: Mapping[str, bytes], name: str, limit: int) -> float | None:
    if name not in headers:
        return None
    try:
        if 0 <= (value := float(headers[name])) < limit:
            return value
    except ValueError:
        pass
    raise RecordError(f"header {name} is a number from 0 to {limit:,}, not {headers[name][:60]!r}")
