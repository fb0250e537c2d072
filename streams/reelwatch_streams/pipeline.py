"""Keeps the monitor processes busy, and delivers what they find in the order the records came.

The order of writes is what makes delivery at least once: alerts, then the streams' states, then acknowledgements.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from .events import to_event
from .metrics import Metrics
from .monitors.pool import MonitorPool, Outcome
from .records import Record
from .settings import MonitorSettings
from .state import StreamState
from .transport import Transport
from .unmatched import Unmatched

RECORDS_PER_PROCESS = 8
"""How far the pipeline runs ahead of its oldest unfinished record, which bounds its memory."""
CHECKPOINT_SECONDS = 0.5
CHECKPOINT_RECORDS = 32

Ack = Callable[[], Awaitable[object]]


class Pipeline:
    def __init__(self, settings: MonitorSettings, transport: Transport, metrics: Metrics) -> None:
        self.pool = MonitorPool(settings, transport, metrics)
        self.unmatched: Unmatched | None = None
        """Set this to be told of the stretches that did not match."""
        self._transport, self._metrics = transport, metrics
        self._room = asyncio.Semaphore(RECORDS_PER_PROCESS * settings.processes)
        self._jobs: asyncio.Queue[tuple[Record, asyncio.Task[Outcome], Ack]] = asyncio.Queue()
        self._unsaved: dict[str, StreamState] = {}
        self._unacked: list[Ack] = []

    async def submit(self, record: Record, ack: Ack) -> None:
        """Start on a record, first waiting for room. `ack` is called once all that came of it is safe."""
        await self._room.acquire()
        self._jobs.put_nowait((record, asyncio.create_task(self.pool.handle(record)), ack))

    async def run(self) -> None:
        """Deliver until cancelled. A failed write raises, and leaves its record unacknowledged."""
        due: float | None = None
        try:
            while True:
                try:
                    async with asyncio.timeout_at(due):
                        record, job, ack = await self._jobs.get()
                except TimeoutError:
                    pass
                else:
                    ended = await self._deliver(record, await job, ack)
                    now = asyncio.get_running_loop().time()
                    due = due or now + CHECKPOINT_SECONDS
                    if now < due and len(self._unacked) < CHECKPOINT_RECORDS and not ended:
                        continue
                await self._checkpoint()
                due = None
        finally:
            while not self._jobs.empty():
                self._jobs.get_nowait()[1].cancel()

    async def _deliver(self, record: Record, outcome: Outcome, ack: Ack) -> bool:
        """Write out what came of a record. Returns whether its stream has ended."""
        reply, state = outcome.reply, outcome.state
        if state and self.unmatched:
            self.unmatched.take(state.stream, reply.explanation, reply.alerts)
        if state and reply.alerts:
            await self._transport.alert(state.stream, [to_event(alert) for alert in reply.alerts])
        if reply.error:
            await self._transport.dead_letter(record, reply.error)
        if state:
            self._unsaved[state.stream] = state
        self._unacked.append(ack)
        self._room.release()
        self._metrics.observe(reply, state, time.time() - record.timestamp)
        return state is not None and state.last is None

    async def _checkpoint(self) -> None:
        await self._transport.save(self._unsaved.values())
        for ack in self._unacked:
            await ack()
        self._unsaved, self._unacked = {}, []
