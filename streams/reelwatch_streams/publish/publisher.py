"""Sends sources to the segment topic."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from reelwatch_streams.kafka.clients import producing
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.publish.feed import feed
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.records import Payload


async def publish(
    settings: KafkaSettings,
    sources: Mapping[str, str],
    stop: asyncio.Event,
    *,
    realtime: bool,
    timeout: float,
    learn: float | None = None,
) -> tuple[Counter[str], bool]:
    """Returns how many segments of each stream the broker took, and whether every source could be read."""
    await prepare_topics(settings)
    segments: Counter[str] = Counter()
    async with producing(settings) as producer:

        async def send(payload: Payload) -> None:
            headers = list(payload.headers.items())
            await producer.send_and_wait(settings.segments, payload.value, payload.key, headers=headers)
            segments[payload.key.decode()] += bool(payload.value)

        return segments, await feed(sources, send, stop, realtime=realtime, timeout=timeout, learn=learn)
