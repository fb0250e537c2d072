"""The moments at which a stretch can be compared with its reference's stills."""

from collections.abc import Iterator
from typing import NamedTuple

from reelwatch.fingerprint.stills import LONG_INTERVAL, SHORT_INTERVAL
from reelwatch.index.entry import Entry
from reelwatch.match.close.overlay import Overlay, lay
from reelwatch.match.options.close import StillOptions
from reelwatch.match.verify.stretch import Stretch
from reelwatch.store.closeups import Closeups, StoredStill
from reelwatch.video.decode import RATE
from reelwatch.video.history import History
from reelwatch.video.sharp import Sharp


class Moment(NamedTuple):
    time: float
    """In the stream."""
    stored: StoredStill


def moments(closeups: Closeups, entry: Entry, stretch: Stretch, start: float, end: float) -> Iterator[Moment]:
    """Those from the stream time `start` to before `end`."""
    low, high = stretch.line.between(start, end)
    for stored in closeups.stills(entry, low / RATE, high / RATE)[:: 1 if stretch.line.speed > 0 else -1]:
        yield Moment(stretch.line.when(stored.time * RATE), stored)


def overlay_at(history: History, stretch: Stretch, time: float, still: Sharp, options: StillOptions) -> Overlay | None:
    """Of the frames around a time, the one that is most like the still, laid on it."""
    frames = history.sharp(time - options.reach, time + options.reach)
    # At a low or varying frame rate, the frame on screen may have come long before.
    frames = frames or history.sharp(time - 2, time)[-1:]
    overlay = lay(still, frames, stretch.transform, stretch.box, shaky=stretch.shaky)
    if overlay and overlay.lean and abs(overlay.frame.time - time) > options.reach / 2 and overlay.moving:
        ends = time, time + overlay.lean * options.far_reach
        frames = history.sharp(min(ends), max(ends))
        return lay(still, frames, stretch.transform, stretch.box, shaky=stretch.shaky) or overlay
    return overlay


def out_of_reach(overlay: Overlay, time: float, options: StillOptions) -> bool:
    """Whether the frames still fitted better and better where the search ended. Then the still's own lies beyond."""
    return (overlay.lean or 0) * (overlay.frame.time - time) > options.far_reach - options.reach


def spacing(closeups: Closeups, entry: Entry, stored: StoredStill) -> float:
    """The seconds that a still stands for. A file that did not state its length has few, though it be short."""
    near = closeups.stills(entry, stored.time - 2 * SHORT_INTERVAL, stored.time + 2 * SHORT_INTERVAL)
    return SHORT_INTERVAL if len(near) > 1 else LONG_INTERVAL
