"""Puts a stream's segment or end to its monitor process, first restoring the stream there if need be."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from reelwatch.model.segment import End, Segment
from reelwatch_streams.delivery import watch_log
from reelwatch_streams.delivery.draft import Draft
from reelwatch_streams.delivery.pool import MonitorPool
from reelwatch_streams.delivery.process import MonitorProcess, ProcessDied, RequestFailed
from reelwatch_streams.delivery.protocol import CatchUp, ListOpen, Refresh, Reply, Restore
from reelwatch_streams.delivery.streams import Stream
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.ops.health import Health
from reelwatch_streams.wire.events import to_event
from reelwatch_streams.wire.records import RecordError, decode
from reelwatch_streams.wire.stream_state import StreamState

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Asker:
    pool: MonitorPool
    transport: Transport
    health: Health

    async def ask(self, stream: Stream, draft: Draft, item: Segment | End | CatchUp) -> tuple[Reply, str | None]:
        """The reply, and the fault that the catalog had meanwhile, if any. Raises RequestFailed."""
        async with self.pool.turn(stream) as process:

            async def load_and_ask() -> Reply:
                if stream.loaded_in is not process.life:
                    await self._load(process, draft)
                stream.loaded_in = None  # unless the request succeeds
                reply = await process.ask(_keeping_time(item, draft.state))
                stream.loaded_in = process.life if isinstance(item, Segment) or reply.waiting else None
                return reply

            fault = self.health.catalog_fault
            reply = await _again_if_died(load_and_ask)
            if fault := fault or self.health.catalog_fault:
                process.ask_later(Refresh())  # so that the first segment after the fault meets the mended catalog
        draft.outcome.learned += reply.learned
        draft.outcome.stats = reply.stats
        return reply, fault

    async def _load(self, process: MonitorProcess, draft: Draft) -> None:
        """A state that cannot be restored must not cost the stream every later segment too."""
        stream, snapshot = draft.state.stream, draft.state.snapshot
        if snapshot is not None:
            try:
                if draft.state.open_matches is None:
                    listed = await _again_if_died(lambda: process.ask(ListOpen(stream, snapshot)))
                    draft.change(open_matches={alert.match.match_id: to_event(alert) for alert in listed.alerts})
                request = Restore(stream, snapshot, await self._recent_segments(draft.state))
                await _again_if_died(lambda: process.ask(request))
                return
            except RequestFailed as error:
                log.warning("%s: its state could not be restored, so it starts afresh: %s", stream, error)
                draft.start_afresh(str(error))
        await process.ask(Restore(stream, None))

    async def _recent_segments(self, state: StreamState) -> list[Segment]:
        offsets, segments = [entry.offset for entry in state.recent], []
        records = await self.transport.recall(state.stream, state.partition, offsets) if offsets else {}
        for offset, epoch, sequence in state.recent:
            with suppress(RecordError):  # the topic was made anew, and another record lies there
                if offset in records and isinstance(item := decode(records[offset], None), Segment):
                    segments.append(replace(item, epoch=epoch, sequence=sequence))
        return segments


async def _again_if_died(request: Callable[[], Awaitable[T]]) -> T:
    """A process that dies gets a second try, as the cause may have lain elsewhere."""
    try:
        return await request()
    except ProcessDied:
        return await request()


def _keeping_time(item: Segment | End | CatchUp, state: StreamState) -> Segment | End | CatchUp:
    """A monitor that starts afresh in mid-stream would count stream time from 0 again."""
    if state.snapshot is None and state.watch_log.placement and isinstance(item, Segment) and item.start is None:
        return replace(item, start=watch_log.reached(state.watch_log))
    return item
