"""Faust's aiokafka driver, adjusted for records of a megabyte that come in a backlog."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from faust.transport.drivers import aiokafka
from faust.types import TP

FETCH_WAIT_MS = 200


class _Thread(aiokafka.AIOKafkaConsumerThread):
    logger = logging.getLogger("faust")

    def _create_worker_consumer(self, transport: aiokafka.Transport) -> Any:
        """A fetch for idle partitions holds up the busy ones while it waits, which Faust fixes at 1.5 s."""
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        return consumer

    async def on_thread_stop(self) -> None:
        with suppress(asyncio.CancelledError):  # aiokafka lets one out when stopped while the broker is away
            await super().on_thread_stop()


class _Consumer(aiokafka.Consumer):
    logger = logging.getLogger("faust")

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def on_buffer_full(self, tp: TP) -> None:
        """Faust would pause the partition and sleep for a second. The full buffer is back-pressure enough."""


class Driver(aiokafka.Transport):
    Consumer = _Consumer
