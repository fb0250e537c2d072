"""One stream as a monitor holds it, and its way to another monitor."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

from reelwatch.learn.learner import Learner, Terms
from reelwatch.learn.originals import LearnedStreams, name_of
from reelwatch.learn.relays import Relays
from reelwatch.match.options import MatchOptions
from reelwatch.match.track.airtime import Window, learned_so_far
from reelwatch.match.track.snapshot import Held, Snapshot, read_snapshot
from reelwatch.match.track.tracker import ANY_REPEAT, Tracker
from reelwatch.model.alert import EndReason
from reelwatch.model.errors import VideoError
from reelwatch.model.ranges import Range
from reelwatch.model.reference import Reference
from reelwatch.model.segment import Segment
from reelwatch.video.footage import Footage, screen
from reelwatch.video.history import History


@dataclass(slots=True)
class Stream:
    """The one owner of a stream's state in the library. All is saved but the video and the learner."""

    tracker: Tracker
    settled: bool = False
    """The last look was searched in full, and left no candidate undecided."""
    history: History = field(default_factory=History)
    """Made again from the segments."""
    placed: list[tuple[int, float]] = field(default_factory=list)
    """The sequence number and the start of each segment in the history."""
    learner: Learner | None = None
    """Goes on from what the catalog holds."""
    learn: float = 0.0
    """The seconds for which the latest segment asked to be remembered."""
    original: bool = False
    relays: Relays = field(default_factory=Relays)
    over: bool = False
    """It has ended, and is kept only for the segments that it holds."""

    @property
    def lookback(self) -> int:
        return max(len(self.placed), len(self.relays.held))

    def remember(self, sequence: int, footage: Footage) -> None:
        self.history.append(footage)
        self.placed = [*self.placed, (sequence, footage.start)][-len(self.history.segments) :]

    def hold(self, segment: Segment, learned: LearnedStreams) -> None:
        """Hold the segment that was just remembered if an original may claim it, and with the first, the history."""
        relays, tracker = self.relays, self.tracker
        relays.expected = {name: relays.expected.get(name, False) for name in segment.originals if not self.original}
        claimable = not self.original and (not all(relays.expected.values()) or learned.originals(tracker.stream))
        if claimable or relays.waiting:
            for (sequence, start), footage in zip(self.placed, self.history.segments, strict=True):
                if not relays.held or sequence > relays.held.segments[-1].sequence:
                    relays.held.add(Held(sequence, start, tracker.clock.wall_origin), footage)
        elif relays.held:
            ends = [tracker.ended.get(ANY_REPEAT, 0.0), *(end for _, end in relays.reported)]
            tracker.ended[ANY_REPEAT], self.relays = max(ends), Relays(expected=relays.expected)

    def window(self) -> Window:
        """What its own tracker may report it as repeating. The repeats of held segments are found by passes."""
        usual = learned_so_far(self.tracker.clock, self.tracker.options.repeats)

        def window(reference: Reference, now: float) -> Range | None:
            barred = name_of(reference) != self.tracker.stream if self.original else bool(self.relays.held)
            return None if barred else usual(reference, now)

        return window

    def terms(self) -> Terms:
        spare = self.tracker.options.repeats.usual_wait if self.original or self.relays.held else 0.0
        return Terms(self.learn, spare, self.tracker.clock.wall_origin, self.original)

    def stopped(self, reason: EndReason, *, over: bool) -> Self:
        """The stream after an outage or its end. No match is traced back across either."""
        for held in self.relays.held.segments[-1:]:
            held.ending = held.ending or reason
        return replace(self, settled=False, history=History(), placed=[], over=over or self.over)

    def snapshot(self) -> bytes:
        saved, relays = Snapshot.of(self.tracker, self.placed, self.settled), self.relays
        saved.learn, saved.original, saved.over = self.learn, self.original, self.over
        saved.held, saved.reported, saved.expected = relays.held.segments, relays.reported, relays.expected
        saved.passes = [Snapshot.of(tracker, [], False) for tracker in relays.passes]
        return saved.to_bytes()

    @classmethod
    def restored(cls, name: str, snapshot: bytes, segments: Sequence[Segment], options: MatchOptions) -> Self:
        saved = read_snapshot(snapshot)
        passes = [one.tracker(name, options) for one in saved.passes]
        stream = cls(saved.tracker(name, options), saved.settled, learn=saved.learn, original=saved.original)
        stream.over, stream.relays = saved.over, Relays(passes=passes, reported=saved.reported, expected=saved.expected)
        given = {segment.sequence: segment for segment in reversed(segments) if segment.epoch == saved.clock.epoch}

        @cache
        def footage_of(sequence: int, start: float) -> Footage | None:
            if segment := given.get(sequence):
                with suppress(VideoError):
                    return Footage.place(segment.data, screen(segment.data, segment.run_up), start)
            return None

        for sequence, start in saved.placed:
            if footage := footage_of(sequence, start):
                stream.remember(sequence, footage)
        for held in saved.held:
            if footage := footage_of(held.sequence, held.start):
                stream.relays.held.add(held, footage)
        return stream
