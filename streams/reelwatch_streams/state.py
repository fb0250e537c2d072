"""What must outlive a process for a stream to be taken up exactly where it was left."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .records import Record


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
    """The epoch and sequence number of its last segment. None once the stream has ended."""
    snapshot: bytes | None = field(default=None, repr=False)
    recent: tuple[Recent, ...] = ()

    def covers(self, record: Record) -> bool:
        """Whether the record is a replay. Its time tells it from one at the same offset of a topic made anew."""
        same_place = record.partition == self.partition and record.offset <= self.offset
        return same_place and record.timestamp <= self.timestamp
