"""What all live sources share: outages, the pauses between attempts, and wall-clock time."""

import random
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost, Segment

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0
STEADY_SECONDS = 30.0
"""A source that has delivered for this long starts again from the first pause."""


@dataclass(frozen=True, slots=True)
class Outage:
    """A live source is not delivering. Its segments go on later, on the same stream time."""

    cause: str
    """One line, free of passwords and tokens."""


def retrying(
    attempt: Callable[[], Iterator[Segment]],
    worth_retrying: Callable[[VideoError], bool] = lambda _: True,
    wait: Callable[[float], object] = time.sleep,
) -> Iterator[Segment | Outage]:
    """The segments of one attempt after another, until one ends without error or `wait` returns true.

    Failures in a row give one Outage for each new cause.
    """
    pause = FIRST_PAUSE
    causes: set[str] = set()
    while True:
        began = time.monotonic()
        try:
            for segment in attempt():
                if not isinstance(segment, Lost):
                    causes.clear()
                    if time.monotonic() - began > STEADY_SECONDS:
                        pause = FIRST_PAUSE
                yield segment
            return
        except VideoError as error:
            if not worth_retrying(error):
                raise
            cause = str(error)
        if cause not in causes:
            causes.add(cause)
            yield Outage(cause)
        if wait(pause * random.uniform(0.75, 1)):  # so that the streams of one server do not all come back at once
            return
        pause = min(2 * pause, LONGEST_PAUSE)


class Arrivals:
    """Wall-clock time from when video arrives. Delays only add, so the promptest of the last minute or so is used."""

    def __init__(self) -> None:
        self._origins: deque[float] = deque(maxlen=30)

    def note(self, stream_time: float) -> None:
        """The video up to this stream time has just arrived."""
        self._origins.append(time.monotonic() - stream_time)

    def age(self, stream_time: float) -> float:
        """How many seconds ago this stream time aired."""
        return time.monotonic() - min(self._origins) - stream_time

    def wall(self, stream_time: float) -> float:
        return round(time.time() - self.age(stream_time), 3)
