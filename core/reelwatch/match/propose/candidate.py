"""What the searches hand to the verifier."""

from dataclasses import dataclass

from reelwatch.index.entry import Entry
from reelwatch.model.explanation import Source
from reelwatch.video.picture import Box, Floats, Picture


@dataclass(frozen=True, slots=True)
class Look:
    """A picture of a stream that is searched for, and the box inside its bars."""

    picture: Picture
    box: Box
    insets: tuple[Box, ...] = ()
    """Smaller boxes to which a copy may be confined."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A guess that a look shows a reference."""

    entry: Entry
    transform: Floats
    """From the reference's unit square to the stream's."""
    times: tuple[int, ...]
    """Strip frames that the look may be near, the likeliest first."""
    source: Source
    strength: float
    """About 1 for a candidate barely worth trying, and more for a better one."""
    features: frozenset[int] = frozenset()
    """The look's local features that speak for it."""
