"""The rows of an airing log, checked as they are read from events."""

import re
from base64 import b64decode
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reelwatch.model.alert import JPEG_URI, Edits

Seconds = Annotated[float, Meta(ge=-1e11, le=1e11)]
Share = Annotated[float, Meta(ge=0, le=1)]
Moment = Annotated[datetime, Meta(tz=True)]
Status = Literal["full", "cut short", "open", "better fit", "repeat"]

_FULL_COVERAGE, _SLACK_SECONDS = 0.95, 0.5
_JPEG = re.compile(re.escape(JPEG_URI) + "/9j/(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


class Airing(Struct):
    """The `data` of an alert."""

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

    def __post_init__(self) -> None:
        if self.evidence and not _JPEG.fullmatch(self.evidence):
            self.evidence = None

    @property
    def jpeg(self) -> bytes | None:
        return b64decode(self.evidence.removeprefix(JPEG_URI)) if self.evidence else None

    @property
    def seconds(self) -> float:
        return round(self.stream_end - self.stream_start, 2)

    @property
    def status(self) -> Status:
        if self.repeat:
            return "repeat"
        if self.better_fit is not None:
            return "better fit"
        if self.reason is None:
            return "open"
        missed = (self.reference_end - self.reference_start) * (1 - self.coverage) / max(self.coverage, 1e-6)
        return "full" if self.coverage >= _FULL_COVERAGE or 0 < missed <= _SLACK_SECONDS else "cut short"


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
