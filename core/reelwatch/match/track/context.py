"""What the stages share while they work on one segment of one stream."""

import time
from dataclasses import dataclass, replace

from reelwatch.index.clusters import Clusters
from reelwatch.index.entry import Entry
from reelwatch.match.close.twins import Twins, is_short
from reelwatch.match.options import MatchOptions
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.track.airtime import Window
from reelwatch.match.track.track import Track, Version
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.reference import Reference
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.history import History


@dataclass(frozen=True, slots=True)
class Context:
    catalog: StoredCatalog
    clusters: Clusters
    twins: Twins
    history: History
    tracker: Tracker
    options: MatchOptions
    window: Window

    def entry(self, version: Version) -> Entry:
        return self.clusters.entries[version.reference.id]

    def is_short(self, track: Track) -> bool:
        return is_short(self.entry(track.versions[0]))

    def strip(self, entry: Entry, now: float | None = None) -> Strip:
        """The reference's strip, short of the present if it is this very stream."""
        learned, clock = entry.reference.learned, self.tracker.clock
        if not learned or (learned.stream, learned.epoch) != (self.tracker.stream, clock.epoch):
            return Strip(self.catalog.strips, entry)
        present = (clock.end if now is None else now) - self.options.track.present
        return Strip(self.catalog.strips, entry, round((present - learned.origin) * RATE))

    def strip_of(self, track: Track, now: float | None = None) -> Strip:
        return self.strip(self.entry(track.versions[0]), now)

    def expired(self, reference: Reference, now: float) -> bool:
        """An airing is judged by when it aired, if that is known. A learned stream expires by the clock that set it."""
        aired = None if reference.learned else self.tracker.clock.wall(now)
        return reference.policy.expired(time.time() if aired is None else aired)

    def eligible(self, candidate: Candidate, strip: Strip, now: float) -> Candidate | None:
        """The candidate with the times that it may be at, or None if it is not to be tried."""
        reference = candidate.entry.reference
        if self.expired(reference, now) or self.tracker.covers(now, reference.id):
            return None
        if reference.learned and self.tracker.repeating(now):
            return None  # footage that has aired nine times before is one repeat
        times = tuple(frame for frame in candidate.times if frame < strip.length)
        if reference.learned and candidate.source != "match":
            if not (window := self.window(reference, now)):
                return None
            slack = self.options.repeats.slack
            times = tuple(frame for frame in times if window[0] <= frame / RATE <= window[1] + slack)
        return replace(candidate, times=times) if times else None

    def gone(self, track: Track, version: Version) -> bool:
        """Whether a version's reference has been removed or replaced, or has expired."""
        entry = self.clusters.entries.get(version.reference.id)
        return (
            not entry
            or entry.reference.version != version.reference.version
            or self.expired(entry.reference, track.end)
        )
