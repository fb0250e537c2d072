"""What must outlive a process for a stream to be taken up exactly where it was left."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from reelwatch_streams.delivery.watch_log import WatchLog
from reelwatch_streams.wire.records import Record

MAX_DOWN_STREAMS = 2000
"""How many streams that are down a worker remembers."""


class Recent(NamedTuple):
    """Where to find a segment that the monitor may look back on, and how it was numbered."""

    offset: int
    epoch: str
    sequence: int


@dataclass(frozen=True, slots=True)
class StreamState:
    """A stream after the record at `partition` and `offset`."""

    stream: str
    partition: int
    offset: int
    timestamp: float
    """The latest time of any of its records so far."""
    last: tuple[str, int] | None = None
    """The epoch and sequence number of its last segment. None while the stream is down."""
    snapshot: bytes | None = field(default=None, repr=False)
    recent: tuple[Recent, ...] = ()
    coverage: WatchLog = field(default_factory=WatchLog)
    silent: bool = False
    """It was found silent here, and goes down before anything else happens to it."""
    attempts: int = 0
    """How many workers began on the next record and were not heard from again."""
    revision: tuple[int, int] = (0, 0)
    """How many records it has had, and how often it has changed since the last."""

    @property
    def age(self) -> tuple[float, tuple[int, int]]:
        """Of two states of a stream, the newer has the greater."""
        return self.timestamp, self.revision

    def revised(self, *, silent: bool | None = None, attempts: int = 0) -> Self:
        revision = self.revision[0], self.revision[1] + 1
        return replace(self, silent=self.silent if silent is None else silent, attempts=attempts, revision=revision)

    def after(self, record: Record) -> Self:
        follows = self.partition == record.partition and self.offset < record.offset
        return replace(
            self,
            partition=record.partition,
            offset=record.offset,
            timestamp=max(self.timestamp, record.timestamp),
            recent=self.recent if follows else (),  # its old offsets would mean nothing here
            attempts=0,
            revision=(self.revision[0] + 1, 0),
        )

    def covers(self, record: Record) -> bool:
        """Whether the record is a replay. Its time tells it from one at the same offset of a topic made anew."""
        same_place = record.partition == self.partition and record.offset <= self.offset
        return same_place and record.timestamp <= self.timestamp


def trim(states: dict[str, StreamState]) -> list[str]:
    """Drop the streams that have been down for longest, if there are too many, and name them."""
    if len(states) <= MAX_DOWN_STREAMS:
        return []
    down = sorted((state.timestamp, stream) for stream, state in states.items() if state.last is None)
    return [states.pop(stream).stream for _, stream in down[:-MAX_DOWN_STREAMS]]
