"""Keeps recordings level in stream time, so that each meets what was learned of the others, as it would on air."""

import asyncio
import math
from collections.abc import Awaitable, Callable

ROUND_SECONDS = 2.0
"""With the 4 s that a learned block takes to gather, this stays well under the 10 s at which a relay must be found."""


class Lockstep:
    """Streams go in rounds. `settle` is awaited between two, and returns once all that was sent is indexed."""

    def __init__(self, settle: Callable[[], Awaitable[None]]) -> None:
        self._next: dict[str, float] = {}
        self._horizon, self._settle = 0.0, settle
        self._changed = asyncio.Event()

    def join(self, stream: str) -> None:
        """The others wait for it from now on."""
        self._next[stream] = -math.inf

    async def turn(self, stream: str, start: float) -> None:
        """Wait until the stream may send its segment that begins at `start`."""
        self._next[stream] = start
        self._announce()
        while start >= self._horizon:
            first = min(self._next, key=self._next.__getitem__)
            if first == stream:
                await self._settle()
                self._horizon = start + ROUND_SECONDS
                self._announce()
            else:
                await self._changed.wait()

    def leave(self, stream: str) -> None:
        """The stream has ended, or is live and keeps its own pace."""
        if self._next.pop(stream, None) is not None:
            self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
