"""Tells a stream that has stopped from one whose segments the worker has yet to read."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from reelwatch_streams.delivery.streams import Stream, Streams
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

    def __init__(self, seconds: float, transport: Transport, streams: Streams) -> None:
        self._seconds, self._transport, self._streams = seconds, transport, streams
        self._positions: dict[int, int] = {}
        self._probes: dict[int, _Probe] = {}

    def reassign(self) -> None:
        """Start the time of each stream that has come here. One that was here before keeps its time."""
        self._positions, self._probes = {}, {}
        for stream in self._streams:
            if self._streams.owns(stream.state.partition):
                self.note(stream, heard=False)

    def read(self, record: Record) -> None:
        """Call as a record is queued on its stream."""
        self._positions[record.partition] = record.offset + 1

    def note(self, stream: Stream, *, heard: bool) -> None:
        if stream.state.last is None:
            stream.silent_at = None
        elif heard or stream.silent_at is None:
            last = stream.state.watch_log.placement
            stream.silent_at = time.monotonic() + max(self._seconds, SEGMENTS * (last.end - last.start) if last else 0)

    async def run(self, on_silence: Callable[[Stream], None]) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            partitions = {stream.state.partition for stream in self._quiet(time.monotonic())}
            for partition in self._probes.keys() - partitions:
                del self._probes[partition]
            for partition in partitions:
                await self._probe(partition)
            for partition in list(self._probes):
                for stream in self._silent(partition):
                    on_silence(stream)

    def _quiet(self, now: float) -> list[Stream]:
        """The streams whose time had run out by then. One with records in hand may yet be heard."""
        return [one for one in self._streams if one.silent_at is not None and one.silent_at <= now and not one.jobs]

    def _silent(self, partition: int) -> list[Stream]:
        probe = self._probes[partition]
        if self._positions.get(partition, probe.position) < probe.end:
            return []
        return [stream for stream in self._quiet(probe.time) if stream.state.partition == partition]

    async def _probe(self, partition: int) -> None:
        now, probes, position = time.monotonic(), self._probes, self._positions.get(partition)
        probe = probes.get(partition)
        reading = probe and position is not None and probe.position < position
        if probe and position and reading and (position < probe.end or self._silent(partition)):
            probes[partition] = probe._replace(position=position)  # so a worker that is always behind gets there
        elif (unread := await self._transport.unread(partition, position)) is not None:
            probes[partition] = _Probe(now, unread.start, unread.stop)
        else:  # while the broker is away no publisher can be heard
            for stream in self._streams:
                if stream.state.partition == partition and stream.silent_at is not None:
                    stream.silent_at = max(stream.silent_at, time.monotonic() + self._seconds)
