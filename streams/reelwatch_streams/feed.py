"""Reads sources side by side and sends their records on: to the segment topic, or straight to the agents."""

import asyncio
import logging
import os
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from reelwatch.errors import ReelwatchError, VideoError
from reelwatch.video.locations import STDIN
from reelwatch.video.outages import Outage
from reelwatch.video.segment import Segment
from reelwatch.video.sources import follow_source, stream_name

from .lockstep import Lockstep
from .records import MAX_SEGMENT_BYTES, End, Payload, check_stream_name, encode
from .tasks import Lane, race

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
) -> bool:
    """Send every source to its end, or until `stop`. Returns whether all went well; failures are logged.

    An outage of a live source is no failure: it is announced, and the source is tried again.
    """
    unwanted = {name: threading.Event() for name in sources}

    async def feed_one(stream: str) -> bool:
        live = threading.Event()

        async def deliver(item: Segment | End) -> None:
            if lockstep and (live.is_set() or isinstance(item, End)):
                lockstep.leave(stream)
            if isinstance(item, Segment):
                item = replace(item, learn=learn)
                if lockstep and not live.is_set() and item.start is not None:
                    await lockstep.turn(stream, item.start)
            await send(encode(item))

        items = follow_source(sources[stream], stream, timeout, unwanted[stream], live)
        return await _feed(stream, _paced(items) if realtime else items, deliver, stop)

    tasks = [asyncio.create_task(feed_one(stream)) for stream in sources]
    try:
        return all(await asyncio.gather(*tasks))
    finally:
        for task in tasks:
            task.cancel()
        for event in unwanted.values():
            event.set()


async def _feed(
    stream: str,
    items: Iterator[Segment | Outage],
    send: Callable[[Segment | End], Awaitable[None]],
    stop: asyncio.Event,
) -> bool:
    epoch, lane = uuid.uuid4().hex[:16], Lane("source")
    end = End(stream, epoch, "stream_interrupted", "told to stop")
    whole = True

    async def send_segments() -> None:
        nonlocal end, whole
        down = False
        while item := await lane.run(lambda: next(items, None)):
            if isinstance(item, Outage):
                log.warning("%s: %s; waiting for it", stream, item.cause)
                down = True
                await send(replace(end, cause=item.cause))
            elif len(item.data) > MAX_SEGMENT_BYTES:
                log.error("%s: segment %d is over the limit of %d bytes", stream, item.sequence, MAX_SEGMENT_BYTES)
                whole = False
            else:
                if down:
                    log.info("%s: the source delivers again", stream)
                    down = False
                await send(replace(item, epoch=epoch))
        end = End(stream, epoch, "stream_ended")

    try:
        await race(send_segments(), stop.wait())
    except VideoError as error:
        log.error("%s", error)
        end, whole = replace(end, cause=str(error)), False
    finally:
        lane.close()
    await send(end)
    return whole


def _paced(items: Iterator[Segment | Outage]) -> Iterator[Segment | Outage]:
    """Each segment waits for its start, which is then its wall-clock time unless it has one."""
    began, wall_began = time.monotonic(), time.time()
    for item in items:
        if isinstance(item, Segment) and item.start is not None:
            time.sleep(max(0.0, began + item.start - time.monotonic()))
            if item.wall_time is None:
                item = replace(item, wall_time=wall_began + item.start)
        yield item
