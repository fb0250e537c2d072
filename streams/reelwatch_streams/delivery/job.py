"""One piece of work for a stream, and what came of it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from reelwatch.model.alert import Alert
from reelwatch.model.explanation import Explanation
from reelwatch.model.updates import Update
from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.records import Record
from reelwatch_streams.wire.stream_state import StreamState

Ack = Callable[[], Awaitable[object]]


@dataclass(slots=True, eq=False)
class Receipt:
    """All that is kept of a record while it waits for earlier ones of its partition to be acknowledged."""

    ack: Ack
    timestamp: float
    safe: bool = False
    """All that came of the record has been written."""


@dataclass(slots=True, eq=False)
class Job:
    record: Record | None = None
    """None: the stream has fallen silent, or is to catch up."""
    receipt: Receipt | None = None
    counted: bool = False
    """The attempt is saved beforehand, so that a record that kills whole workers can be found out."""
    alone: bool = False
    """No other job is in hand meanwhile."""
    parked: bool = False
    """It waits outside the window, because its stream is kept apart."""
    emptied: bool = False
    """Its video was dropped to save memory, and has to be read again."""
    catch_up: bool = False
    """The stream has stopped, and is to seek the segments that it holds in what has been learned since."""
    final: bool = False
    """It is to wait no more after that."""


@dataclass(slots=True)
class Outcome:
    state: StreamState | None = None
    """None when nothing changed."""
    events: list[Event] = field(default_factory=list)
    dead_letter: tuple[Record, str] | None = None
    """A record that could not be used, and why."""
    learned: list[Update] = field(default_factory=list)
    stats: dict[str, Any] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    explanation: Explanation | None = None
    monitored: bool = False
    """A segment was searched for copies."""
    skipped: bool = False
    """A segment was passed over for its lag."""
    set_aside: bool = False
    """A segment was passed over because its stream keeps hanging."""


Finished = Sequence[tuple[Outcome, Receipt | None]]
