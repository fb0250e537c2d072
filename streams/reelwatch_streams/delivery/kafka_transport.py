"""The topics that a worker writes: alerts, dead letters and stream states."""

import asyncio
import json
import logging
import uuid
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Protocol

from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError
from faust.types import TopicT

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.delivery.state import Recent, StreamState, trim
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.watch_log import Placement, WatchLog
from reelwatch_streams.kafka.clients import reading
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.events import CONTENT_TYPE, Event
from reelwatch_streams.wire.records import Payload, Record

log = logging.getLogger(__name__)

STATE_FORMAT = b"2"


class Client(Protocol):
    """What the transport needs of the Faust app."""

    def topic(self, name: str, /) -> TopicT: ...

    def committed_offset(self, topic: str, partition: int) -> int: ...


class KafkaTransport(Transport):
    def __init__(self, app: Client, settings: KafkaSettings) -> None:
        self._app, self._settings = app, settings
        self._writer = uuid.uuid4().hex[:12]
        """Part of each state's key, so that compaction never lets one worker's old state replace another's newer."""
        self._alerts = app.topic(settings.alerts)
        self._dead_letters = app.topic(settings.dead_letters)
        self._state = app.topic(settings.state)
        self._saved: dict[str, StreamState] = {}
        self._saved_offset = 0

    async def alert(self, stream: str, events: Sequence[Event]) -> None:
        headers = {"content-type": CONTENT_TYPE.encode()}
        await _send(self._alerts, (Payload(stream.encode(), json.dumps(event).encode(), headers) for event in events))

    async def dead_letter(self, record: Record, cause: str) -> None:
        payload, topic = record.payload, self._settings.segments
        log.warning("dead letter from %s, partition %d, offset %d: %s", topic, record.partition, record.offset, cause)
        why = {"cause": cause[:1000], "topic": topic, "partition": record.partition, "offset": record.offset}
        headers = {f"dead-letter-{name}": str(value).encode(errors="replace") for name, value in why.items()}
        await _send(self._dead_letters, [Payload(payload.key, payload.value, {**payload.headers, **headers})])

    async def save(self, states: Collection[StreamState]) -> None:
        await _send(self._state, map(self._encode, states))

    async def load(self) -> dict[str, StreamState]:
        """The newest saved state of each of the group's streams."""
        async with reading(self._settings, self._settings.state) as reader:
            async for records in reader.read(max(self._saved_offset, reader.kept.start)):
                latest = {record.key: record for record in records}
                for state in filter(None, map(self._decode, latest.values())):
                    if state.age >= self._saved.get(state.stream, state).age:
                        self._saved[state.stream] = state
                self._saved_offset = records[-1].offset + 1
        trim(self._saved)
        return self._saved

    async def recall(self, state: StreamState) -> dict[int, Record]:
        settings, found = self._settings, {}
        # A broker sends the first batch whatever its size, so other streams' video in between is not fetched.
        async with reading(settings, settings.segments, state.partition, max_partition_fetch_bytes=1) as reader:
            for offset in (entry.offset for entry in state.recent if entry.offset in reader.kept):
                async for record, *_ in reader.read(offset, offset + 1):
                    payload = Payload.of(record.key, record.value, record.headers)
                    found[record.offset] = Record(payload, record.partition, record.offset, record.timestamp / 1000)
        return found

    async def unread(self, partition: int, position: int | None) -> range | None:
        topic = self._settings.segments
        if position is None:
            position = self._app.committed_offset(topic, partition)
        try:
            async with reading(self._settings, topic, partition, max_partition_fetch_bytes=1) as reader:
                start = max(position, reader.kept.start)
                async for _ in reader.read(start):  # a transaction's marker takes an offset, but is no record
                    return range(position, reader.kept.stop)
        except KafkaError:
            return None
        return range(position, position)

    async def expired(self, partition: int, offset: int) -> bool:
        with suppress(KafkaError):  # it only names a gap's reason, which is not worth stopping for
            async with reading(self._settings, self._settings.segments, partition) as reader:
                return offset < reader.kept.start
        return False

    def _encode(self, state: StreamState) -> Payload:
        """The value is a line of JSON, then the monitor's snapshot."""
        fields = asdict(state)
        snapshot = fields.pop("snapshot") or b""
        key = json.dumps([self._settings.group, state.stream, self._writer]).encode()
        return Payload(key, json.dumps(fields).encode() + b"\n" + snapshot, {"format": STATE_FORMAT})

    def _decode(self, record: ConsumerRecord) -> StreamState | None:
        if dict(record.headers).get("format") != STATE_FORMAT:
            raise ReelwatchError(f"the topic {record.topic} has another format than this version reads; delete it")
        if json.loads(record.key)[0] != self._settings.group:
            return None
        line, _, snapshot = record.value.partition(b"\n")
        fields = json.loads(line)
        last, recent = fields.pop("last"), fields.pop("recent")
        coverage, revision = fields.pop("coverage"), fields.pop("revision")
        span = coverage.pop("span")
        return StreamState(
            **fields,
            last=(last[0], last[1]) if last else None,
            snapshot=snapshot or None,
            recent=tuple(Recent(*entry) for entry in recent),
            coverage=WatchLog(**coverage, span=Placement(*span) if span else None),
            revision=(revision[0], revision[1]),
        )


async def _send(topic: TopicT, payloads: Iterable[Payload]) -> None:
    """Faust's `send` only queues a record. The future that it returns says whether the broker took it."""
    receipts = [await topic.send(key=item.key, value=item.value, headers=dict(item.headers)) for item in payloads]
    await asyncio.gather(*receipts)
