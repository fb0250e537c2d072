"""Writes what a worker learns of its streams to the catalog topic, from which every worker indexes it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError, TopicAuthorizationFailedError

from reelwatch.model.updates import Update
from reelwatch_streams.indexing.catalog_topic import send_records
from reelwatch_streams.kafka.clients import producing
from reelwatch_streams.kafka.outages import patiently
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.tasks import exit_after

log = logging.getLogger(__name__)

RETRY_SECONDS = 60
CLOSE_SECONDS = 5


class LearnedWriter:
    """Connects when there is first something to write. A refusal stops learning, and monitoring goes on."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._clients, self._turn = settings, AsyncExitStack(), asyncio.Lock()
        self._producer: AIOKafkaProducer | None = None
        self._refused_until = 0.0

    async def write(self, updates: Sequence[Update]) -> None:
        """Waits for a broker that is away."""
        async with self._turn:
            if time.monotonic() >= self._refused_until:
                await patiently(lambda: self._send(updates))

    async def _send(self, updates: Sequence[Update]) -> None:
        topic = self._settings.catalog
        try:
            self._producer = self._producer or await self._clients.enter_async_context(producing(self._settings))
            await send_records(self._producer, self._settings, *updates)
        except KafkaError as error:
            self._producer = None  # after a failed write, the broker refuses an idempotent producer's next ones
            await self._clients.aclose()
            if isinstance(error, TopicAuthorizationFailedError):
                cause = f"this worker is not allowed Write on the topic {topic}"
            elif isinstance(error, MessageSizeTooLargeError):
                cause = f"max.message.bytes of the topic {topic} is too small"
            else:
                raise
            log.error("cannot learn streams: %s; see `reelwatch check --role learn`", cause)
            self._refused_until = time.monotonic() + RETRY_SECONDS

    async def aclose(self) -> None:
        with exit_after(CLOSE_SECONDS):
            await self._clients.aclose()
