"""Fits a stream's segments into records of a limited size."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from reelwatch.model.segment import MAX_SEGMENT_BYTES, Lost, Segment
from reelwatch.sources.splitting import split
from reelwatch_streams.support.tasks import SerialThread

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Limit:
    """The most video that one record may hold. All streams share it, and the sender may lower it."""

    bytes: int = MAX_SEGMENT_BYTES


class TooLargeError(Exception):
    """The sender has lowered the limit below the size of the record that it was given."""


class Fitter:
    """Splits a segment that is too large at its I-frames. For a piece that is still too large, it sends word."""

    def __init__(self, limit: Limit, send: Callable[[Segment], Awaitable[None]], thread: SerialThread) -> None:
        self.whole = True
        self._limit, self._send, self._thread = limit, send, thread
        self._shift = 0
        """How many more segments have gone out than came in."""

    async def send(self, segment: Segment) -> None:
        if len(segment.data) <= self._limit.bytes:
            try:
                return await self._send(replace(segment, sequence=segment.sequence + self._shift))
            except TooLargeError:
                pass
        limit = self._limit.bytes
        pieces, seconds = await self._thread.run(split, segment, limit)
        for number, piece in enumerate(pieces):
            self._shift += bool(number)
            await self.send(replace(piece, bookmark=segment.bookmark if piece is pieces[-1] else None))
        if not pieces:
            cause = f"{len(segment.data):,} bytes cannot be split at an I-frame to fit the limit of {limit:,} bytes"
            log.error("%s: segment %d goes unwatched: %s", segment.stream, segment.sequence + self._shift, cause)
            self.whole = False
            await self._send(Lost.of(replace(segment, sequence=segment.sequence + self._shift), cause, seconds))
        return None
