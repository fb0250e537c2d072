"""What a monitor process and its parent say to each other: one pickled request, then one pickled reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from reelwatch.model.alert import Alert
from reelwatch.model.explanation import Explanation
from reelwatch.model.segment import End, Segment
from reelwatch.model.updates import Update
from reelwatch_streams.delivery.watch_log import Placement


@dataclass(frozen=True, slots=True)
class Restore:
    stream: str
    snapshot: bytes
    segments: Sequence[Segment]


@dataclass(frozen=True, slots=True)
class Forget:
    stream: str


Request = Segment | End | Restore | Forget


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
    span: Placement | None = None
    """Where the segment lay, if it was watched."""
    learned: Sequence[Update] = ()
