"""Goes on with relays that have stopped while their original has yet to air, or to be learned, as far as they got."""

import asyncio
import time
from collections.abc import Callable

from reelwatch_streams.delivery.job import Job
from reelwatch_streams.delivery.streams import Stream, Streams

CHECK_SECONDS = 1.0
PATIENCE_SECONDS = 300.0
"""How long such a stream waits on one worker. It then makes do with what has been learned."""


class Waiting:
    def __init__(self, streams: Streams, queue: Callable[[Stream, Job], None]) -> None:
        self._streams, self._queue = streams, queue
        self._since: dict[Stream, float] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            self.prompt(only_idle=True)

    def prompt(self, *, final: bool = False, only_idle: bool = False) -> bool:
        """Have each waiting stream catch up, and say whether there was any. With `final`, it then waits no more."""
        now, streams = time.monotonic(), self._streams
        waiting = (stream for stream in streams if stream.state.waiting and streams.owns(stream.state.partition))
        self._since = {stream: self._since.get(stream, now) for stream in waiting}
        for stream, since in self._since.items():
            if not (only_idle and stream.jobs):
                self._queue(stream, Job(catch_up=True, final=final or now - since > PATIENCE_SECONDS))
        return bool(self._since)
