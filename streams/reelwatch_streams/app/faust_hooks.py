"""Every use of what Faust and aiokafka do not promise to keep. tests/app/test_faust_hooks.py fails when one moves."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn, TypeVar, cast

import faust
import mode
from faust.app import BootStrategy
from faust.transport.drivers import aiokafka
from faust.types import TP, EventT, TransportT
from mode.utils.queues import FlowControlEvent, ThrowableQueue

FETCH_WAIT_MS = 200

T = TypeVar("T")


class App(faust.App):
    """A Faust app with no web server, tables or files of its own, which stops when an agent fails."""

    logger = logging.getLogger("faust")
    drain: Callable[[], Awaitable[None]] | None = None
    """Awaited before partitions are given up. Events that it leaves unacknowledged are not waited for."""

    def __init__(self, id: str, **settings: Any) -> None:
        super().__init__(
            id,
            env={},  # Faust would otherwise obey variables such as BROKER_URL
            web_enabled=False,
            key_serializer="raw",
            value_serializer="raw",
            agent_supervisor=mode.CrashingSupervisor,  # the default one acknowledges the event that failed
            stream_buffer_maxsize=4,
            **settings,
        )

    def _create_directories(self) -> None:
        pass

    async def until_crashed(self) -> NoReturn:
        """Raise what an agent or a service failed with, once one has."""
        await self._crashed.wait()
        raise self.crash_reason or RuntimeError("the Faust app crashed")

    def abandon(self, error: BaseException) -> None:
        """Mark every service as failed, so that stopping waits for no acknowledgement."""
        self._crash(error)

    def committed_offset(self, topic: str, partition: int) -> int:
        """Where the group goes on in a partition, as last known here."""
        return cast(aiokafka.Consumer, self.consumer)._committed_offset.get(TP(topic, partition)) or 0


class _NoKafka(BootStrategy):
    enable_kafka = False


class EmbeddedApp(App):
    """An app that makes no connection to a broker."""

    BootStrategy = _NoKafka

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


class KafkaApp(App):
    """An app that reads from a broker."""

    def _new_transport(self) -> TransportT:
        return _Driver(self.conf.broker_consumer, self)


class SteadyChannel(faust.Channel[T]):
    """An in-memory channel that, unlike Faust's own, is not emptied when partitions move."""

    @cached_property
    def queue(self) -> ThrowableQueue[Any]:
        return ThrowableQueue(maxsize=1, flow_control=FlowControlEvent(initially_suspended=False))


def drop_value(event: EventT[Any]) -> None:
    """An event has to be kept until it is acknowledged, but the video in it need not be."""
    event.value = event.message.value = None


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

    async def wait_empty(self) -> None:
        """Faust would wait for every event that an agent has taken, even behind a stream that hangs."""
        if self.app.crashed:  # the consumer is closing, and would cancel a commit in mid-flight
            return
        if not self.should_stop and (drain := cast(App, self.app).drain):
            await drain()
            self.unacked.clear()
        await super().wait_empty()

    def on_buffer_full(self, tp: TP) -> None:
        """Faust would pause the partition and sleep for a second. The full buffer is back-pressure enough."""


class _Driver(aiokafka.Transport):
    """Faust's aiokafka driver, adjusted for records of a megabyte that come in a backlog."""

    Consumer = _Consumer
