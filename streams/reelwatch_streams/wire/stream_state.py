"""What must outlive a process for a stream to be taken up exactly where it was left."""

from typing import Literal, NamedTuple, Self

from msgspec import Struct, field
from msgspec.structs import replace

from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.notices import DownReason, GapReason
from reelwatch_streams.wire.records import Record


class Recent(NamedTuple):
    """Where to find a segment that the monitor may look back on, and how it was numbered."""

    offset: int
    epoch: str
    sequence: int


class Placement(NamedTuple):
    """Where the monitor placed a segment."""

    start: float
    end: float
    wall_start: float | None
    timestamp: float
    """Its start on the video's own clock."""
    unseen: float
    """The seconds before it that the monitor found missing. A frame that merely stayed long does not count."""


class WatchLog(Struct, frozen=True):
    """What was watched of a stream, and what was not and has yet to be told."""

    status: Literal["new", "up"] | DownReason = "new"
    epoch: str | None = None
    sequence: int | None = None
    """That of the epoch's last segment that was monitored."""
    placement: Placement | None = field(default=None, name="span")
    loss: GapReason | None = None
    """What first kept a segment since then from being monitored."""
    cause: str | None = None
    lost_until: float = 0.0
    """About where the last such segment ended."""
    told_until: float = 0.0
    """How far that loss has been told already, while the stream was set aside."""
    catalog_fault: str | None = None
    """What the catalog lacked when the last segment was monitored."""
    fault_since: float = 0.0
    """Where the part of that fault begins that no gap has told."""


class Hangs(Struct, frozen=True):
    """A stream's recent segments that hung or killed a monitor process."""

    count: int = 0
    monitored_since: int = 0
    """Segments monitored since the last of them."""
    aside_seconds: float = 0.0
    """How much more of the stream is passed over before it is tried again."""
    cause: str | None = None


class StreamState(Struct, frozen=True):
    """A stream after the record at `partition` and `offset`."""

    stream: str
    partition: int
    offset: int
    timestamp: float
    """The latest time of any of its records so far."""
    last: tuple[str, int] | None = None
    """The epoch and sequence number of its last segment. None while the stream is down."""
    snapshot: bytes | None = None
    recent: tuple[Recent, ...] = ()
    watch_log: WatchLog = field(default=WatchLog(), name="coverage")
    silent: bool = False
    """It was found silent here, and goes down before anything else happens to it."""
    attempts: int = 0
    """How many workers began on the next record and were not heard from again."""
    revision: tuple[int, int] = (0, 0)
    """How many records it has had, and how often it has changed since the last."""
    open_matches: dict[str, Event] | None = None
    """The latest event of each match that has started and not ended, by match id. None: only the snapshot knows."""
    hangs: Hangs = Hangs()
    waiting: bool = False
    """It has stopped, but its `recent` segments may yet turn out to relay an original. Its repeats stay open."""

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
