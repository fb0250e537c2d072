"""What a search returns."""

from dataclasses import dataclass
from typing import Literal

Outline = tuple[tuple[float, float], ...]
"""Corners as x and y, from (0, 0) at a picture's top left to (1, 1) at its bottom right."""


@dataclass(frozen=True, slots=True)
class ClipPart:
    """An unbroken piece of a clip, and the reference's times at its two ends. Reversed, the start is the greater."""

    query_start: float
    query_end: float
    reference_start: float
    reference_end: float


@dataclass(frozen=True, slots=True)
class SearchResult:
    reference: str
    reference_start: float
    """For an image, this and the end are both the time of the frame that is most like it."""
    reference_end: float
    query_start: float
    """Where a clip shows that much of the reference. Of a clip with cuts, these four times are the longest cut's."""
    query_end: float
    score: float
    """From 0.5 to 1 if verified, and below 0.5 if not."""
    verified: bool
    """False for a reference that only looks similar."""
    region: tuple[float, float, float, float] | None = None
    """Left, top, width and height of what an image matches, in shares of the reference's picture."""
    outline: Outline | None = None
    """Where an image's corners lie in that picture, from its top left and clockwise. They may lie outside."""
    spans: tuple[tuple[float, float], ...] = ()
    """The start and end of each stretch of the reference that was verified to show an image."""
    parts: tuple[ClipPart, ...] = ()
    """Every piece of a clip that was verified to show the reference, in the clip's order."""

    @property
    def pieces(self) -> tuple[ClipPart, ...]:
        """`parts`, or the result's own times if it has none."""
        return self.parts or (ClipPart(self.query_start, self.query_end, self.reference_start, self.reference_end),)


@dataclass(frozen=True, slots=True)
class NearTwin:
    """Another reference with mostly the same footage. Times are those of the reference that was asked about."""

    reference: str
    relation: Literal["identical", "version", "shares footage", "not compared"]
    """A version runs in step, and differs as the other fields say. One that was not compared runs in step too."""
    longer_by: float = 0.0
    """Seconds by which the reference that was asked about is the longer, leaving aside blank lead-ins and tails."""
    picture: tuple[tuple[float, float], ...] = ()
    """Where a version's picture differs."""
    sound: tuple[tuple[float, float], ...] = ()
    """Where its sound does: throughout, if only one of the two has any."""
