"""Sends sources to the segment topic."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError, OutOfOrderSequenceNumber, RecordListTooLargeError

from reelwatch.model.segment import MAX_SEGMENT_BYTES
from reelwatch_streams.kafka.clients import producing
from reelwatch_streams.kafka.topics import prepare_topics, record_room
from reelwatch_streams.publish.feed import Done, Outlet, Reading
from reelwatch_streams.publish.fitting import Limit, TooLargeError
from reelwatch_streams.publish.lineup import Lineup, Steer
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.records import Payload


async def publish(
    settings: KafkaSettings, steer: Steer, stop: asyncio.Event, reading: Reading
) -> tuple[dict[str, int], bool]:
    """Returns how many segments of each stream the broker took, and whether all of every source was sent."""
    await prepare_topics(settings)
    limit = Limit(min(MAX_SEGMENT_BYTES, await record_room(settings, settings.segments)))
    async with AsyncExitStack() as clients:
        sender = _Sender(settings, clients, limit)
        lineup = Lineup(reading, Outlet(sender.send, limit))
        whole = await lineup.run(steer, stop)
    return {name: sender.segments[name] for name in lineup.names}, whole


class _Sender:
    def __init__(self, settings: KafkaSettings, clients: AsyncExitStack, limit: Limit) -> None:
        self.segments: Counter[str] = Counter()
        self._settings, self._clients, self._limit = settings, clients, limit
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()
        self._partitions: dict[bytes, int] = {}
        """A stream stays where it began, so that adding partitions does not put its records out of order."""

    async def send(self, payload: Payload, done: Done | None) -> None:
        topic, key, headers = self._settings.segments, payload.key, list(payload.headers.items())
        async with self._connecting:
            self._producer = producer = self._producer or await self._connect()
        try:
            sent = await producer.send_and_wait(topic, payload.value, key, self._partitions.get(key), headers=headers)
        except OutOfOrderSequenceNumber:
            if producer is self._producer:
                raise
            return await self.send(payload, done)  # it was queued behind another stream's refused record
        except (MessageSizeTooLargeError, RecordListTooLargeError) as error:
            if not payload.value:
                raise
            if producer is self._producer:
                self._producer = None  # a refusal leaves a hole in its sequence numbers, which the broker rejects
            # The limit was lowered since the start, or the cluster does not tell it.
            room, size = await record_room(self._settings, topic), len(payload.value)
            self._limit.bytes = min(self._limit.bytes, room if room < size else size * 9 // 10)
            raise TooLargeError from error
        self._partitions[key] = sent.partition
        self.segments[key.decode()] += bool(payload.value)
        if done:
            done()
        return None

    async def _connect(self) -> AIOKafkaProducer:
        return await self._clients.enter_async_context(producing(self._settings))
