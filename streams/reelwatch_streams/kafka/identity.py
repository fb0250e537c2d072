"""Tells a topic from an earlier one of the same name, and says how long it is."""

import asyncio
import time
from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import RequestTimedOutError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema, TaggedFields

from reelwatch_streams.kafka.clients import administering, consuming, locate
from reelwatch_streams.settings import KafkaSettings

LOOK_SECONDS = 0.5
ANSWER_SECONDS = 10

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_NO_ID = bytes(16)
_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)


def now() -> float:
    """Unlike `time.monotonic`, this runs on while the machine is suspended."""
    return time.clock_gettime(_CLOCK)


class Look(NamedTuple):
    time: float
    """When the question was asked, by `now`."""
    topic_id: str | None
    """None if there is no such topic."""
    end: int
    """The end of its first partition."""


async def look_at(settings: KafkaSettings, topic: str) -> Look:
    async with administering(settings) as admin, consuming(settings) as consumer:
        return await _look(admin, consumer, topic)


async def keep_looking(settings: KafkaSettings, topic: str, on_look: Callable[[Look], None]) -> None:
    """Until cancelled, or until Kafka fails to answer."""
    async with administering(settings) as admin, consuming(settings) as consumer:
        while True:
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    on_look(await _look(admin, consumer, topic))
            except TimeoutError:
                raise RequestTimedOutError(f"no answer about the topic {topic}") from None
            await asyncio.sleep(LOOK_SECONDS)


async def _look(admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, topic: str) -> Look:
    asked, partition = now(), TopicPartition(topic, 0)
    try:
        ((code, _, topic_id, *_),) = (await admin._send_request(_Metadata(topic))).topics
    except NotImplementedError:  # topics have ids since Kafka 2.8
        (found,) = await admin.describe_topics([topic])
        code, topic_id = found["error_code"], _NO_ID
    if code == UnknownTopicOrPartitionError.errno:
        return Look(asked, None, 0)
    if code:
        raise for_code(code)(topic)
    await locate(consumer, topic)
    end = (await consumer.end_offsets([partition]))[partition]
    if topic_id != _NO_ID:
        return Look(asked, topic_id.hex(), end)
    first = (await consumer.offsets_for_times({partition: 0}))[partition]
    return Look(asked, f"since {first.timestamp if first else None}", end)


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(16)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            CompactArray(
                ("error_code", Int16),
                ("topic", _TEXT),
                ("topic_id", _Uuid),
                ("is_internal", Boolean),
                (
                    "partitions",
                    CompactArray(
                        ("error_code", Int16),
                        ("partition", Int32),
                        ("leader", Int32),
                        ("leader_epoch", Int32),
                        ("replicas", _NODES),
                        ("isr", _NODES),
                        ("offline_replicas", _NODES),
                        _TAGS,
                    ),
                ),
                ("authorized_operations", Int32),
                _TAGS,
            ),
        ),
        ("cluster_authorized_operations", Int32),
        _TAGS,
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE, FLEXIBLE_VERSION = 3, 10, _MetadataResponse, True
    SCHEMA = Schema(
        ("topics", CompactArray(("topic_id", _Uuid), ("name", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Metadata(Request[_MetadataStruct]):  # type: ignore[misc]
    """Version 10, the first to tell a topic's id. aiokafka stops at version 5."""

    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, struct: Any) -> Any:
        return struct([(_NO_ID, self._topic, {})], False, False, False, {})
