"""Keeps the monitor processes busy, and delivers what they find in the order the records came.

The order of writes is what makes delivery at least once: alerts, what was learned, states, then acknowledgements.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from reelwatch.model.updates import Update
from reelwatch_streams.delivery.pool import MonitorPool
from reelwatch_streams.delivery.silence import Silence
from reelwatch_streams.delivery.state import StreamState
from reelwatch_streams.delivery.step import MAX_ATTEMPTS, Outcome
from reelwatch_streams.delivery.stream_metrics import StreamMetrics
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.unmatched import Unmatched
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import race
from reelwatch_streams.wire.events import to_event
from reelwatch_streams.wire.records import Record

RECORDS_PER_PROCESS = 8
"""How far the pipeline runs ahead of its oldest unfinished record."""
HELD_BYTES = 128 * 2**20
"""The most video that it holds unacknowledged."""
CHECKPOINT_SECONDS = 0.5
CHECKPOINT_RECORDS = 32

Ack = Callable[[], Awaitable[object]]
Learn = Callable[[Sequence[Update]], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class _Job:
    record: Record
    outcome: asyncio.Task[Outcome]
    ack: Ack


class Pipeline:
    def __init__(self, settings: MonitorSettings, transport: Transport, metrics: Metrics, learn: Learn) -> None:
        self.pool = MonitorPool(settings, transport, metrics)
        self.unmatched: Unmatched | None = None
        """Set this to be told of the stretches that did not match."""
        self._transport, self._metrics, self._learn = transport, metrics, learn
        self._stream_metrics = StreamMetrics(metrics.registry)
        self._silence = Silence(settings.silence, transport)
        self._window = RECORDS_PER_PROCESS * settings.processes
        self._room = asyncio.Semaphore(self._window)
        self._gate = asyncio.Lock()
        """Held to start a job, and by whoever needs none to be in flight."""
        self._jobs: asyncio.Queue[_Job | asyncio.Event] = asyncio.Queue()
        self._unsaved: dict[str, StreamState] = {}
        self._learned: list[Update] = []
        self._unacked: list[_Job] = []
        self._held = 0
        self._assigned = True
        self._untried: set[int] = set()
        """The partitions of which no record has been monitored since they were assigned."""
        self._suspects = 0
        """How many of the next records are monitored one at a time, because a worker died among them."""

    async def submit(self, record: Record, ack: Ack) -> None:
        """Start on a record, first waiting for room. `ack` is called once all that came of it is safe."""
        async with self._gate:
            await self._room.acquire()
            if self._held + len(record.payload.value) > HELD_BYTES:
                await self._flush()
            before = await self._count_attempt(record)
            job = _Job(record, asyncio.create_task(self.pool.handle(record)), ack)
            if before and self._suspects:
                self._suspects -= 1
                await job.outcome
                if before.attempts <= MAX_ATTEMPTS:  # it is cleared, whatever goes wrong in delivery
                    await self._transport.save([before.revised()])
            self._held += len(record.payload.value)
            self._jobs.put_nowait(job)

    async def release(self) -> None:
        """Finish what has begun, and judge no stream silent until `assign`."""
        async with self._gate:
            self._assigned = False
            await self._flush()

    async def assign(self, saved: Mapping[str, StreamState], partitions: Collection[int]) -> None:
        """Take up the streams of these partitions where they were left."""
        async with self._gate:
            await self._flush()
            for stream in await self.pool.reassign(saved, partitions):
                self._stream_metrics.forget(stream)
                self._silence.forget(stream)
            ours = {stream: state for stream, state in saved.items() if state.partition in partitions}
            for state in ours.values():
                self._stream_metrics.show(state)
            self._silence.inherit(ours)
            self._assigned, self._untried = True, set(partitions)

    async def run(self) -> None:
        """Deliver until cancelled. A failed write raises, and leaves its record unacknowledged."""
        try:
            await race(self._deliver_jobs(), self._silence.run(self._close_silent))
        finally:
            while not self._jobs.empty():
                if isinstance(job := self._jobs.get_nowait(), _Job):
                    job.outcome.cancel()

    async def _count_attempt(self, record: Record) -> StreamState | None:
        """Leave word that a record is about to be tried, so that one that kills whole workers can be found out."""
        if not self._suspects and record.partition not in self._untried:
            return None
        await self._flush()
        if (state := self.pool.state_before(record)) is None:
            return None
        self._untried.discard(record.partition)
        if state.attempts:
            self._suspects = self._window + CHECKPOINT_RECORDS
        marked = state.revised(attempts=state.attempts + 1)
        await self._transport.save([marked])
        self.pool.keep(marked.revised(attempts=state.attempts))
        return marked

    async def _close_silent(self) -> None:
        """The verdict is saved before it is told. A successor then tells the same, even if the stream is back."""
        async with self._gate:
            await self._flush()
            for stream in self._silence.silent() if self._assigned else ():
                self.pool.keep(state := self.pool.state(stream).revised(silent=True))
                await self._transport.save([state])
                await self._tell(await self.pool.close_silent(stream), None)
                await self._checkpoint()

    async def _flush(self) -> None:
        """Holding the gate: wait until every job is acknowledged."""
        self._jobs.put_nowait(flushed := asyncio.Event())
        await flushed.wait()

    async def _deliver_jobs(self) -> None:
        due: float | None = None
        while True:
            try:
                async with asyncio.timeout_at(due):
                    job = await self._jobs.get()
            except TimeoutError:
                job = asyncio.Event()
            if isinstance(job, _Job):
                down = await self._deliver(job)
                now = asyncio.get_running_loop().time()
                due = due or now + CHECKPOINT_SECONDS
                urgent = down or ("learn" in job.record.payload.headers and self._jobs.empty())
                if now < due and len(self._unacked) < CHECKPOINT_RECORDS and not urgent:
                    continue
            await self._checkpoint()
            due = None
            if isinstance(job, asyncio.Event):
                job.set()

    async def _deliver(self, job: _Job) -> bool:
        """Write out what came of a record. Returns whether its stream is down."""
        outcome = await job.outcome
        await self._tell(outcome, job.record)
        self._silence.read(job.record)
        self._unacked.append(job)
        self._room.release()
        return outcome.state is not None and outcome.state.last is None

    async def _tell(self, outcome: Outcome, record: Record | None) -> None:
        reply, state = outcome.reply, outcome.state
        if state and self.unmatched:
            self.unmatched.take(state.stream, reply.explanation, reply.alerts)
        if state and outcome.news:
            await self._transport.alert(state.stream, [to_event(item) for item in outcome.news])
        self._learned += reply.learned
        if record and reply.error:
            await self._transport.dead_letter(record, reply.error)
        if state:
            self._unsaved[state.stream] = state
            self._silence.note(state, heard=reply.span is not None or outcome.skipped)
        self._stream_metrics.observe(outcome)
        changed = state if state and (reply.span or state.last is None) else None
        self._metrics.observe(reply, changed, time.time() - record.timestamp if record else 0.0)

    async def _checkpoint(self) -> None:
        if self._learned:
            learned, self._learned = self._learned, []
            await self._learn(learned)
        await self._transport.save(self._unsaved.values())
        for job in self._unacked:
            await job.ack()
            self._held -= len(job.record.payload.value)
        self._unsaved, self._unacked = {}, []
