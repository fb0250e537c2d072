"""Gives each stream a monitor process, and knows enough about the stream to move it to another."""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress

from reelwatch_streams.delivery.process import MonitorProcess, RequestFailed
from reelwatch_streams.delivery.protocol import Forget, Reply
from reelwatch_streams.delivery.state import StreamState, trim
from reelwatch_streams.delivery.step import Outcome, Step
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.wire.records import Record, RecordError, stream_of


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

    def state_before(self, record: Record) -> StreamState | None:
        """With nothing in flight: the state that a record would change. None for a replay or a bad key."""
        with suppress(RecordError):
            state = self._state(stream_of(record), record)
            return None if state.covers(record) else state
        return None

    def state(self, stream: str) -> StreamState:
        return self._states[stream]

    def keep(self, state: StreamState) -> None:
        self._states[state.stream] = state

    async def handle(self, record: Record) -> Outcome:
        """Monitor one record. Calls may overlap: those of one stream take effect in the order they began."""
        try:
            stream = stream_of(record)
        except RecordError as error:
            return Outcome(Reply(error=f"bad key: {error}"))
        async with self._turn(stream) as process:
            state = self._state(stream, record)
            if state.covers(record):
                return Outcome(Reply())
            return self._finish(await Step(self._settings, self._transport, process, state).take(record))

    async def close_silent(self, stream: str) -> Outcome:
        async with self._turn(stream) as process:
            return self._finish(await Step(self._settings, self._transport, process, self._states[stream]).take(None))

    async def reassign(self, saved: Mapping[str, StreamState], partitions: Collection[int]) -> list[str]:
        """After a rebalance, with nothing in flight: drop, and name, the streams that left or that another advanced."""
        dropped = []
        for stream, state in self._states.items():
            if state.partition not in partitions or saved.get(stream) != state:
                dropped.append(stream)
                self._metrics.forget(stream)
                process = self._homes.pop(stream, None)
                if process and stream in process.streams:
                    process.streams.remove(stream)
                    with suppress(RequestFailed):
                        await process.ask(Forget(stream))
        self._states = dict(saved)
        return dropped

    def _new_process(self) -> MonitorProcess:
        return MonitorProcess(self._settings, self._metrics.restarts.inc)

    def _place(self, stream: str) -> MonitorProcess:
        load = Counter(self._homes.values())
        process = min(self._processes, key=load.__getitem__)
        if load[process] and len(self._processes) < self._settings.processes:
            self._processes.append(process := self._new_process())
        self._homes[stream] = process
        return process

    @asynccontextmanager
    async def _turn(self, stream: str) -> AsyncIterator[MonitorProcess]:
        process = self._homes.get(stream) or self._place(stream)
        self._waiting[stream] += 1
        try:
            async with process.turn:
                yield process
        finally:
            self._waiting[stream] -= 1
            if not self._waiting[stream]:
                del self._waiting[stream]
                if stream not in process.streams:
                    del self._homes[stream]

    def _state(self, stream: str, record: Record) -> StreamState:
        return self._states.get(stream) or StreamState(stream, record.partition, -1, record.timestamp)

    def _finish(self, outcome: Outcome) -> Outcome:
        if outcome.state:
            self.keep(outcome.state)
            if outcome.state.last is None:
                trim(self._states)
        return outcome
