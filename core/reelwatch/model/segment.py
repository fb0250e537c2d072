"""The units in which a stream travels: segments, and the marks that close a run of them."""

from dataclasses import dataclass, field, fields
from typing import Self

from reelwatch.model.alert import EndReason

MAX_SEGMENT_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Segment:
    """A few seconds of one stream, as video that decodes on its own."""

    stream: str
    sequence: int
    """Rises by one from each segment of an epoch to the next."""
    data: bytes = field(repr=False)
    start: float | None = None
    """Seconds from the stream's first frame to this segment's. None: the video's own timestamps say."""
    epoch: str = ""
    """Names one run of the publisher. Sequence numbers and stream time start again with each."""
    wall_time: float | None = None
    """When the segment's first frame aired, in seconds since 1970."""
    discontinuity: bool = False
    """The video's timestamps do not follow on from the previous segment's."""
    learn: float | None = None
    """Seconds for which the segment is itself a reference, so that later copies of it are reported as repeats."""
    run_up: int = 0
    """How many groups of pictures come before its first frame, only so that it decodes."""
    bookmark: bytes | None = field(default=None, repr=False, compare=False)
    """With this, a later run of its source goes on after it. It is not sent with the segment."""
    originals: tuple[str, ...] = ()
    """The streams to which relays are credited. This one is an original if it is among them."""


@dataclass(frozen=True, slots=True)
class Lost(Segment):
    """Stands for a segment whose video could not be had, or sent. It has no data."""

    cause: str = ""
    duration: float | None = None

    @classmethod
    def of(cls, segment: Segment, cause: str, duration: float | None) -> Self:
        kept = {item.name: getattr(segment, item.name) for item in fields(Segment) if item.name != "data"}
        return cls(**kept, data=b"", cause=cause, duration=duration)


@dataclass(frozen=True, slots=True)
class End:
    """Says that no more segments of an epoch will come. Without an epoch it closes whichever is open."""

    stream: str
    epoch: str | None
    reason: EndReason
    cause: str | None = None
    """Of an outage: what went wrong, in one line with no secret in it."""
