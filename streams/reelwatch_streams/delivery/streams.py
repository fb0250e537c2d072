"""The one owner of all that the parent process knows of each stream."""

import asyncio
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from reelwatch_streams.delivery.job import Job
from reelwatch_streams.delivery.process import MonitorProcess
from reelwatch_streams.wire.records import Record
from reelwatch_streams.wire.stream_state import StreamState

MAX_DOWN_STREAMS = 2000
"""How many streams that are down a worker remembers."""


@dataclass(slots=True, eq=False)
class Slot:
    """A monitor process, at which its streams take turns."""

    process: MonitorProcess
    apart: bool = False
    """It serves only streams that are kept apart."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(slots=True, eq=False)
class Stream:
    state: StreamState
    """After its last finished job. This is the only part that is saved."""
    jobs: deque[Job] = field(default_factory=deque)
    """In order. The first is in hand."""
    task: asyncio.Task[None] | None = None
    """What works through the jobs, while there are any."""
    slot: Slot | None = None
    has_turn: bool = False
    loaded_in: object = None
    """The `life` of the monitor process that holds its state."""
    apart: bool = False
    """It has been slow or has hung, so it shares neither a process nor the window with the streams that have not."""
    slow_at: float | None = None
    """When it was last seen to be slow, on the monotonic clock."""
    silent_at: float | None = None
    """When it will have been quiet for too long, on the same clock. None while it is down, or another worker's."""
    monitored_at: float | None = None
    """When its last segment was monitored here, in seconds since 1970."""

    @property
    def name(self) -> str:
        return self.state.stream


class Streams:
    """It keeps other workers' streams too, as last saved, since any of them may come here."""

    def __init__(self) -> None:
        self._streams: dict[str, Stream] = {}
        self._partitions: Collection[int] | None = None

    def __iter__(self) -> Iterator[Stream]:
        """Safe from any thread."""
        return iter(list(self._streams.values()))

    def owns(self, partition: int) -> bool:
        return self._partitions is None or partition in self._partitions

    def of(self, name: str, record: Record) -> Stream:
        """The stream of a record, which is new if nothing is known of it."""
        if name not in self._streams:
            self._streams[name] = Stream(StreamState(name, record.partition, -1, record.timestamp, open_matches={}))
        return self._streams[name]

    def reassign(self, saved: Mapping[str, StreamState], partitions: Collection[int]) -> list[Stream]:
        """With no job in hand, take up newer states. Returns what was known of the streams that moved or changed."""
        self._partitions, outdated = frozenset(partitions), []
        for name in self._streams.keys() | saved.keys():
            known = self._streams.get(name)
            state = saved[name] if name in saved else self._streams[name].state
            if known and known.state.age > state.age:
                state = known.state
            if known and known.state == state and self.owns(state.partition):
                continue
            self._streams[name] = Stream(state)
            outdated += [known] if known else []
        self.trim()
        return outdated

    def trim(self) -> None:
        """Drop the streams that have been down for longest, if there are too many. None of them has an open match."""
        if len(self._streams) > MAX_DOWN_STREAMS:
            down = [one.state for one in self if one.state.last is None and not (one.jobs or one.state.waiting)]
            for state in sorted(down, key=lambda state: state.timestamp)[:-MAX_DOWN_STREAMS]:
                del self._streams[state.stream]
