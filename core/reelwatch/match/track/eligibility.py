"""Which references, and how much of each, a stream may match."""

import time
from dataclasses import replace

from reelwatch.index.entry import Entry
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.reference import Reference
from reelwatch.store.strips import Strip, Strips
from reelwatch.video.decode import RATE


def expired(reference: Reference, tracker: Tracker, now: float) -> bool:
    """An airing is judged by when it aired, if that is known. A learned stream expires by the clock that set it."""
    aired = None if reference.learned else tracker.clock.wall(now)
    return reference.policy.expired(time.time() if aired is None else aired)


def strip_for(strips: Strips, entry: Entry, tracker: Tracker, now: float) -> Strip:
    """The reference's strip, short of the present if it is this very stream."""
    learned = entry.reference.learned
    own = learned and (learned.stream, learned.epoch) == (tracker.stream, tracker.clock.epoch)
    return Strip(
        strips, entry, round((now - tracker.options.present - learned.origin) * RATE) if learned and own else None
    )


def eligible(candidate: Candidate, strip: Strip, tracker: Tracker, now: float) -> Candidate | None:
    """The candidate with the times that it may be at, or None if it is not to be tried."""
    reference = candidate.entry.reference
    if expired(reference, tracker, now) or tracker.covers(now, reference.id):
        return None
    if reference.learned and tracker.repeating(now):
        return None  # footage that has aired nine times before is one repeat
    times = tuple(frame for frame in candidate.times if frame < strip.length)
    return replace(candidate, times=times) if times else None
