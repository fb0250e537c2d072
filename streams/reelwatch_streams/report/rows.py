"""The rows of an airing log, checked as they are read from events."""

import re
from base64 import b64decode
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reelwatch.model import alert
from reelwatch.model.alert import JPEG_URI, Edits, Sound, is_logo
from reelwatch.model.parts import in_order
from reelwatch.model.ranges import Range, length, union

Seconds = Annotated[float, Meta(ge=-1e11, le=1e11)]
Share = Annotated[float, Meta(ge=0, le=1)]
_Side = Annotated[float, Meta(ge=-10, le=10)]
Moment = Annotated[datetime, Meta(tz=True)]
Status = Literal["repeat", "open", "ambiguous", "re-edited", "cut short", "silent", "other sound", "altered", "full"]

_FULL_COVERAGE, _SLACK_SECONDS = 0.95, 0.5
_ROUNDING = 0.0005
"""Of an event's coverage."""
_SLOWEST, _FASTEST = 0.7, 1.4
"""Beyond these speeds an airing is slow motion or sped up, and not just fitted to its slot."""
SHORTEST_HOLE = 0.2
"""What a hole of half a second can measure, when each of its edges is out by 0.15 s."""
_JPEG = re.compile(re.escape(JPEG_URI) + "/9j/(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


class Part(Struct):
    stream_start: Seconds
    stream_end: Seconds
    reference_start: Seconds
    reference_end: Seconds


class Difference(Struct):
    stream_start: Seconds
    stream_end: Seconds
    region: tuple[_Side, _Side, _Side, _Side]

    @property
    def logo(self) -> bool:
        return is_logo(self.region)


class Alternative(Struct):
    reference: str
    metadata: dict[str, str]
    authorized: bool
    tied: bool = False


class Airing(Struct):
    """The `data` of an alert. That of an earlier release has no parts, nor any field after them."""

    match_id: Annotated[str, Meta(pattern=r"\A[0-9A-Za-z_-]{1,64}\Z")]
    stream: str
    reference: str
    stream_start: Seconds
    stream_end: Seconds
    reference_start: Seconds
    reference_end: Seconds
    wall_start: Moment | None
    wall_end: Moment | None
    coverage: Share
    score: Share
    edits: Edits
    better_fit: str | None
    metadata: dict[str, str]
    authorized: bool
    evidence: str | None
    detected_at: Seconds
    reason: str | None
    repeat: bool = False
    parts: tuple[Part, ...] = ()
    sound: Sound | None = None
    differences: tuple[Difference, ...] | None = None
    also: tuple[Alternative, ...] = ()
    ambiguous: bool = False
    missing: tuple[tuple[Seconds, Seconds], ...] = ()

    def __post_init__(self) -> None:
        if self.evidence and not _JPEG.fullmatch(self.evidence):
            self.evidence = None

    @property
    def jpeg(self) -> bytes | None:
        return b64decode(self.evidence.removeprefix(JPEG_URI)) if self.evidence else None

    @property
    def overtaken(self) -> bool:
        """Another match stands for this airing. An earlier release said so by `better_fit` alone."""
        return self.reason == "overtaken" or (self.better_fit is not None and not self.repeat)

    @property
    def seconds(self) -> float:
        aired = [(part.stream_start, part.stream_end) for part in self.parts]
        return round(length(aired or [(self.stream_start, self.stream_end)]), 2)

    @property
    def pieces(self) -> list[alert.Part]:
        """Its parts, or the whole of it if it has none."""
        parts: Sequence[Part | Airing] = self.parts or [self]
        return [alert.Part(one.stream_start, one.stream_end, one.reference_start, one.reference_end) for one in parts]

    @property
    def shown(self) -> list[Range]:
        return union(piece.shown for piece in self.pieces)

    @property
    def re_edited(self) -> bool:
        """Whether it is reversed, out of order, or far from its own speed."""
        return not in_order(self.pieces) or not _SLOWEST <= self.edits.speed <= _FASTEST

    @property
    def lacking(self) -> list[Range]:
        """The reference's seconds that did not air. Nothing is said of a repeat, or before the end."""
        if self.repeat or self.reason is None:
            return []
        between = ((one[1], other[0]) for one, other in pairwise(self.shown))
        return union([*self.missing, *(hole for hole in between if round(length([hole]), 2) >= SHORTEST_HOLE)])

    @property
    def whole(self) -> bool | None:
        """Whether all of the reference aired. Coverage is all that an earlier release gave to go by."""
        if self.repeat or self.reason is None:
            return None
        coverage = self.coverage + _ROUNDING * bool(self.parts)
        missed = length(self.shown) * (1 - coverage) / max(coverage, 1e-6)
        if self.parts:
            return not self.lacking and missed <= _SLACK_SECONDS  # slivers are not listed, but they add up
        return coverage >= _FULL_COVERAGE or 0 < missed <= _SLACK_SECONDS

    @property
    def altered(self) -> bool | None:
        """None if the pictures were not compared."""
        return None if self.differences is None else not all(one.logo for one in self.differences)

    @property
    def statuses(self) -> list[Status]:
        """All that hold, the one that matters most first."""
        holds: dict[Status, bool | None] = {
            "repeat": self.repeat,
            "open": self.reason is None and not self.repeat,
            "ambiguous": self.ambiguous,
            "re-edited": self.re_edited,
            "cut short": self.whole is False,
            "silent": self.sound == "silent",
            "other sound": self.sound == "different",
            "altered": self.altered,
        }
        return [status for status, held in holds.items() if held] or ["full"]

    @property
    def status(self) -> Status:
        return self.statuses[0]


class StreamEvent(Struct):
    """The `data` of an up, a down or a gap."""

    stream: str
    epoch: str | None
    stream_start: Seconds | None = None
    stream_end: Seconds | None = None
    wall_start: Moment | None = None
    wall_end: Moment | None = None
    reason: str = ""
    cause: str | None = None


class Unseen(Struct):
    """A time that was not watched, on its timeline's clock."""

    kind: Literal["down", "gap"]
    start: float
    end: float | None
    """None if the stream did not come back on this timeline."""
    reason: str
    cause: str | None
