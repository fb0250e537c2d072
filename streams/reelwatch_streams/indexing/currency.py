"""Whether the local catalog is known to be current, going by frequent looks at the catalog topic."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable

from reelwatch.model.reference import LEARNED_PREFIX
from reelwatch.model.updates import Update
from reelwatch_streams.kafka.identity import Look, now
from reelwatch_streams.ops.health import ANSWER_SECONDS

FRESH_SECONDS = 2.0
"""The copy is current while it holds all that the topic held at most this long ago."""
REFILL_SECONDS = 3.0
"""A topic that was made anew is taken to be full once nothing has been added for this long."""


class Refill:
    """Nothing marks the end of a refill. Without this wait, held segments would meet a catalog that is still empty."""

    def __init__(self) -> None:
        self._over_at = -math.inf

    def note(self, updates: Iterable[tuple[Update | None, float]]) -> None:
        """Each update comes with its record's timestamp."""
        if times := [sent for update, sent in updates if update and not update.id.startswith(LEARNED_PREFIX)]:
            self._over_at = now() + REFILL_SECONDS - max(0.0, time.time() - max(times))

    def is_over(self, look: Look) -> bool:
        return look.time >= self._over_at


class Currency:
    def __init__(self) -> None:
        self.topic_id: str | None = None
        self.offset = 0
        """How far the copy of that topic is written."""
        self.writing = False
        self.absent: str | None = None
        """Why there is no catalog to follow."""
        self.looks: deque[Look] = deque(maxlen=1000)
        """Those that the copy has yet to be checked against."""
        self._latest: Look | None = None
        self._goal: float | None = None
        self._as_of, self._progressed = -math.inf, now()
        self._looked, self._confirmed = asyncio.Event(), asyncio.Event()

    @property
    def current(self) -> bool:
        return now() - self._as_of <= FRESH_SECONDS

    @property
    def lag(self) -> int:
        if self._latest is None:
            return 0
        return max(0, self._latest.end - (self.offset if self._latest.topic_id == self.topic_id else 0))

    def why_waiting(self) -> str | None:
        """Short waits are usual, and are not told."""
        return self.absent or ("catching up with the catalog" if now() - self._as_of > ANSWER_SECONDS else None)

    def stalled(self) -> float:
        """For how many seconds there has been something to write, and nothing was written."""
        return now() - self._progressed

    async def wait(self) -> None:
        """Return once the copy is current as of this call."""
        since = now() - FRESH_SECONDS
        while self._as_of < since:
            self._confirmed.clear()
            await self._confirmed.wait()

    async def next_look(self) -> Look:
        self._looked.clear()
        await self._looked.wait()
        assert self._latest
        return self._latest

    def saw(self, look: Look | None) -> None:
        """None when Kafka did not answer."""
        if look:
            self._latest = look
            self.looks.append(look)
            self._looked.set()
            if look.topic_id != self.topic_id:
                self.doubt()
        if not self.writing and (look is None or self.absent or not self.lag):
            self._progressed = now()

    def advance(self, offset: int) -> None:
        self.offset, self._progressed = offset, now()

    def doubt(self) -> None:
        self._as_of = -math.inf

    def reached(self) -> Look | None:
        """Take the looks that the copy has caught up with, and return the last.

        After a hold, the copy first also catches up with what came meanwhile, since a burst of segments will follow.
        """
        look = None
        while self.looks and self.looks[0].topic_id == self.topic_id and self.looks[0].end <= self.offset:
            look = self.looks.popleft()
        if look and self.looks and not self.current:
            self._goal = self._goal or self.looks[-1].time
            if look.time < self._goal:
                return None
        if look:
            self._goal = None
        return look

    @property
    def replaced(self) -> bool:
        return any(look.topic_id != self.topic_id for look in self.looks)

    def confirm(self, look: Look) -> None:
        if not self.replaced:
            self._as_of = look.time
            self._confirmed.set()
