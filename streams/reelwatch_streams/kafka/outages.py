"""Waiting for a broker that is away. A worker that has started does so, since a restart would not help."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError

from reelwatch_streams.kafka.clients import DENIALS, UnreachableError

log = logging.getLogger(__name__)

T = TypeVar("T")

OUTAGES = KafkaError, UnreachableError, OSError
"""What the clients raise when a broker dies. Which one depends on the moment. TimeoutError is an OSError."""
RETRY_SECONDS = 0.5


async def patiently(job: Callable[[], Awaitable[T]]) -> T:
    """Do a job again until Kafka lets it finish. A denial of access is raised, as waiting does not cure it."""
    told = False
    while True:
        try:
            return await job()
        except DENIALS:
            raise
        except OUTAGES as error:
            if not told:
                log.warning("waiting for Kafka: %s", str(error) or "it gave no answer")
            told = True
            await asyncio.sleep(RETRY_SECONDS)


@contextmanager
def patient_connections() -> Iterator[None]:
    """Meanwhile every new client waits for the broker. Faust makes its own, and crashes if one cannot connect."""
    bootstrap = AIOKafkaClient.bootstrap
    AIOKafkaClient.bootstrap = lambda client: patiently(lambda: bootstrap(client))
    try:
        yield
    finally:
        AIOKafkaClient.bootstrap = bootstrap
