"""Why a part of a stream did not match."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["frame", "words", "match"]
"""What proposed a candidate: the frame descriptor, visual words, or an open match that expected the look."""
Gate = Literal["search", "graphics", "effort", "picture", "length", "changes", "stillness", "detail"]
UNDECIDED = frozenset({"effort", "length", "changes", "stillness", "detail"})
"""Gates that a candidate may yet pass when more of the stream has been seen."""


@dataclass(frozen=True, slots=True)
class Refusal:
    gate: Gate
    reason: str


@dataclass(frozen=True, slots=True)
class Refused:
    """A candidate, and the gate that turned it down."""

    stream_time: float
    reference: str
    reference_time: float
    source: Source
    gate: Gate
    reason: str


@dataclass(frozen=True, slots=True)
class Explanation:
    """A segment in which no look belonged to a match. A later segment may still trace a match back into it."""

    stream: str
    stream_start: float
    stream_end: float
    candidates: tuple[Refused, ...]
