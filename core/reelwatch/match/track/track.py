"""A track: the stretches that make up one airing of a reference."""

from dataclasses import dataclass, field, replace
from typing import Self

from reelwatch.match.options import TrackOptions
from reelwatch.match.track.evidence import Shot
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.reference import Reference
from reelwatch.video.decode import RATE

_STEP = 1 / RATE


@dataclass(slots=True)
class Track:
    match_id: str
    reference: Reference
    """As the catalog last had it: a policy can change, and a learned reference grows."""
    aspect: float
    """The stream's."""
    stretch: Stretch
    """The latest."""
    stream_start: float
    reference_start: float
    earlier: list[tuple[float, float]] = field(default_factory=list)
    """The ranges of the reference that the stretches before the latest showed."""
    scored: float = 0.0
    """Their scores, times their seconds."""
    reported: float | None = None
    """The stream time of the last alert."""
    better_fit: str | None = None
    shots: list[Shot] = field(default_factory=list, repr=False)

    @classmethod
    def open(cls, match_id: str, reference: Reference, aspect: float, stretch: Stretch) -> Self:
        return cls(match_id, reference, aspect, stretch, stretch.start, _span(stretch, reference.duration)[0])

    @property
    def id(self) -> str:
        return self.reference.id

    @property
    def duration(self) -> float:
        return self.reference.duration

    @property
    def reportable(self) -> bool:
        """It has been reported, or its reference's policy says that it should be."""
        shown = [*self.earlier, _span(self.stretch, self.duration)]
        return self.reported is not None or self.reference.policy.reportable(shown)

    @property
    def seen(self) -> float:
        return sum(end - start for start, end in self.earlier)

    @property
    def stream_end(self) -> float:
        return self.stretch.end + _STEP

    @property
    def reference_end(self) -> float:
        return _span(self.stretch, self.duration)[1]

    @property
    def seconds(self) -> float:
        start, end = _span(self.stretch, self.duration)
        return self.seen + end - start

    @property
    def score(self) -> float:
        return (self.scored + (self.seconds - self.seen) * self.stretch.score) / max(self.seconds, 1e-6)

    @property
    def complete(self) -> bool:
        """The reference has run to its end."""
        ends = self.stretch.placed and not self.reference.learned
        return ends and self.reference_end >= self.duration - 2.5 * _STEP

    def continued_by(self, stretch: Stretch, options: TrackOptions) -> bool:
        if stretch.start - self.stream_end > options.grace:
            return False
        if not (self.stretch.placed and stretch.placed):
            return stretch.start - self.stream_end < options.still_grace
        handover = max(stretch.start, self.stream_end)
        return stretch.line.at(handover) / RATE >= self.reference_end - min(options.max_rewind, self.duration / 2)

    def join(self, stretch: Stretch) -> None:
        """Go on with a stretch that `continued_by` accepts."""
        if stretch.end <= self.stretch.end:
            return
        if stretch.placed and not self.stretch.placed:  # now the line is known, and with it where the airing began
            self.stretch = replace(stretch, start=min(self.stretch.start, stretch.start))
            if not self.seen:
                self.stream_start, self.reference_start = self.stretch.start, _span(self.stretch, self.duration)[0]
            return
        start, end = _span(self.stretch, self.duration)
        stretch = replace(stretch, start=min(max(stretch.start, self.stream_end), stretch.end))
        length = max(min(end, _span(stretch, self.duration)[0]) - start, 0) if stretch.placed else end - start
        self.earlier.append((start, start + length))
        self.scored += length * self.stretch.score
        self.stretch = stretch


def _span(stretch: Stretch, duration: float) -> tuple[float, float]:
    """The seconds of the reference that a stretch shows."""
    positions = stretch.line.at(stretch.start) + stretch.slip, stretch.line.at(stretch.end + _STEP)
    start, end = (min(max(position / RATE, 0.0), duration) for position in positions)
    return start, end
