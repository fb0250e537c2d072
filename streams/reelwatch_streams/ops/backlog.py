"""Measures a worker's backlog with clients of its own, which go on working when the worker's consumer does not."""

import asyncio
from contextlib import suppress

from aiokafka import TopicPartition

from reelwatch_streams.kafka.clients import administering, consuming
from reelwatch_streams.kafka.outages import OUTAGES
from reelwatch_streams.kafka.rights import assigned_partitions
from reelwatch_streams.ops.health import ANSWER_SECONDS, LOOK_SECONDS
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import KafkaSettings


async def watch_backlog(settings: KafkaSettings, metrics: Metrics) -> None:
    """Runs until it is cancelled, which is when the worker begins to stop."""
    health, shared_out = metrics.health, set[int]()
    try:
        while True:
            if health.partitions is not None:
                with suppress(*OUTAGES):
                    await _measure(settings, metrics, shared_out)
                health.looked(None)
            await asyncio.sleep(LOOK_SECONDS)
    finally:
        health.phase = "stopping"


async def _measure(settings: KafkaSettings, metrics: Metrics, shared_out: set[int]) -> None:
    """`shared_out` gathers the partitions that have had a worker. Every worker counts those that never had one."""
    loop = asyncio.get_running_loop()
    async with (
        asyncio.timeout(ANSWER_SECONDS) as deadline,
        administering(settings) as admin,
        consuming(settings) as consumer,
    ):
        while True:
            (topic,) = await admin.describe_topics([settings.segments])
            numbers = {partition["partition"] for partition in topic["partitions"]}
            if numbers - shared_out:
                shared_out |= await assigned_partitions(admin, settings.group, settings.segments)
            ours = {*(metrics.health.partitions or ()), *(numbers - shared_out)}
            partitions = [TopicPartition(settings.segments, number) for number in ours]
            committed = await admin.list_consumer_group_offsets(settings.group)
            first, end = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            unread = [end[tp] - max(first[tp], committed[tp].offset if tp in committed else 0) for tp in partitions]
            metrics.backlog.set(sum(max(0, count) for count in unread))
            # A transaction's marker takes an offset that is never committed, so one offset alone is no sign of trouble.
            metrics.health.looked(sum(count for count in unread if count > 1))
            deadline.reschedule(loop.time() + LOOK_SECONDS + ANSWER_SECONDS)
            await asyncio.sleep(LOOK_SECONDS)
