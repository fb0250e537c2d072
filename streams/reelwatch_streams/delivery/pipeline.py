"""Keeps the monitor processes busy. Each stream's records are taken in order, and no stream waits for another's."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping

from reelwatch_streams.delivery.asking import Asker
from reelwatch_streams.delivery.attempts import Attempts
from reelwatch_streams.delivery.commit import COMMIT_RECORDS, Committer, Learn
from reelwatch_streams.delivery.draft import Draft
from reelwatch_streams.delivery.job import Ack, Job, Outcome
from reelwatch_streams.delivery.pool import MonitorPool
from reelwatch_streams.delivery.silence import Silence
from reelwatch_streams.delivery.step import Step
from reelwatch_streams.delivery.stream_metrics import StreamMetrics
from reelwatch_streams.delivery.streams import Stream, Streams
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.waiting import Waiting
from reelwatch_streams.delivery.window import Window
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import race
from reelwatch_streams.wire.records import Record, RecordError, stream_of
from reelwatch_streams.wire.stream_state import StreamState

SLOW_CHECK_SECONDS = 0.5


class Pipeline:
    def __init__(self, settings: MonitorSettings, transport: Transport, metrics: Metrics, learn: Learn) -> None:
        self._settings, self._streams, self._window = settings, Streams(), Window(settings.processes)
        self._progress, self._ended = asyncio.Event(), asyncio.Event()
        self.pool = MonitorPool(settings, self._streams, metrics.restarts.inc)
        self.committer = Committer(transport, metrics, learn, self._progress.set)
        self._asker = Asker(self.pool, transport, metrics.health)
        self._attempts = Attempts(self.committer, transport, suspects=self._window.size + COMMIT_RECORDS)
        self._silence = Silence(settings.silence, transport, self._streams)
        self._waiting = Waiting(self._streams, self._prompt)
        self._busy: set[Stream] = set()
        self._assigned, self._releases = True, 0
        self._failure: BaseException | None = None
        metrics.registry.register(StreamMetrics(self._streams))

    async def submit(self, record: Record, ack: Ack, ready: Callable[[], Awaitable[None]] | None = None) -> None:
        """Start on a record, after waiting for room and for `ready`. `ack` is called once all that came of it is safe.

        A record that is still waiting when the partitions are released is dropped, as it will be read again.
        """
        releases, size = self._releases, len(record.payload.value)

        async def wait(condition: Callable[[], bool]) -> bool:
            await self._until(lambda: self._releases != releases or (self._assigned and condition()))
            return self._releases == releases and self._streams.owns(record.partition)

        if not await wait(lambda: self._window.fits(size) and not self.committer.full):
            return
        try:
            name = stream_of(record)
        except RecordError as error:
            if await wait(lambda: all(stream.apart for stream in self._busy)):  # keeps dead letters in their order
                self._silence.read(record)
                outcome = Outcome(dead_letter=(record, f"bad key: {error}"))
                self.committer.add(outcome, self.committer.expect(record, ack))
            return
        job = self._attempts.job_for(self._streams.of(name, record), record)
        if job.alone and not await wait(lambda: not self._busy):
            return
        if ready:
            await ready()
        if not await wait(lambda: True):
            return
        job.receipt = self.committer.expect(record, ack)
        self._silence.read(record)
        self._queue(self._streams.of(name, record), job)
        if job.alone:
            await wait(lambda: not self._busy)

    async def finish(self) -> None:
        """Wait until the records that have been submitted so far are dealt with."""
        last = [(stream, stream.jobs[-1]) for stream in self._busy if stream.jobs]
        await self._until(lambda: not any(job in stream.jobs for stream, job in last))
        await self.committer.flush()

    async def catch_up(self, *, final: bool = False) -> None:
        """Take the streams that are waiting for an original as far as they can go. With `final`, to their end."""
        if self._waiting.prompt(final=final):
            await self.finish()

    async def release(self) -> None:
        """Finish what has begun, and begin nothing until `assign`. A stream that is kept apart is not waited for."""
        self._assigned = False
        self._releases += 1
        self._progress.set()
        await race(self._drain(), self._ended.wait())

    async def assign(self, saved: Mapping[str, StreamState], partitions: Collection[int]) -> None:
        """Take up the streams of these partitions where they were left. `saved` need hold only what has changed."""
        self._assigned = False
        await self._until(lambda: not self._busy)
        for stream in self._streams.reassign(saved, partitions):
            self.pool.leave(stream)
        self._silence.reassign()
        self._attempts.assign(partitions)
        self._assigned = True
        self._progress.set()

    async def run(self) -> None:
        """Deliver until cancelled. A failed write raises, and leaves its record unacknowledged."""
        try:
            silence = self._silence.run(lambda stream: self._prompt(stream, Job()))
            await race(self.committer.run(), silence, self._waiting.run(), self._mind_slow_streams())
        finally:
            self._ended.set()
            for stream in self._busy:
                if stream.task:
                    stream.task.cancel()

    async def abort(self, cause: str) -> None:
        """After `run` has failed, where no successor will take over: end every open match, and every stream."""
        for stream in self._streams:
            if stream.state.last or stream.state.waiting:
                draft = Draft(stream.state)
                if stream.state.waiting:
                    draft.start_afresh(cause)
                if stream.state.last:
                    draft.go_down("outage", cause)
                stream.state = draft.state
                self.committer.add(draft.finish())
        await self.committer.tell_the_rest()

    def _queue(self, stream: Stream, job: Job) -> None:
        stream.jobs.append(job)
        self._window.enter(job)
        if stream.apart:
            self._window.park(job)
        if stream not in self._busy:
            self._busy.add(stream)
            stream.task = asyncio.create_task(self._work(stream))

    async def _work(self, stream: Stream) -> None:
        try:
            while stream.jobs:
                if stream.state.hangs.count and not stream.apart:
                    stream.apart = True
                    self._park(stream)
                job = stream.jobs[0]
                outcome = await self._take(stream, job)
                self._window.leave(stream.jobs.popleft())
                learning = job.record is not None and "learn" in job.record.payload.headers
                last = not stream.jobs and len(self._busy) == 1
                self.committer.add(outcome, job.receipt, urgent=stream.state.last is None or (learning and last))
                self._progress.set()
        except Exception as error:
            self._failure = error
            self._progress.set()
            return  # it stays busy, so nothing more is begun for it
        except asyncio.CancelledError:
            if self._ended.is_set():
                raise
            self._window.leave(stream.jobs.pop())  # `_drain` gave it up
            self.committer.add(Outcome(stream.state))  # withdraws the attempt, if it was counted
        self._busy.remove(stream)
        stream.task = None
        self.pool.rest(stream)
        if stream.state.last is None:
            self._streams.trim()
        self._progress.set()

    async def _take(self, stream: Stream, job: Job) -> Outcome:
        if job.record is None and not job.catch_up:
            # The verdict is saved before it is told. A successor then tells the same, even if the stream is back.
            stream.state = stream.state.revised(silent=True)
            self.committer.add(Outcome(stream.state))
            await self.committer.flush()
        elif job.record and stream.state.covers(job.record):
            return Outcome()
        elif job.counted:
            await self._attempts.begin(stream)
        outcome = await Step(self._settings, self._asker, stream, job).take()
        if job.alone:
            await self._attempts.survived(stream)
        stream.state = outcome.state or stream.state
        if outcome.monitored or stream.state.last is None:
            stream.monitored_at = time.time() if outcome.monitored else None
        self._silence.note(stream, heard=outcome.monitored or outcome.skipped or outcome.set_aside)
        return outcome

    def _prompt(self, stream: Stream, job: Job) -> None:
        """Queue a job that no record has brought."""
        if self._assigned:
            self._queue(stream, job)

    async def _mind_slow_streams(self) -> None:
        """Keep them apart as they show. It also raises what any stream's task has failed with."""
        while not self._failure:
            await asyncio.sleep(SLOW_CHECK_SECONDS)
            for stream in filter(self.pool.is_slow, list(self._busy)):
                await self.pool.keep_apart(stream)
                self._park(stream)
        raise self._failure

    def _park(self, stream: Stream) -> None:
        for job in stream.jobs:
            self._window.park(job)
        self._progress.set()

    async def _drain(self) -> None:
        def idle() -> bool:
            for stream in self._busy:
                while stream.apart and len(stream.jobs) > 1:
                    self._window.leave(stream.jobs.pop())
                if stream.apart and stream.task and self.pool.is_slow(stream) and not stream.task.cancelling():
                    stream.task.cancel()
            return not self._busy

        await self._until(idle)
        await self.committer.flush()
        self.committer.give_up_receipts()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._progress.clear()
            await self._progress.wait()
