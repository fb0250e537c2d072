"""Kafka clients. How every one of them reaches the cluster is decided here alone."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

import aiokafka.admin.client
import aiokafka.client
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from aiokafka.protocol.metadata import MetadataRequest

from reelwatch.model.errors import ReelwatchError
from reelwatch.model.segment import MAX_SEGMENT_BYTES
from reelwatch_streams.kafka.security import connection_options, faust_credentials, why_unreachable
from reelwatch_streams.settings import KafkaSettings

MAX_RECORD_BYTES = MAX_SEGMENT_BYTES + 2**16
"""A segment with its key and headers."""
REQUEST_SECONDS = 60
SEE_CHECK = "`reelwatch check` lists the topics and ACLs that are needed"
DENIALS = TopicAuthorizationFailedError, GroupAuthorizationFailedError, ClusterAuthorizationFailedError

# aiokafka has no option for this. A client would have the broker make a deleted topic again, with the wrong settings.
for _module in aiokafka.client, aiokafka.admin.client:
    _module.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


class UnreachableError(ReelwatchError):
    """No broker could be connected to."""


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": list(settings.brokers),
        "client_id": "reelwatch",
        "request_timeout_ms": REQUEST_SECONDS * 1000,
        **connection_options(settings),
    }


def faust_options(settings: KafkaSettings) -> dict[str, Any]:
    """The same as `client_options`, in Faust's words."""
    return {
        "broker": [f"aiokafka://{broker}" for broker in settings.brokers],
        "broker_credentials": faust_credentials(settings),
        "broker_client_id": "reelwatch",
        "broker_request_timeout": REQUEST_SECONDS,
        "producer_request_timeout": REQUEST_SECONDS,
    }


@contextmanager
def plain_errors(settings: KafkaSettings) -> Iterator[None]:
    """Report the client's errors in one line that names the broker."""
    brokers = ",".join(settings.brokers)
    try:
        yield
    except KafkaConnectionError as error:
        raise ReelwatchError(f"cannot reach Kafka at {brokers}") from error
    except DENIALS as error:
        raise ReelwatchError(f"Kafka at {brokers} denied access ({error}); {SEE_CHECK}") from error
    except KafkaError as error:
        raise ReelwatchError(f"Kafka at {brokers}: {error}") from error


@asynccontextmanager
async def administering(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    """Every command's first client, and so the one that explains a failure to connect."""
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        try:
            await admin.start()
        except KafkaConnectionError as error:
            raise UnreachableError(await why_unreachable(settings)) from error
        yield admin
    finally:
        await admin.close()


@asynccontextmanager
async def producing(settings: KafkaSettings) -> AsyncIterator[AIOKafkaProducer]:
    producer = AIOKafkaProducer(**client_options(settings), enable_idempotence=True, max_request_size=MAX_RECORD_BYTES)
    try:
        await producer.start()
        yield producer
    finally:
        await producer.stop()


@asynccontextmanager
async def consuming(settings: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer outside any group. Its fetches return at once by default, so that none delays a seek."""
    defaults = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 10}
    consumer = AIOKafkaConsumer(**client_options(settings), **(defaults | options))
    try:
        await consumer.start()
        yield consumer
    finally:
        await asyncio.gather(consumer.stop(), return_exceptions=True)  # it raises CancelledError if the broker is away


async def locate(consumer: AIOKafkaConsumer, topic: str) -> None:
    """Learn a topic's leaders. Otherwise the first request about it fails, and is only sent again after 100 ms."""
    await consumer._client.add_topic(topic)


class Reader:
    """Reads one partition and never another: aiokafka can hang in `stop` just after a change of assignment."""

    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition, kept: range) -> None:
        self.kept = kept
        """The offsets that the partition held when the reader was opened."""
        self._consumer, self._partition = consumer, partition

    def seek(self, offset: int) -> None:
        if not self._consumer.assignment():
            self._consumer.assign([self._partition])
        self._consumer.seek(self._partition, offset)

    async def poll(self, seconds: float) -> tuple[list[ConsumerRecord], int]:
        """The next records, if any come in time, and the next offset. That also passes transactions' markers."""
        records = (await self._consumer.getmany(timeout_ms=seconds * 1000)).get(self._partition, [])
        return records, await self._consumer.position(self._partition)

    async def read(self, start: int, stop: int | None = None) -> AsyncIterator[list[ConsumerRecord]]:
        """Batches of records from `start`, until `stop` is reached or passed. By default that is the end of `kept`."""
        self.seek(start)
        stop, heard = self.kept.stop if stop is None else stop, time.monotonic()
        while start < stop:
            records, start = await self.poll(1)
            if records:
                yield records
                heard = time.monotonic()
            elif time.monotonic() - heard > REQUEST_SECONDS:
                raise KafkaConnectionError(f"no records from {self._partition.topic}")


@asynccontextmanager
async def reading(settings: KafkaSettings, topic: str, number: int = 0, **options: Any) -> AsyncIterator[Reader]:
    partition = TopicPartition(topic, number)
    async with consuming(settings, **options) as consumer:
        await locate(consumer, topic)
        first, end = await consumer.beginning_offsets([partition]), await consumer.end_offsets([partition])
        yield Reader(consumer, partition, range(first[partition], end[partition]))
