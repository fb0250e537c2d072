"""Tells a stream that has stopped from one whose segments the worker has yet to read."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from reelwatch_streams.delivery.state import StreamState
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.wire.records import Record

CHECK_SECONDS = 1.0
SEGMENTS = 3
"""However short the setting, a stream may be quiet for this many of its own segments."""


class _Probe(NamedTuple):
    """At `time`, every record of a partition that had not been read lay from `position` to before `end`."""

    time: float
    position: int
    end: int


class Silence:
    """A stream is silent once all that its partition held, some time after it was last heard, has been read."""

    def __init__(self, seconds: float, transport: Transport) -> None:
        self._seconds, self._transport = seconds, transport
        self._due: dict[int, dict[str, float]] = {}
        """By partition, when each open stream will have been quiet for too long."""
        self._positions: dict[int, int] = {}
        self._probes: dict[int, _Probe] = {}

    def inherit(self, states: Mapping[str, StreamState]) -> None:
        """Watch over these streams and no others. One that was here before keeps its time."""
        before, self._due, self._positions, self._probes = self._due, {}, {}, {}
        for state in states.values():
            self.note(state, heard=False)
            due = self._due[state.partition]
            if state.stream in due and state.stream in before.get(state.partition, ()):
                due[state.stream] = before[state.partition][state.stream]

    def forget(self, stream: str) -> None:
        for due in self._due.values():
            due.pop(stream, None)

    def read(self, record: Record) -> None:
        """Call once a record's outcome has been noted."""
        self._positions[record.partition] = record.offset + 1

    def note(self, state: StreamState, *, heard: bool) -> None:
        due = self._due.setdefault(state.partition, {})
        if state.last is None:
            self.forget(state.stream)
        elif heard or state.stream not in due:
            span = state.coverage.span
            self.forget(state.stream)
            due[state.stream] = time.monotonic() + max(self._seconds, SEGMENTS * (span.end - span.start) if span else 0)

    def silent(self) -> list[str]:
        return [
            stream
            for partition, probe in self._probes.items()
            if self._positions.get(partition, probe.position) >= probe.end
            for stream, due in self._due.get(partition, {}).items()
            if due <= probe.time
        ]

    async def run(self, on_silence: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            for partition in list(self._due):
                await self._probe(partition)
            if self.silent():
                await on_silence()

    async def _probe(self, partition: int) -> None:
        now, probes, position = time.monotonic(), self._probes, self._positions.get(partition)
        if not any(due <= now for due in self._due.get(partition, {}).values()):
            probes.pop(partition, None)
            return
        probe = probes.get(partition)
        if probe and position is not None and probe.position < position and (position < probe.end or self.silent()):
            probes[partition] = probe._replace(position=position)  # so a worker that is always behind gets there
            return
        if (unread := await self._transport.unread(partition, position)) is not None:
            probes[partition] = _Probe(now, unread.start, unread.stop)
        else:  # while the broker is away no publisher can be heard
            due = self._due.get(partition, {})
            due |= {stream: max(when, time.monotonic() + self._seconds) for stream, when in due.items()}
