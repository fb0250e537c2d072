"""What one job does to its stream: a segment is monitored, passed over or lost, or the stream goes down."""

import logging
import time
from dataclasses import replace

from reelwatch.model.alert import EndReason
from reelwatch.model.segment import End, Lost, Segment
from reelwatch_streams.delivery import hangs, watch_log
from reelwatch_streams.delivery.asking import Asker
from reelwatch_streams.delivery.draft import Draft
from reelwatch_streams.delivery.job import Job, Outcome
from reelwatch_streams.delivery.process import ProcessLost, RequestFailed
from reelwatch_streams.delivery.protocol import CatchUp, Reply
from reelwatch_streams.delivery.streams import Stream
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.wire.notices import DownReason
from reelwatch_streams.wire.records import Record, RecordError, decode
from reelwatch_streams.wire.stream_state import Placement, Recent, WatchLog

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
"""A record is given up on once this many workers have died with it in hand."""


class Step:
    """Use it once. It leaves `stream.state` as it is, so a step that is cancelled has changed nothing."""

    def __init__(self, settings: MonitorSettings, asker: Asker, stream: Stream, job: Job) -> None:
        self._settings, self._asker, self._stream = settings, asker, stream
        self._record, self._emptied, self._job = job.record, job.emptied, job
        self._before, self._draft = stream.state, Draft(stream.state)
        attempts = stream.state.attempts
        self._deadly = f"{attempts} workers in a row died while monitoring it" if attempts >= MAX_ATTEMPTS else None

    async def take(self) -> Outcome:
        draft, record = self._draft, self._record
        if self._job.catch_up and draft.state.waiting:
            await self._ask_stopped(CatchUp(self._stream.name, self._job.final))
            if draft.state == self._before:
                return Outcome(stats=draft.outcome.stats)
            draft.state = draft.state.revised(attempts=self._before.attempts)
        if draft.state.silent:
            await self._close("silence")
            draft.state = draft.state.revised(silent=False)
        if record:
            draft.state = draft.state.after(record)
            try:
                item = decode(record, self._previous(record))
            except RecordError as error:
                self._reject(await self._with_video(record) or record, str(error))
            else:
                await (self._end(item) if isinstance(item, End) else self._segment(item, record))
        return draft.finish()

    def _previous(self, record: Record) -> tuple[str, int] | None:
        """A stream that is down goes on in its epoch only if the record names one."""
        state, watched = self._draft.state, self._draft.state.watch_log
        if state.last is None and "epoch" in record.payload.headers and watched.sequence is not None:
            return watched.epoch or "", watched.sequence
        return state.last

    async def _end(self, end: End) -> None:
        state = self._draft.state
        if state.last and end.epoch not in (None, state.last[0]):
            return
        if end.epoch not in (None, state.watch_log.epoch):  # a run of the publisher that never sent a segment
            self._draft.note(WatchLog(epoch=end.epoch))
        await self._close("ended" if end.reason == "stream_ended" else "outage", end.cause)

    async def _close(self, reason: DownReason, cause: str | None = None) -> None:
        if self._draft.state.last:
            await self._end_matches("stream_ended" if reason == "ended" else "stream_interrupted")
        self._draft.go_down(reason, cause)

    async def _end_matches(self, reason: EndReason) -> None:
        await self._ask_stopped(End(self._stream.name, None, reason))

    async def _ask_stopped(self, request: End | CatchUp) -> None:
        draft = self._draft
        if self._deadly or draft.state.snapshot is None:
            self._stream.loaded_in = None
            draft.start_afresh(self._deadly or "the monitor's state was lost")
            return
        try:
            reply, _ = await self._asker.ask(self._stream, draft, request)
        except RequestFailed as error:
            draft.start_afresh(str(error))
        else:
            draft.report(reply.alerts)
            draft.change(snapshot=reply.snapshot if draft.state.snapshot else None, waiting=reply.waiting)
            draft.let_go()

    async def _segment(self, segment: Segment, record: Record) -> None:
        draft, max_lag = self._draft, self._settings.max_lag
        if watch_log.repeats(draft.state.watch_log, segment):
            return
        if draft.state.last and draft.state.last[0] != segment.epoch:
            await self._close("restarted")
        state, number = draft.state, (segment.epoch, segment.sequence)
        if state.watch_log.epoch != segment.epoch:  # a publisher that has started again may have been mended
            draft.change(hangs=hangs.after_passing(state.hangs, state.hangs.aside_seconds))
        draft.change(last=max(state.last or number, number), watch_log=watch_log.enter(state.watch_log, segment.epoch))
        if draft.state.hangs.aside_seconds:
            self._pass_over(segment)
        elif isinstance(segment, Lost):
            draft.note(watch_log.lose(draft.state.watch_log, "missing", segment.cause, segment.start, segment.duration))
        elif max_lag and time.time() - record.timestamp > max_lag:
            draft.outcome.skipped = True
            draft.lose("skipped", f"more than {max_lag} s behind", segment.start)
        elif (whole := await self._with_video(record)) is None:
            draft.lose("expired", None, segment.start)
        elif self._deadly:
            draft.change(recent=())  # reading those again may be what killed them
            self._reject(whole, self._deadly, segment.start)
        else:
            await self._monitor(replace(segment, data=whole.payload.value) if self._emptied else segment, whole)

    async def _monitor(self, segment: Segment, record: Record) -> None:
        try:
            reply, catalog_fault = await self._asker.ask(self._stream, self._draft, segment)
        except RequestFailed as error:
            self._reject(record, str(error), segment.start)
            if isinstance(error, ProcessLost):
                await self._count_hang(str(error))
            return
        if reply.placement is None:
            self._reject(record, reply.error or "it could not be used", segment.start)
            return
        await self._explain_break(segment, reply.placement, record.partition)
        self._accept(segment, record.offset, reply, reply.placement, catalog_fault)

    async def _explain_break(self, segment: Segment, placement: Placement, partition: int) -> None:
        watched = self._draft.state.watch_log
        was_down = watched.placement is not None and watched.status != "up"
        unexplained = not watched.loss and not was_down and watch_log.breaks(watched, segment, placement)
        if unexplained and await self._asker.transport.expired(partition, self._before.offset + 1):
            self._draft.lose("expired", None)

    def _accept(self, segment: Segment, offset: int, reply: Reply, placement: Placement, fault: str | None) -> None:
        draft, state = self._draft, self._draft.state
        draft.note(*watch_log.watch(state.watch_log, segment, placement, state.timestamp, fault))
        if not fault:  # which is a gap already
            draft.note(*watch_log.blind(draft.state.watch_log, segment.stream, reply.blind, state.timestamp))
        draft.report(reply.alerts)
        recent = (*state.recent, Recent(offset, segment.epoch, segment.sequence)) if reply.lookback else ()
        draft.change(snapshot=reply.snapshot, recent=recent[-reply.lookback :], hangs=hangs.after_success(state.hangs))
        draft.change(waiting=False)
        draft.outcome.monitored, draft.outcome.explanation = True, reply.explanation

    def _reject(self, record: Record, cause: str, start: float | None = None) -> None:
        self._draft.outcome.dead_letter = record, cause
        self._draft.lose("undecodable", cause, start)

    async def _count_hang(self, cause: str) -> None:
        draft = self._draft
        draft.change(hangs=hangs.after_hang(draft.state.hangs, cause, self._settings.timeout))
        if seconds := draft.state.hangs.aside_seconds:
            log.warning("%s: set aside for %.0f s of its video, as it keeps hanging", self._stream.name, seconds)
            if draft.state.open_matches != {}:
                await self._end_matches("stream_interrupted")

    def _pass_over(self, segment: Segment) -> None:
        draft, state = self._draft, self._draft.state
        duration = hangs.guess_duration(state.watch_log.placement)
        draft.note(*watch_log.set_aside(state.watch_log, segment, state.hangs.cause, duration, state.timestamp))
        draft.change(hangs=hangs.after_passing(state.hangs, duration))
        draft.outcome.set_aside = True

    async def _with_video(self, record: Record) -> Record | None:
        """The record as it came. None if its video was dropped here and has since expired."""
        if not self._emptied:
            return record
        found = await self._asker.transport.recall(self._stream.name, record.partition, [record.offset])
        return found.get(record.offset)
