"""The topics that a worker writes: alerts, dead letters and stream states."""

import asyncio
import json
import logging
import uuid
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from aiokafka import ConsumerRecord
from aiokafka.errors import MessageSizeTooLargeError
from faust.types import TopicT

from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.kafka.clients import Reader, reading
from reelwatch_streams.kafka.outages import OUTAGES, patiently
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import plural
from reelwatch_streams.wire.events import CONTENT_TYPE, Event
from reelwatch_streams.wire.records import MAX_NAME_BYTES, Payload, Record, RecordError
from reelwatch_streams.wire.state_records import decode_state, encode_state
from reelwatch_streams.wire.stream_state import StreamState

log = logging.getLogger(__name__)

STATE_FETCH_BYTES = 8 * 2**20
"""A state can be some hundreds of kilobytes while a match is open."""


class Client(Protocol):
    """What the transport needs of the Faust app."""

    def topic(self, name: str, /) -> TopicT: ...

    def committed_offset(self, topic: str, partition: int) -> int: ...


class KafkaTransport(Transport):
    """Its reads wait for a broker that is away."""

    def __init__(self, app: Client, settings: KafkaSettings) -> None:
        self._app, self._settings = app, settings
        self._writer = uuid.uuid4().hex[:12]
        self._alerts = app.topic(settings.alerts)
        self._dead_letters = app.topic(settings.dead_letters)
        self._state = app.topic(settings.state)
        self._loaded = 0
        """How far the state topic has been read."""

    async def alert(self, stream: str, events: Sequence[Event]) -> None:
        headers = {"content-type": CONTENT_TYPE.encode()}
        await _send(self._alerts, (Payload(stream.encode(), json.dumps(event).encode(), headers) for event in events))

    async def dead_letter(self, record: Record, cause: str) -> None:
        payload, topic = record.payload, self._settings.segments
        log.warning("dead letter from %s, partition %d, offset %d: %s", topic, record.partition, record.offset, cause)
        why = {"cause": cause[:1000], "topic": topic, "partition": record.partition, "offset": record.offset}
        headers = {f"dead-letter-{name}": str(value).encode(errors="replace") for name, value in why.items()}
        try:
            await _send(self._dead_letters, [Payload(payload.key, payload.value, {**payload.headers, **headers})])
        except MessageSizeTooLargeError:  # where a cluster caps all topics alike, the added headers can be too much
            headers["dead-letter-omitted-bytes"] = str(len(payload.value)).encode()
            await _send(self._dead_letters, [Payload(payload.key[:MAX_NAME_BYTES], b"", headers)])

    async def save(self, states: Collection[StreamState]) -> None:
        await _send(self._state, (encode_state(state, self._settings.group, self._writer) for state in states))

    async def load(self) -> dict[str, StreamState]:
        """The newest state of each of the group's streams, among those that were saved since the last call."""
        return await patiently(self._load)

    async def recall(self, stream: str, partition: int, offsets: Sequence[int]) -> dict[int, Record]:
        async def read() -> dict[int, Record]:
            found = {}
            async with self._reading_singly(partition) as reader:
                for offset in (offset for offset in offsets if offset in reader.kept):
                    async for record, *_ in reader.read(offset, offset + 1):
                        found[record.offset] = Record(
                            _payload(record), partition, record.offset, record.timestamp / 1000
                        )
            return {offset: record for offset, record in found.items() if record.payload.key == stream.encode()}

        return await patiently(read)

    async def unread(self, partition: int, position: int | None) -> range | None:
        if position is None:
            position = self._app.committed_offset(self._settings.segments, partition)
        try:
            async with self._reading_singly(partition) as reader:
                start = max(position, reader.kept.start)
                async for _ in reader.read(start):  # a transaction's marker takes an offset, but is no record
                    return range(position, reader.kept.stop)
        except OUTAGES:
            return None
        return range(position, position)

    async def expired(self, partition: int, offset: int) -> bool:
        async def look() -> bool:
            async with self._reading_singly(partition) as reader:
                return offset < reader.kept.start

        return await patiently(look)

    async def _load(self) -> dict[str, StreamState]:
        settings, newest, unreadable = self._settings, dict[str, StreamState](), list[str]()
        async with reading(settings, settings.state, max_partition_fetch_bytes=STATE_FETCH_BYTES) as reader:
            kept = reader.kept
            async for records in reader.read(self._loaded if kept.start <= self._loaded <= kept.stop else kept.start):
                for record in records:
                    try:
                        state = decode_state(_payload(record), settings.group)
                    except RecordError as error:
                        unreadable.append(f"offset {record.offset}: {error}")
                        continue
                    if state and state.age >= newest.get(state.stream, state).age:
                        newest[state.stream] = state
        if unreadable:
            count = plural(len(unreadable), "unreadable record")
            log.warning("passed over %s of %s; the first is at %s", count, settings.state, unreadable[0])
        self._loaded = kept.stop
        return newest

    def _reading_singly(self, partition: int) -> AbstractAsyncContextManager[Reader]:
        """A broker sends the first batch whatever its size, so other streams' video is not fetched."""
        return reading(self._settings, self._settings.segments, partition, max_partition_fetch_bytes=1)


def _payload(record: ConsumerRecord) -> Payload:
    return Payload.of(record.key, record.value, record.headers)


async def _send(topic: TopicT, payloads: Iterable[Payload]) -> None:
    """Faust only queues a record. The future that it returns says whether the broker took it."""
    receipts = []
    for item in payloads:
        message = topic.as_future_message(item.key, item.value, headers=dict(item.headers))
        message.add_done_callback(asyncio.Future.exception)  # it fails too, which asyncio would log as unhandled
        receipts.append(await topic.publish_message(message, wait=False))
    await asyncio.gather(*receipts)
