"""Reads the alert topic."""

import json
import logging
from collections.abc import Callable
from typing import Any

from aiokafka import TopicPartition

from reelwatch_streams.kafka.clients import consuming
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.events import Event

log = logging.getLogger(__name__)


async def read_alerts(
    settings: KafkaSettings, on_event: Callable[[Event], None], *, from_start: bool, follow: bool
) -> None:
    count = (await prepare_topics(settings, create=follow))[settings.alerts]
    partitions = [TopicPartition(settings.alerts, number) for number in range(count)]
    async with consuming(settings, fetch_max_wait_ms=500 if follow else 10) as consumer:
        ends = await consumer.end_offsets(partitions)
        consumer.assign(partitions)
        if not from_start:
            for partition, end in ends.items():
                consumer.seek(partition, end)
        if follow:
            log.info("waiting for alerts on %s", settings.alerts)
        while follow or any([await consumer.position(partition) < end for partition, end in ends.items()]):
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    match _parse(record.value):
                        case {"specversion": _, "type": str(), "data": dict()} as event:
                            on_event(event)
                        case _:
                            log.warning("offset %d of %s is not an alert", record.offset, record.topic)


def _parse(value: bytes | None) -> Any:
    try:
        return json.loads(value or b"")
    except ValueError:
        return None
