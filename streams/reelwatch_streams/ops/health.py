"""Whether the program is ready to monitor, and whether it is stuck."""

import time
from typing import Protocol

from reelwatch_streams.settings import STUCK_SECONDS

LOOK_SECONDS = 2
"""How often a worker looks at its backlog."""
ANSWER_SECONDS = 10
"""How long Kafka has to tell it."""


class CatalogProgress(Protocol):
    def why_waiting(self) -> str | None:
        """Why segments are held for the catalog."""

    def stalled(self) -> float:
        """For how many seconds there has been something to write, and nothing was written."""


class Health:
    """The event loop tells it what happens. The server's threads ask, so they answer even when the loop does not."""

    def __init__(self, patience: float = STUCK_SECONDS) -> None:
        self.phase: str | None = "starting"
        """What the program is doing other than monitoring."""
        self.partitions: list[int] | None = None
        """A worker's share of the segment topic, once it has joined its group."""
        self.catalog_fault: str | None = None
        """Why the catalog lacks references that it should have. Streams do not count as watched meanwhile."""
        self.catalog: CatalogProgress | None = None
        """Set while a worker follows the catalog topic."""
        self._patience = patience
        self._in_hand = 0
        self._backlog: int | None = 0
        self._progressed = time.monotonic()
        self._looked: float | None = None

    def monitoring(self) -> None:
        if self.phase not in (None, "stopping"):
            self.phase, self._progressed = None, time.monotonic()

    def joined(self, partitions: list[int]) -> None:
        self.partitions = partitions
        self.monitoring()

    def begun(self) -> None:
        self._start_waiting()
        self._in_hand += 1

    def finished(self) -> None:
        self._in_hand -= 1
        self._progressed = time.monotonic()

    def looked(self, backlog: int | None) -> None:
        """Note how many records Kafka holds for this worker. None if Kafka did not answer."""
        self._start_waiting()
        self._backlog, self._looked = backlog, time.monotonic()

    def why_unhealthy(self) -> str | None:
        """A reason that a restart may cure. A slow start or a broker that is away is none."""
        now = time.monotonic()
        if self.catalog and (stalled := self.catalog.stalled()) > self._patience + ANSWER_SECONDS:
            return f"the catalog's changes are waiting, and none was written in {stalled:.0f} s"
        if self.phase:
            return None
        if self._looked and now - self._looked > self._patience + LOOK_SECONDS + ANSWER_SECONDS:
            return f"the event loop has not run for {now - self._looked:.0f} s"
        if self._backlog is not None and self._waiting and now - self._progressed > self._patience:
            return f"records are waiting, and none was finished in {now - self._progressed:.0f} s"
        return None

    def why_not_ready(self) -> str | None:
        away = "Kafka does not answer" if self._backlog is None else None
        return self.phase or away or self.why_unhealthy() or self._held or self.catalog_fault

    @property
    def _held(self) -> str | None:
        return self.catalog.why_waiting() if self.catalog else None

    @property
    def _waiting(self) -> bool:
        return bool(self._in_hand or self._backlog)

    def _start_waiting(self) -> None:
        """Time spent idle, without Kafka or waiting for the catalog is not time spent stuck."""
        if not self._waiting or self._backlog is None or self._held:
            self._progressed = time.monotonic()
