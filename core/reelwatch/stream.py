"""One stream as a monitor holds it, and its way to another monitor."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from reelwatch.learn.learner import Learner
from reelwatch.match.options import MatchOptions
from reelwatch.match.track.snapshot import Snapshot, read_snapshot
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.video.footage import Footage, screen
from reelwatch.video.history import History


@dataclass(slots=True)
class Stream:
    """The one owner of a stream's state in the library. Only the tracker and `settled` are saved."""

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

    def remember(self, sequence: int, footage: Footage) -> None:
        self.history.append(footage)
        self.placed = [*self.placed, (sequence, footage.start)][-len(self.history.segments) :]

    def snapshot(self) -> bytes:
        return Snapshot.of(self.tracker, self.placed, self.settled).to_bytes()

    @classmethod
    def restored(cls, name: str, snapshot: bytes, segments: Sequence[Segment], options: MatchOptions) -> Self:
        saved = read_snapshot(snapshot)
        stream = cls(saved.tracker(name, options), saved.settled)
        given = {segment.sequence: segment for segment in reversed(segments) if segment.epoch == saved.clock.epoch}
        for sequence, start in saved.placed:
            if segment := given.get(sequence):
                with suppress(VideoError):
                    stream.remember(sequence, Footage.place(segment.data, screen(segment.data, segment.run_up), start))
        return stream
