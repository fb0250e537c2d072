"""Reads one source and sends its records on: to the segment topic, or straight to the agents."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from reelwatch.model.alert import EndReason
from reelwatch.model.segment import End, Segment
from reelwatch.sources.locations import TIMEOUT_SECONDS
from reelwatch.sources.run import Run
from reelwatch.sources.source import Source
from reelwatch_streams.publish.bookmarks import Bookmarks
from reelwatch_streams.publish.fitting import Fitter, Limit
from reelwatch_streams.publish.lockstep import Lockstep
from reelwatch_streams.support.tasks import SerialThread, race
from reelwatch_streams.wire.records import Payload, encode

log = logging.getLogger(__name__)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote whole URLs

Done = Callable[[], None]
Send = Callable[[Payload, Done | None], Awaitable[None]]
"""Calls `Done`, then or later, once the record has been dealt with and need never be read again."""


@dataclass(frozen=True, slots=True)
class Reading:
    """How all of a command's sources are read."""

    realtime: bool = False
    timeout: float = TIMEOUT_SECONDS
    learn: float | None = None
    bookmarks: Bookmarks | None = None
    originals: tuple[str, ...] = ()
    """Beside the streams whose sources say that they are."""


@dataclass(frozen=True, slots=True)
class Outlet:
    """Where all of a command's records go."""

    send: Send
    limit: Limit = field(default_factory=Limit)
    lockstep: Lockstep | None = None


class Feed:
    """One run of one stream. An outage of a live source is no failure: it is announced, and the source tried again."""

    def __init__(
        self, stream: str, source: Source, reading: Reading, outlet: Outlet, originals: Callable[[], tuple[str, ...]]
    ) -> None:
        self.stream, self.source = stream, source
        self._reading, self._outlet, self._originals = reading, outlet, originals
        self._stopped = asyncio.Event()
        self._ending: tuple[EndReason, str | None] = "stream_ended", None
        self._bookmark: Callable[[bytes | None], None] = lambda _: None

    def stop(self, reason: EndReason, cause: str) -> None:
        if not self._stopped.is_set():
            self._ending = reason, cause
            self._stopped.set()

    async def run(self) -> bool:
        """Send the source to its end, or until `stop`. Returns whether all went well; failures are logged."""
        if self._stopped.is_set():
            return True
        source, reading = self.source, self._reading
        if reading.bookmarks:
            place = reading.bookmarks.place(self.stream, source)
            source = replace(source, bookmark=reading.bookmarks.load(place))
            self._bookmark = partial(reading.bookmarks.save, place)
        if self._outlet.lockstep:
            self._outlet.lockstep.join(self.stream)
        run, thread = Run(source, self.stream, reading.timeout, reading.learn), SerialThread("source")
        fitter = Fitter(self._outlet.limit, partial(self._send, run), thread)
        last: End | None = None

        async def send_items() -> None:
            nonlocal last
            items, down = _paced(run) if reading.realtime else iter(run), False
            while item := await thread.run(next, items, None):
                if isinstance(item, End) and (run.failed or item.reason == "stream_ended"):
                    last = item  # sent whether or not `stop` comes first
                    return
                if isinstance(item, End):
                    log.warning("%s: %s; waiting for it", run.stream, item.cause)
                elif down:
                    log.info("%s: the source delivers again", run.stream)
                down = isinstance(item, End)
                await (self._send(run, item) if isinstance(item, End) else fitter.send(item))

        try:
            await race(send_items(), self._stopped.wait())
        finally:
            run.unwanted.set()
            thread.close()
        if last and run.failed:
            log.error("%s", last.cause)
        dealt_with = asyncio.Event()
        await self._send(run, last or End(run.stream, run.epoch, *self._ending), dealt_with.set)
        await dealt_with.wait()
        if last and not run.failed:
            self._bookmark(None)  # it has become a recording, and those are read whole
        return fitter.whole and not run.failed

    async def _send(self, run: Run, item: Segment | End, done: Done | None = None) -> None:
        lockstep = self._outlet.lockstep
        if lockstep and (run.live.is_set() or isinstance(item, End)):
            lockstep.leave(run.stream)
        elif lockstep and isinstance(item, Segment) and item.start is not None:
            await lockstep.turn(run.stream, item.start)
        if isinstance(item, Segment) and item.bookmark:
            done = partial(self._bookmark, item.bookmark)
        if isinstance(item, Segment):
            item = replace(item, originals=self._originals())
        await self._outlet.send(encode(item), done)


def _paced(run: Run) -> Iterator[Segment | End]:
    """Each segment of a recording waits for its start, which is then its wall-clock time unless it has one."""
    began, wall_began = time.monotonic(), time.time()
    for item in run:
        if isinstance(item, Segment) and item.start is not None and run.may_be_recorded:
            run.unwanted.wait(max(0.0, began + item.start - time.monotonic()))
            if item.wall_time is None:
                item = replace(item, wall_time=wall_began + item.start)
        yield item
