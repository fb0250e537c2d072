"""The two Faust agents. They are the same on Kafka and embedded."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, cast

import faust
from faust.types import ChannelT, EventT, StreamT

from reelwatch.model.updates import Batch, Update, forgetting
from reelwatch_streams.app.faust_hooks import App, SteadyChannel, drop_value
from reelwatch_streams.delivery.commit import Learn
from reelwatch_streams.delivery.pipeline import Pipeline
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.indexing.indexer import Indexer
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import exit_after, race
from reelwatch_streams.wire.records import Payload, Record

STOP_SECONDS = 25


class Agents:
    """`share` sends what is learned to every worker. Without it, that goes straight to this one's index agent."""

    def __init__(
        self,
        app: App,
        segments: ChannelT[Any],
        transport: Transport,
        settings: MonitorSettings,
        metrics: Metrics,
        share: Learn | None = None,
    ) -> None:
        self._learn = share or self._index_now
        self.pipeline = Pipeline(settings, transport, metrics, self._learn)
        self.indexer = Indexer(settings.data)
        self.catalog_current: Callable[[], Awaitable[None]] | None = None
        """Awaited before each record. It returns once the local catalog is up to date."""
        self._app, app.drain = app, self.pipeline.release
        self._updates = SteadyChannel[Batch](app)
        self._indexing, self._indexed = asyncio.Lock(), asyncio.Event()
        app.agent(segments, name="monitor")(self._monitor)
        app.agent(self._updates, name="index")(self._index)

    async def _monitor(self, records: StreamT[bytes]) -> None:
        records = cast(faust.Stream[bytes], records).noack()
        async for event in records.events():
            await self.pipeline.submit(_take_record(event), partial(records.ack, event), self.catalog_current)

    async def _index(self, batches: StreamT[Batch]) -> None:
        async for batch in batches:
            await self.indexer.apply(batch)
            self._indexed.set()

    async def index(self, batch: Batch) -> None:
        """Hand updates to the index agent, and wait until they are written."""
        async with self._indexing:
            self._indexed.clear()
            await self._updates.put(batch)  # type: ignore[arg-type]  # a bare value, which no rebalance outdates
            await self._indexed.wait()

    async def _index_now(self, updates: Sequence[Update]) -> None:
        await self.index([(update, None) for update in updates])

    async def forget_expired(self) -> None:
        """Remove learned streams as they expire, until cancelled."""
        async for reference in self.indexer.expiries():
            await self._learn(list(forgetting(reference)))

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Do `work`, which starts the app, then stop in good order. Raises the first failure of any part."""

        async def work_then_stop() -> None:
            await work()
            with exit_after(STOP_SECONDS):
                await self._app.stop()  # waits for the pipeline to acknowledge the records that it has begun

        try:
            await race(self._app.until_crashed(), self.pipeline.run(), self.indexer.keep_merged(), work_then_stop())
        except BaseException as error:
            self._app.abandon(error)  # or stopping would wait for acknowledgements that will never come
            raise
        finally:
            self.pipeline.pool.close()
            with exit_after(STOP_SECONDS):
                await self._app.stop()
                await self.indexer.close()


def _take_record(event: EventT[bytes]) -> Record:
    message = event.message
    payload = Payload.of(message.key, message.value, message.headers)
    drop_value(event)
    return Record(payload, message.partition, message.offset, message.timestamp)
