"""Which of two streams aired a moment first: by wall clock where both have one, and otherwise by stream time."""

from collections.abc import Callable

from reelwatch.match.options import RepeatOptions
from reelwatch.model.ranges import FOREVER, Range
from reelwatch.model.reference import Reference
from reelwatch.video.clock import Clock

Window = Callable[[Reference, float], Range | None]
"""The seconds of a learned reference that a look at some stream time may be a repeat of. None: it repeats none."""


def stream_time(reference: Reference, seconds: float) -> float:
    """A time of a learned reference, as a time of the stream that it was learned from."""
    return seconds + (reference.learned.origin if reference.learned else 0.0)


def simultaneous(reference: Reference, wall_origin: float | None, time: float) -> float:
    """The time of a learned reference that aired together with a time of another stream."""
    if wall_origin is not None and reference.wall_origin is not None:
        time += wall_origin - reference.wall_origin
    return time - stream_time(reference, 0.0)


def oldest(reference: Reference, present: float, options: RepeatOptions) -> float:
    """The first of its seconds that were still to be remembered when it had got as far as `present`."""
    return min(present, reference.duration) - (reference.remembered or FOREVER) - options.slack


def learned_so_far(clock: Clock, options: RepeatOptions) -> Window:
    """Whatever has been learned, except what the wall clock says aired later."""

    def window(reference: Reference, now: float) -> Range:
        dated = clock.wall_origin is not None and reference.wall_origin is not None
        present = simultaneous(reference, clock.wall_origin, now) if dated else FOREVER
        return oldest(reference, present, options), present

    return window
