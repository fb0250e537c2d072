"""What a monitor reports."""

import os
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

AlertKind = Literal["started", "updated", "ended"]
Sound = Literal["same", "different", "silent"]
EndReason = Literal[
    "overtaken", "copy_ended", "reference_ended", "reference_removed", "stream_ended", "stream_interrupted"
]
JPEG_URI = "data:image/jpeg;base64,"


@dataclass(frozen=True, slots=True)
class Edits:
    """What was done to the copy. Boxes are (x, y, width, height) as shares of a picture.

    The speed is negative if the copy is reversed. Where parts differ, these are the edits of the longest.
    """

    mirrored: bool
    speed: float
    """Seconds of the reference per second on air."""
    rotation: float
    """Degrees clockwise."""
    perspective: bool
    """The picture is seen at a slant, as when a screen is filmed."""
    region: tuple[float, float, float, float]
    """Where the copy lies in the stream's picture."""
    crop: tuple[float, float, float, float]
    """The part of the reference's picture that is on air."""


@dataclass(frozen=True, slots=True)
class Part:
    """An unbroken piece of an airing, and the reference's times that are shown at its two ends.

    If it is reversed, `reference_start` is greater than `reference_end`.
    """

    stream_start: float
    stream_end: float
    reference_start: float
    reference_end: float

    @property
    def shown(self) -> tuple[float, float]:
        """The reference's seconds, the lower first."""
        return min(self.reference_start, self.reference_end), max(self.reference_start, self.reference_end)

    @property
    def seconds(self) -> float:
        """On air."""
        return self.stream_end - self.stream_start

    @property
    def speed(self) -> float:
        """As in `Edits`."""
        return (self.reference_end - self.reference_start) / self.seconds if self.seconds > 0 else 1.0

    def shown_at(self, time: float) -> float:
        """The reference's time at a time of the stream, or at the part's nearer end if that lies outside."""
        return self.reference_start + self.speed * min(max(time - self.stream_start, 0.0), self.seconds)


@dataclass(frozen=True, slots=True)
class Difference:
    """A time and a place at which the picture on air is not the reference's."""

    stream_start: float
    stream_end: float
    region: tuple[float, float, float, float]
    """As in `Edits`."""


@dataclass(frozen=True, slots=True)
class Alternative:
    """Another reference that shows the same footage."""

    reference: str
    metadata: Mapping[str, str] = field(hash=False)
    authorized: bool
    tied: bool = False
    """What aired fits it as well as the reference that is named."""


@dataclass(frozen=True, slots=True)
class Match:
    """One airing of a reference, as far as it is known. Times are seconds from the first frame.

    `reference_start` and `reference_end` are shown at its two ends. Only `parts` say what is shown between: they are in
    the stream's order, and may come from anywhere in the reference.
    """

    match_id: str
    stream: str
    reference: str
    reference_version: str
    stream_start: float
    stream_end: float
    reference_start: float
    reference_end: float
    wall_start: float | None
    """`stream_start` in seconds since 1970, where the segments give a wall-clock time."""
    wall_end: float | None
    coverage: float
    """The share of the reference that the parts show, leaving aside its blank lead-in and tail."""
    score: float
    """How closely the copy agrees with the reference, from 0 to 1."""
    edits: Edits
    better_fit: str | None
    """The reference that took this one's place, if it was reported and then overtaken."""
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)
    """From the reference's policy."""
    authorized: bool = False
    """The reference's policy lets this stream air it."""
    evidence: str | None = field(default=None, repr=False)
    """Once the match has ended: frames of the stream above those of the reference, as a JPEG data URI."""
    parts: tuple[Part, ...] = ()
    sound: Sound | None = None
    """None if it could not be compared."""
    differences: tuple[Difference, ...] | None = None
    """None if the sharp pictures could not be compared."""
    also: tuple[Alternative, ...] = ()
    ambiguous: bool = False
    """What aired fits one of `also` equally well."""
    missing: tuple[tuple[float, float], ...] = ()
    """The reference's seconds that did not air, leaving aside its blank lead-in and tail, and slivers under 0.25 s."""

    def save_evidence(self, path: str | os.PathLike[str]) -> None:
        """Write the evidence as a JPEG file."""
        if self.evidence is None:
            raise ValueError("only the match of an `ended` alert has evidence")
        Path(path).write_bytes(b64decode(self.evidence.removeprefix(JPEG_URI)))


@dataclass(frozen=True, slots=True)
class Alert:
    """An event about a match. Only the `ended` one is final."""

    id: str
    """The same whenever the same segments are processed against the same catalog."""
    kind: AlertKind
    match: Match
    detected_at: float
    """Stream time at the end of the segment that raised this alert."""
    wall_time: float | None
    """`detected_at` in seconds since 1970."""
    reason: EndReason | None = None
    repeat: bool = False
    """The reference is a learned stream: `match.reference` is its name, and the reference's times are its own."""


def is_logo(region: Sequence[float]) -> bool:
    """Whether a difference is small and lies in a corner, as a channel's logo does."""
    left, top, width, height = region
    return width * height <= 0.04 and (left >= 0.7 or left + width <= 0.3) and (top >= 0.78 or top + height <= 0.24)
