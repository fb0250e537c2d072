"""The streams that a command runs side by side. They can be added and dropped while the others go on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from reelwatch.sources.source import Source
from reelwatch_streams.publish.feed import Feed, Outlet, Reading
from reelwatch_streams.support.tasks import race

log = logging.getLogger(__name__)

Steer = Callable[["Lineup"], Awaitable[None]]
"""Adds and drops streams, and returns when the command should end."""


class Lineup:
    def __init__(self, reading: Reading, outlet: Outlet) -> None:
        self.names: dict[str, None] = {}
        """Of every stream that was ever added, in order."""
        self._reading, self._outlet = reading, outlet
        self._feeds: dict[str, Feed] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        """The latest of each stream, until it is done."""
        self._whole = True
        self._failure: Exception | None = None
        self._failed = asyncio.Event()

    def add(self, name: str, source: Source) -> None:
        """A stream that has this source already is left alone, even if it has ended. With another, it starts again."""
        if known := self._feeds.get(name):
            if known.source == source:
                return
            known.stop("stream_interrupted", "its source was changed")
        self.names[name] = None
        self._feeds[name] = feed = Feed(name, source, self._reading, self._outlet, self._originals)
        if source.original and not self._reading.learn:
            log.warning("%s: it is listed as an original, but without --learn none of its relays can be found", name)
        self._tasks[name] = asyncio.create_task(self._run(feed, self._tasks.get(name)))

    def drop(self, name: str) -> None:
        """Its open matches end, and it goes down as a stream that has ended."""
        self._feeds.pop(name).stop("stream_ended", "it was dropped")

    @property
    def idle(self) -> bool:
        """Every stream has ended, and its records have been dealt with."""
        return not self._tasks

    async def until_idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def run(self, steer: Steer, stop: asyncio.Event) -> bool:
        """Until `steer` returns or `stop` is set. Returns whether all of every source was sent."""
        try:
            await race(steer(self), stop.wait(), self._failed.wait())
            if not self._failure:
                for feed in self._feeds.values():
                    feed.stop("stream_interrupted", "told to stop")
                await race(self.until_idle(), self._failed.wait())
        finally:
            for task in self._tasks.values():
                task.cancel()
            if self._reading.bookmarks:
                await self._reading.bookmarks.flush()
        if self._failure:
            raise self._failure
        return self._whole

    def _originals(self) -> tuple[str, ...]:
        """Every segment names them, so that a relay's worker knows to wait for a feed that is not learned yet."""
        listed = (name for name, feed in self._feeds.items() if feed.source.original)
        return tuple(sorted({*self._reading.originals, *listed}))

    async def _run(self, feed: Feed, earlier: asyncio.Task[None] | None) -> None:
        try:
            if earlier:
                await earlier  # so that two runs of a stream never mix, and its bookmark is the last
            if not await feed.run():
                self._whole = False
        except Exception as error:
            self._failure = self._failure or error
            self._failed.set()
        if self._tasks[feed.stream] is asyncio.current_task():
            del self._tasks[feed.stream]


def fixed(sources: Mapping[str, Source]) -> Steer:
    """These streams, until they end."""

    async def steer(lineup: Lineup) -> None:
        for name, source in sources.items():
            lineup.add(name, source)
        await lineup.until_idle()

    return steer
