"""The segments of one stream that are held until the originals that they may show have been learned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from reelwatch.match.options import RepeatOptions
from reelwatch.match.propose.fingerprint import Look
from reelwatch.match.track.airtime import oldest, simultaneous
from reelwatch.match.track.snapshot import Held
from reelwatch.model.ranges import FOREVER, Range
from reelwatch.model.reference import Reference
from reelwatch.video.footage import Footage
from reelwatch.video.history import HISTORY_SECONDS, History


@dataclass(slots=True)
class HeldSegments:
    """They are always the stream's latest, with none left out."""

    segments: list[Held] = field(default_factory=list)
    footage: dict[int, Footage] = field(default_factory=dict)
    """By sequence number."""
    fingerprints: dict[float, Look] = field(default_factory=dict)
    """Of the looks that are still being sought, by time."""

    def __iter__(self) -> Iterator[Held]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def add(self, held: Held, footage: Footage) -> None:
        self.segments.append(held)
        self.footage[held.sequence] = footage

    def after(self, sequence: int) -> Held | None:
        return next((held for held in self.segments if held.sequence > sequence), None)

    def up_to(self, sequence: int) -> list[Held]:
        """A segment and the ones that a match in it can be traced back through, in order."""
        found: list[Held] = []
        for held in reversed(self.segments):
            if found and (held.ending or found[0].start - self.footage[held.sequence].end >= HISTORY_SECONDS):
                break
            if held.sequence <= sequence:
                found.append(held)
        return found[::-1]

    def history(self, sequence: int) -> History:
        """The stream's history as it was when that segment came."""
        return History([self.footage[held.sequence] for held in self.up_to(sequence)])

    def overdue(self, options: RepeatOptions) -> int:
        """The sequence number of the latest segment that can wait no longer, or -1."""
        size = 0
        for held in reversed(self.segments):
            size += len(self.footage[held.sequence].data)
            if size > options.most_bytes or self.segments[-1].start - held.start > options.longest_wait:
                return held.sequence
        return -1

    def trim(self, cursors: Iterable[int], overdue: int) -> None:
        """Drop what nothing will look at again, and what was decoded of any segment that is not in hand."""
        in_hand = [*cursors, self.segments[-1].sequence]
        first = min([*in_hand, *(held.sequence for held in self.segments if not held.searched)])
        oldest_kept = min((held.sequence for held in self.up_to(first)), default=first)
        self.segments = [held for held in self.segments if held.sequence >= max(oldest_kept, min(overdue, first))]
        self.footage = {held.sequence: self.footage[held.sequence] for held in self.segments}
        sought = min((held.start for held in self.segments if not held.searched), default=FOREVER)
        self.fingerprints = {time: look for time, look in self.fingerprints.items() if time >= sought}
        for sequence, footage in self.footage.items():
            if not any(0 <= cursor - sequence <= 1 for cursor in in_hand):
                footage.release()
        for cursor in in_hand[:-1]:
            if (history := self.history(cursor)).segments:
                history.release_sharp()


def span_in(held: Held, original: Reference, options: RepeatOptions) -> Range:
    """The seconds of an original in which a segment is sought. They are fixed when the two first meet.

    They count both from when the segment aired, as the original's worker may lag, and from how far the original had
    got when the segment came, as the two streams' clocks may disagree.
    """
    if original.id not in held.spans:
        aired = simultaneous(original, held.wall_origin, held.start)
        last = max(aired, original.duration) + options.ahead + options.slack + options.margin
        held.spans[original.id] = oldest(original, aired, options), last
    return held.spans[original.id]


def sought_through(held: Held, original: Reference, growing: bool, options: RepeatOptions) -> bool:
    """Whether a segment has been sought in all of an original that it could show."""
    last = span_in(held, original, options)[1]
    return held.sought.get(original.id, -FOREVER) >= (last if growing else min(last, original.duration))


def due(held: Held, original: Reference, growing: bool, options: RepeatOptions) -> bool:
    """Whether an original has grown enough for a segment to be sought in it again."""
    if sought_through(held, original, growing, options):
        return False
    again = min(held.sought.get(original.id, -FOREVER) + options.retry, span_in(held, original, options)[1])
    return not growing or original.duration >= again
