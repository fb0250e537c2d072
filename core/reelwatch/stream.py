"""What a monitor keeps of one stream, and how that moves to another monitor."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

from reelwatch.learn.learner import Learner
from reelwatch.match.track.track import Track
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.video.clock import Clock
from reelwatch.video.footage import Footage, History, screen


@dataclass(slots=True)
class Watched:
    tracker: Tracker
    history: History = field(default_factory=History)
    placed: list[tuple[int, float]] = field(default_factory=list)
    """The sequence number and the start of each segment in the history."""
    settled: bool = False
    """The last look was searched in full, and left no candidate undecided."""
    learner: Learner | None = None
    learn: float = 0.0
    """The seconds for which the latest segment asked to be remembered."""

    def remember(self, sequence: int, footage: Footage) -> None:
        self.history.append(footage)
        self.placed = [*self.placed, (sequence, footage.start)][-len(self.history.segments) :]

    def snapshot(self) -> bytes:
        """All but the segments, which are bulky, and the learner, which goes on from the catalog."""
        saved = {
            "clock": asdict(self.tracker.clock),
            "tracks": [track.to_json() for track in self.tracker.tracks],
            "ended": self.tracker.ended,
            "placed": self.placed,
            "settled": self.settled,
        }
        return json.dumps(saved, separators=(",", ":"), default=float).encode()

    @classmethod
    def restored(cls, stream: str, snapshot: bytes, segments: Sequence[Segment]) -> Self:
        saved = json.loads(snapshot)
        clock, tracks = Clock(**saved["clock"]), [Track.from_json(track) for track in saved["tracks"]]
        state = cls(Tracker(stream, clock, tracks, saved["ended"]), settled=saved["settled"])
        given = {segment.sequence: segment for segment in reversed(segments) if segment.epoch == clock.epoch}
        for sequence, start in saved["placed"]:
            if segment := given.get(sequence):
                with suppress(VideoError):
                    state.remember(sequence, Footage.place(segment.data, screen(segment.data), start))
        return state
