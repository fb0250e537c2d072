"""What a search returns."""

from dataclasses import dataclass

Outline = tuple[tuple[float, float], ...]
"""Corners as x and y, from (0, 0) at a picture's top left to (1, 1) at its bottom right."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    reference: str
    reference_start: float
    """For a still, this and the end are both the time of the frame that is most like it."""
    reference_end: float
    query_start: float
    """Where a clip shows that part of the reference."""
    query_end: float
    score: float
    """From 0.5 to 1 if verified, and below 0.5 if not."""
    verified: bool
    """False for a reference that only looks similar."""
    region: tuple[float, float, float, float] | None = None
    """Left, top, width and height of what a still matches, in shares of the reference's picture."""
    outline: Outline | None = None
    """Where a still's corners lie in that picture, from its top left and clockwise. They may lie outside."""
    spans: tuple[tuple[float, float], ...] = ()
    """The start and end of each stretch of the reference that was verified to show a still."""
