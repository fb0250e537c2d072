"""Gives each stream a monitor process, and knows enough about the stream to move it to another."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from reelwatch.video.segment import Segment

from ..metrics import Metrics
from ..records import End, Record, RecordError, decode, stream_of
from ..settings import MonitorSettings
from ..state import Recent, StreamState
from ..transport import Transport
from .process import MonitorProcess, ProcessDied, RequestFailed
from .protocol import Forget, Reply, Restore


@dataclass(frozen=True, slots=True)
class Outcome:
    reply: Reply
    state: StreamState | None = None
    """None when the record changed nothing."""


class MonitorPool:
    def __init__(self, settings: MonitorSettings, transport: Transport, metrics: Metrics) -> None:
        self._settings, self._transport, self._metrics = settings, transport, metrics
        self._processes = [self._new_process()]
        self._homes: dict[str, MonitorProcess] = {}
        self._waiting: Counter[str] = Counter()
        self._states: dict[str, StreamState] = {}

    async def start(self) -> None:
        """Start the first process. The others start when there are streams for them."""
        await self._processes[0].start()

    def close(self) -> None:
        for process in self._processes:
            process.close()

    async def handle(self, record: Record) -> Outcome:
        """Monitor one record. Calls may overlap: those of one stream take effect in the order they began."""
        try:
            stream = stream_of(record)
        except RecordError as error:
            return Outcome(Reply(error=f"bad key: {error}"))
        process = self._homes.get(stream) or self._place(stream)
        self._waiting[stream] += 1
        try:
            async with process.turn:
                return await self._step(process, stream, record)
        finally:
            self._waiting[stream] -= 1
            if not self._waiting[stream]:
                del self._waiting[stream]
                if stream not in process.streams:
                    del self._homes[stream]

    async def reassign(self, saved: Mapping[str, StreamState], partitions: Collection[int]) -> None:
        """After a rebalance, with nothing in flight: drop the streams that left or that another worker advanced."""
        for stream, state in self._states.items():
            if state.partition not in partitions or saved.get(stream) != state:
                self._metrics.forget(stream)
                process = self._homes.pop(stream, None)
                if process and stream in process.streams:
                    process.streams.remove(stream)
                    with suppress(RequestFailed):
                        await process.ask(Forget(stream))
        self._states = dict(saved)

    def _new_process(self) -> MonitorProcess:
        return MonitorProcess(self._settings, self._metrics.restarts.inc)

    def _place(self, stream: str) -> MonitorProcess:
        load = Counter(self._homes.values())
        process = min(self._processes, key=load.__getitem__)
        if load[process] and len(self._processes) < self._settings.processes:
            self._processes.append(process := self._new_process())
        self._homes[stream] = process
        return process

    async def _step(self, process: MonitorProcess, stream: str, record: Record) -> Outcome:
        state = self._states.get(stream) or StreamState(stream, record.partition, -1, record.timestamp)
        if state.covers(record):
            return Outcome(Reply())
        if state.partition != record.partition or state.offset >= record.offset:
            state = replace(state, partition=record.partition, recent=())  # its old offsets mean nothing here
        state = replace(state, offset=record.offset, timestamp=max(state.timestamp, record.timestamp))
        try:
            item = decode(record, state.last)
            reply, state = await self._monitor(process, state, item)
        except RecordError as error:
            reply = Reply(error=str(error))
        if state.last:
            self._states[stream] = state
        else:
            self._states.pop(stream, None)
        return Outcome(reply, state)

    async def _monitor(
        self, process: MonitorProcess, state: StreamState, item: Segment | End
    ) -> tuple[Reply, StreamState]:
        if isinstance(item, End) and (state.last is None or item.epoch not in (None, state.last[0])):
            return Reply(), state
        reply, state = await self._ask(process, state, item)
        if isinstance(item, End):
            process.streams.discard(item.stream)
            return reply, replace(state, last=None, snapshot=None, recent=())
        number = item.epoch, item.sequence
        last = max(state.last, number) if state.last and state.last[0] == item.epoch else number
        if reply.snapshot in (None, state.snapshot):  # repeated, late or undecodable
            return reply, replace(state, last=last)
        recent = (*state.recent, Recent(state.offset, *number))[-reply.lookback :] if reply.lookback else ()
        return reply, replace(state, last=last, snapshot=reply.snapshot, recent=recent)

    async def _ask(self, process: MonitorProcess, state: StreamState, item: Segment | End) -> tuple[Reply, StreamState]:
        """Put an item to the process. One that dies gets a second try, as the cause may have lain elsewhere."""
        for _ in range(2):
            restored = item.stream in process.streams
            try:
                if not restored:
                    await self._restore(process, state)
                    restored = True
                return await process.ask(item), state
            except RequestFailed as error:
                cause = str(error)
                if not isinstance(error, ProcessDied):
                    break
        # A state that cannot be restored must not cost the stream every later segment too.
        return Reply(error=cause), state if restored else replace(state, snapshot=None, recent=())

    async def _restore(self, process: MonitorProcess, state: StreamState) -> None:
        await process.start()
        if state.snapshot is not None:
            records = await self._transport.recall(state)
            segments = [
                replace(item, epoch=epoch, sequence=sequence)
                for offset, epoch, sequence in state.recent
                if offset in records and isinstance(item := decode(records[offset], None), Segment)
            ]
            await process.ask(Restore(state.stream, state.snapshot, segments))
        process.streams.add(state.stream)
