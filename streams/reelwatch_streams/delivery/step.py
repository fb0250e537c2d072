"""What one record does to its stream: a segment is watched, skipped or lost, or the stream goes down."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reelwatch.model.alert import Alert
from reelwatch.model.segment import End, Segment
from reelwatch.model.updates import Update
from reelwatch_streams.delivery.process import MonitorProcess, ProcessDied, RequestFailed
from reelwatch_streams.delivery.protocol import Reply, Restore
from reelwatch_streams.delivery.state import Recent, StreamState
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.watch_log import WatchLog
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.wire.notices import DownReason, GapReason, Notice
from reelwatch_streams.wire.records import Record, RecordError, decode

MAX_ATTEMPTS = 4
"""A record is given up on once this many workers have died with it in hand."""


@dataclass(frozen=True, slots=True)
class Outcome:
    reply: Reply
    state: StreamState | None = None
    """None when the record changed nothing."""
    news: Sequence[Alert | Notice] = ()
    """All there is to tell, in order."""
    skipped: bool = False


class Step:
    """Use it once, holding the process's turn."""

    def __init__(
        self, settings: MonitorSettings, transport: Transport, process: MonitorProcess, state: StreamState
    ) -> None:
        self._max_lag, self._transport, self._process = settings.max_lag, transport, process
        self._before = self._state = state
        self._news: list[Alert | Notice] = []
        self._learned: list[Update] = []
        self._skipped = False

    async def take(self, record: Record | None) -> Outcome:
        """Without a record, only a silence is dealt with."""
        reply = Reply()
        if self._state.silent:
            await self._close("silence")
            self._state = self._state.revised(silent=False)
        if record:
            self._state = self._state.after(record)
            try:
                item = decode(record, self._previous(record))
            except RecordError as error:
                reply = Reply(error=str(error))
                self._lose("undecodable", reply.error)
            else:
                reply = await (self._end(item) if isinstance(item, End) else self._segment(item, record))
        alerts = [item for item in self._news if isinstance(item, Alert)]
        return Outcome(replace(reply, alerts=alerts, learned=self._learned), self._state, self._news, self._skipped)

    def _previous(self, record: Record) -> tuple[str, int] | None:
        """A stream that is down goes on in its epoch only if the record names one."""
        coverage = self._state.coverage
        if self._state.last is None and "epoch" in record.payload.headers and coverage.sequence is not None:
            return coverage.epoch or "", coverage.sequence
        return self._state.last

    async def _end(self, end: End) -> Reply:
        last, coverage = self._state.last, self._state.coverage
        if last and end.epoch not in (None, last[0]):
            return Reply()
        if end.epoch not in (None, coverage.epoch):  # a run of the publisher that never sent a segment
            self._state = replace(self._state, coverage=WatchLog(epoch=end.epoch))
        return await self._close("ended" if end.reason == "stream_ended" else "outage", end.cause)

    async def _close(self, reason: DownReason, cause: str | None = None) -> Reply:
        stream, reply = self._state.stream, Reply(snapshot=self._state.snapshot)
        if self._state.last:
            reply = await self._ask(End(stream, None, "stream_ended" if reason == "ended" else "stream_interrupted"))
            self._process.streams.discard(stream)
        coverage, notices = self._state.coverage.close(stream, reason, cause, self._state.timestamp)
        self._news += [*reply.alerts, *notices]
        snapshot = None if coverage.sequence is None else reply.snapshot
        self._state = replace(self._state, last=None, snapshot=snapshot, recent=(), coverage=coverage)
        return reply

    async def _segment(self, segment: Segment, record: Record) -> Reply:
        if self._state.coverage.repeats(segment):
            return Reply()
        if self._state.last and self._state.last[0] != segment.epoch:
            await self._close("restarted")
        state, number = self._state, (segment.epoch, segment.sequence)
        self._state = replace(state, last=max(state.last or number, number), coverage=state.coverage.enter(number[0]))
        if self._max_lag and time.time() - record.timestamp > self._max_lag:
            self._skipped = True
            self._lose("skipped", f"more than {self._max_lag} s behind", segment.start)
            return Reply()
        if self._before.attempts >= MAX_ATTEMPTS:
            self._state = replace(self._state, recent=())  # reading those again may be what killed them
            reply = Reply(error=f"{self._before.attempts} workers in a row died while monitoring it")
        else:
            reply = await self._ask(segment)
        if reply.span is None:
            self._lose("undecodable", reply.error, segment.start)
            return reply
        coverage = self._state.coverage
        was_down = coverage.span is not None and coverage.status != "up"
        unexplained = not coverage.loss and not was_down and coverage.breaks(segment, reply.span)
        if unexplained and await self._transport.expired(record.partition, self._before.offset + 1):
            coverage = coverage.lose("expired", None)
        coverage, notices = coverage.watch(segment, reply.span, self._state.timestamp)
        self._news += [*notices, *reply.alerts]
        recent = (*self._state.recent, Recent(record.offset, *number))[-reply.lookback :] if reply.lookback else ()
        self._state = replace(self._state, snapshot=reply.snapshot, recent=recent, coverage=coverage)
        return reply

    def _lose(self, reason: GapReason, cause: str | None, start: float | None = None) -> None:
        self._state = replace(self._state, coverage=self._state.coverage.lose(reason, cause, start))

    async def _ask(self, item: Segment | End) -> Reply:
        """Put an item to the process. One that dies gets a second try, as the cause may have lain elsewhere."""
        for _ in range(2):
            restored = item.stream in self._process.streams
            try:
                if not restored:
                    await self._restore()
                    restored = True
                reply = await self._process.ask(item)
                self._learned += reply.learned
                return reply
            except RequestFailed as error:
                cause = str(error)
                if not isinstance(error, ProcessDied):
                    break
        if not restored:  # a state that cannot be restored must not cost the stream every later segment too
            self._state = replace(self._state, snapshot=None, recent=())
        return Reply(error=cause)

    async def _restore(self) -> None:
        process, state = self._process, self._state
        await process.start()
        if state.snapshot is not None:
            records = await self._transport.recall(state) if state.recent else {}
            segments = [
                replace(item, epoch=epoch, sequence=sequence)
                for offset, epoch, sequence in state.recent
                if offset in records and isinstance(item := decode(records[offset], None), Segment)
            ]
            await process.ask(Restore(state.stream, state.snapshot, segments))
        process.streams.add(state.stream)
