"""Writes what a worker learns of its streams to the catalog topic, from which every worker indexes it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer
from aiokafka.errors import TopicAuthorizationFailedError

from reelwatch.model.updates import Update
from reelwatch_streams.indexing.catalog_topic import send_records
from reelwatch_streams.kafka.clients import producing
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.tasks import exit_after

log = logging.getLogger(__name__)

RETRY_SECONDS = 60
CLOSE_SECONDS = 5


class LearnedWriter:
    """Connects when there is first something to write. A denial stops learning, and monitoring goes on."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._clients, self._turn = settings, AsyncExitStack(), asyncio.Lock()
        self._producer: AIOKafkaProducer | None = None
        self._denied_until = 0.0

    async def write(self, updates: Sequence[Update]) -> None:
        async with self._turn:
            if time.monotonic() < self._denied_until:
                return
            self._producer = self._producer or await self._clients.enter_async_context(producing(self._settings))
            try:
                await send_records(self._producer, self._settings, *updates)
            except TopicAuthorizationFailedError:
                log.error(
                    "cannot learn streams: this worker is not allowed Write on the topic %s; "
                    "see `reelwatch check --role learn`",
                    self._settings.catalog,
                )
                self._denied_until, self._producer = time.monotonic() + RETRY_SECONDS, None
                await self._clients.aclose()

    async def aclose(self) -> None:
        with exit_after(CLOSE_SECONDS):
            await self._clients.aclose()
