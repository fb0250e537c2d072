"""What a monitor process and its parent say to each other: one pickled request, then one pickled reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from reelwatch.model.alert import Alert
from reelwatch.model.explanation import Explanation
from reelwatch.model.ranges import Range
from reelwatch.model.segment import End, Segment
from reelwatch.model.updates import Update
from reelwatch_streams.wire.stream_state import Placement


@dataclass(frozen=True, slots=True)
class Restore:
    stream: str
    snapshot: bytes | None
    """None: the stream starts afresh."""
    segments: Sequence[Segment] = ()


@dataclass(frozen=True, slots=True)
class ListOpen:
    """Asks for an alert for each match in a snapshot that has started and not ended. It changes no stream."""

    stream: str
    snapshot: bytes


@dataclass(frozen=True, slots=True)
class Forget:
    stream: str


@dataclass(frozen=True, slots=True)
class Refresh:
    """Answered once the process has taken in every change to the catalog."""


@dataclass(frozen=True, slots=True)
class CatchUp:
    """For a stream that has stopped and is waiting for an original."""

    stream: str
    final: bool


Request = Segment | End | CatchUp | Restore | ListOpen | Forget | Refresh


@dataclass(frozen=True, slots=True)
class Reply:
    alerts: Sequence[Alert] = ()
    snapshot: bytes | None = None
    lookback: int = 0
    stats: dict[str, Any] = field(default_factory=dict)
    """The fields of the library's Stats. The class itself would have the parent import the kernels."""
    error: str | None = None
    """Why the segment could not be used. Its stream goes on."""
    fault: str | None = None
    """An unforeseen error. The process goes on, but has dropped the stream, whose state may be unsound."""
    fatal: str | None = None
    """Why this process can monitor nothing, as when the catalog cannot be read."""
    explanation: Explanation | None = None
    """Why the segment did not match, from a process that was started to explain."""
    placement: Placement | None = None
    """Where the segment lay, if it was monitored."""
    blind: Sequence[Range] = ()
    """Where within it there was no picture to look at."""
    learned: Sequence[Update] = ()
    waiting: bool = False
    """The stream has stopped, but holds segments that an original may yet claim. The process keeps it."""
