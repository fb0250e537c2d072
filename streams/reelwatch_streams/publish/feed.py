"""Reads sources side by side and sends their records on: to the segment topic, or straight to the agents."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from reelwatch.model.errors import ReelwatchError
from reelwatch.model.segment import End, Segment
from reelwatch.sources.follow import stream_name
from reelwatch.sources.locations import STDIN
from reelwatch.sources.run import Run
from reelwatch_streams.publish.fitting import Fitter, Limit
from reelwatch_streams.publish.lockstep import Lockstep
from reelwatch_streams.support.tasks import SerialThread, race
from reelwatch_streams.wire.records import Payload, check_stream_name, encode

log = logging.getLogger(__name__)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote whole URLs

Send = Callable[[Payload], Awaitable[None]]


def name_sources(arguments: Iterable[str]) -> dict[str, str]:
    """Turn SOURCE and NAME=SOURCE arguments into sources by stream name."""
    sources: dict[str, str] = {}
    for argument in arguments:
        name, equals, source = argument.partition("=")
        if not equals or "/" in name or os.path.exists(argument):  # noqa: PTH110 - Path raises at a long URL
            name, source = stream_name(argument), argument
        if check_stream_name(name) in sources:
            raise ReelwatchError(f"two sources would both be the stream {name!r}; name each with NAME=SOURCE")
        if source == STDIN and STDIN in sources.values():
            raise ReelwatchError("standard input can be only one source")
        sources[name] = source
    return sources


async def feed(
    sources: Mapping[str, str],
    send: Send,
    stop: asyncio.Event,
    *,
    realtime: bool = False,
    timeout: float,
    learn: float | None = None,
    lockstep: Lockstep | None = None,
    limit: Limit | None = None,
) -> bool:
    """Send every source to its end, or until `stop`. Returns whether all went well; failures are logged.

    An outage of a live source is no failure: it is announced, and the source is tried again.
    """
    runs = [Run(source, stream, timeout, learn) for stream, source in sources.items()]

    async def feed_one(run: Run) -> bool:
        async def deliver(item: Segment | End) -> None:
            if lockstep and (run.live.is_set() or isinstance(item, End)):
                lockstep.leave(run.stream)
            elif lockstep and isinstance(item, Segment) and item.start is not None:
                await lockstep.turn(run.stream, item.start)
            await send(encode(item))

        return await _feed(run, _paced(run) if realtime else iter(run), deliver, stop, limit or Limit())

    tasks = [asyncio.create_task(feed_one(run)) for run in runs]
    try:
        return all(await asyncio.gather(*tasks))
    finally:
        for task in tasks:
            task.cancel()
        for run in runs:
            run.unwanted.set()


async def _feed(
    run: Run,
    items: Iterator[Segment | End],
    send: Callable[[Segment | End], Awaitable[None]],
    stop: asyncio.Event,
    limit: Limit,
) -> bool:
    thread, last = SerialThread("source"), run.interruption("told to stop")
    fitter = Fitter(limit, send, thread)

    async def send_items() -> None:
        nonlocal last
        down = False
        while item := await thread.run(lambda: next(items, None)):
            if isinstance(item, End) and (run.failed or item.reason == "stream_ended"):
                last = item  # sent whether or not `stop` comes first
                return
            if isinstance(item, End):
                log.warning("%s: %s; waiting for it", run.stream, item.cause)
            elif down:
                log.info("%s: the source delivers again", run.stream)
            down = isinstance(item, End)
            await (send(item) if isinstance(item, End) else fitter.send(item))

    try:
        await race(send_items(), stop.wait())
    finally:
        thread.close()
    if run.failed:
        log.error("%s", last.cause)
    await send(last)
    return fitter.whole and not run.failed


def _paced(items: Iterable[Segment | End]) -> Iterator[Segment | End]:
    """Each segment waits for its start, which is then its wall-clock time unless it has one."""
    began, wall_began = time.monotonic(), time.time()
    for item in items:
        if isinstance(item, Segment) and item.start is not None:
            time.sleep(max(0.0, began + item.start - time.monotonic()))
            if item.wall_time is None:
                item = replace(item, wall_time=wall_began + item.start)
        yield item
