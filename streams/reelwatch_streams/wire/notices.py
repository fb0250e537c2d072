"""What a worker says of a stream itself, so that a consumer can tell "did not air" from "was not watched"."""

from dataclasses import dataclass
from typing import Literal

DownReason = Literal["ended", "outage", "silence", "restarted"]
GapReason = Literal["missing", "undecodable", "skipped", "expired", "down", "catalog", "set_aside", "monitor_failed"]


@dataclass(frozen=True, slots=True)
class Up:
    """The stream is watched from here on."""

    stream: str
    epoch: str
    stream_start: float
    wall_start: float | None


@dataclass(frozen=True, slots=True)
class Down:
    """The stream is no longer watched. The times say how far it was, and are null if it never was."""

    stream: str
    epoch: str | None
    stream_end: float | None
    wall_end: float | None
    reason: DownReason
    cause: str | None


@dataclass(frozen=True, slots=True)
class Gap:
    """A stretch of the stream was not watched."""

    stream: str
    epoch: str
    stream_start: float
    stream_end: float
    wall_start: float | None
    wall_end: float | None
    reason: GapReason
    cause: str | None


@dataclass(frozen=True, slots=True)
class Notice:
    id: str
    time: float
    """The timestamp of the stream's latest record."""
    data: Up | Down | Gap

    @property
    def kind(self) -> str:
        return type(self.data).__name__.lower()
