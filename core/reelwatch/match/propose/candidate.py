"""What the searches hand to the verifier."""

from dataclasses import dataclass

from reelwatch.index.entry import Entry
from reelwatch.model.explanation import Source
from reelwatch.video.picture import Floats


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
