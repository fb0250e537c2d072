"""Reads sources side by side and sends their records on: to the segment topic, or straight to the agents."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from reelwatch.alert import EndReason
from reelwatch.errors import ReelwatchError, VideoError
from reelwatch.video.segment import Segment
from reelwatch.video.sources import read_segments, stream_name

from .records import MAX_SEGMENT_BYTES, End, Payload, check_stream_name, encode
from .tasks import Lane, race

log = logging.getLogger(__name__)

Send = Callable[[Payload], Awaitable[None]]


def name_sources(arguments: Iterable[str]) -> dict[str, str]:
    """Turn SOURCE and NAME=SOURCE arguments into sources by stream name."""
    sources: dict[str, str] = {}
    for argument in arguments:
        name, equals, source = argument.partition("=")
        if not equals or "/" in name or Path(argument).exists():
            name, source = stream_name(argument), argument
        if check_stream_name(name) in sources:
            raise ReelwatchError(f"two sources would both be the stream {name!r}; name each with NAME=SOURCE")
        sources[name] = source
    return sources


async def feed(sources: Mapping[str, str], send: Send, stop: asyncio.Event, *, realtime: bool = False) -> bool:
    """Send every source to its end, or until `stop`. Returns whether all went well; failures are logged."""
    tasks = [asyncio.create_task(_feed(name, source, send, stop, realtime)) for name, source in sources.items()]
    try:
        return all(await asyncio.gather(*tasks))
    finally:
        for task in tasks:
            task.cancel()


async def _feed(stream: str, source: str, send: Send, stop: asyncio.Event, realtime: bool) -> bool:
    epoch, lane = uuid.uuid4().hex[:16], Lane("source")
    reason: EndReason = "stream_interrupted"
    whole = True

    async def send_segments() -> None:
        nonlocal reason, whole
        segments = _read(source, stream, realtime)
        while segment := await lane.run(lambda: next(segments, None)):
            if len(segment.data) > MAX_SEGMENT_BYTES:
                log.error("%s: segment %d is over the limit of %d bytes", stream, segment.sequence, MAX_SEGMENT_BYTES)
                whole = False
            else:
                await send(encode(replace(segment, epoch=epoch)))
        reason = "stream_ended"

    try:
        await race(send_segments(), stop.wait())
    except VideoError as error:
        log.error("%s", error)
        whole = False
    finally:
        lane.close()
    await send(encode(End(stream, epoch, reason)))
    return whole


def _read(source: str, stream: str, realtime: bool) -> Iterator[Segment]:
    """In real time each segment waits for its start, which is then its wall-clock time unless it has one."""
    began, wall_began = time.monotonic(), time.time()
    for segment in read_segments(source, stream):
        if realtime and segment.start is not None:
            time.sleep(max(0.0, began + segment.start - time.monotonic()))
            if segment.wall_time is None:
                segment = replace(segment, wall_time=wall_began + segment.start)
        yield segment
