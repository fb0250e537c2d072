"""Thresholds for learned streams, and for crediting relays to an original. Times are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class RepeatOptions:
    ahead: float = 60.0
    """How far a relay may run ahead of its original. More holds segments for longer."""
    slack: float = 6.0
    """Added to each limit on a lag, since a keyframe lies only near the moment that a look shows."""
    retry: float = 12.0
    """A held segment is searched for again once an original has grown by this much. Keep it under the 20 s history."""
    margin: float = 2.0
    """A relay is followed only to this far short of where its original has been learned."""
    longest_wait: float = 300.0
    most_bytes: int = 128 << 20
    """Beyond so much of one stream's video, the oldest segment stops waiting for an original that lags."""
    earlier_by: float = 0.5
    """Airings that lie closer than this are simultaneous, and the first that is verified is named."""
    most_earlier: int = 3
    """How many candidates for an earlier airing may be refused before the known one is taken for the earliest."""

    @property
    def usual_wait(self) -> float:
        """What is learned is kept this much longer while segments may be held, so that it is there for them."""
        return self.ahead + self.slack + self.retry
