"""One run of a source, as everything that watches or publishes takes it."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import End, Segment
from reelwatch.sources.follow import follow_source
from reelwatch.sources.locations import TIMEOUT_SECONDS
from reelwatch.sources.outages import Outage
from reelwatch.sources.source import Source


class Run:
    """A source's segments under one epoch, a new one by default, with an End at each outage and one at the last."""

    def __init__(
        self,
        source: str | Source,
        stream: str,
        timeout: float = TIMEOUT_SECONDS,
        learn: float | None = None,
        epoch: str | None = None,
    ) -> None:
        self.stream, self.epoch = stream, uuid.uuid4().hex[:16] if epoch is None else epoch
        self.live = Event()
        """Set before the first item of a source that is not a recording."""
        self.unwanted = Event()
        """Set it, from any thread, and a source that is down is not tried again."""
        self.failed = False
        """The source has failed for good."""
        self._source, self._timeout, self._learn = source, timeout, learn

    def __iter__(self) -> Iterator[Segment | End]:
        """Where trying again is of no use, the last End gives the cause and a VideoError follows it."""
        try:
            for item in follow_source(self._source, self.stream, self._timeout, self.unwanted, self.live):
                if isinstance(item, Outage):
                    yield self.interruption(item.cause)
                else:
                    yield replace(item, epoch=self.epoch, learn=self._learn)
        except VideoError as error:
            self.failed = True
            yield self.interruption(str(error))
            raise
        yield End(self.stream, self.epoch, "stream_ended")

    def interruption(self, cause: str) -> End:
        return End(self.stream, self.epoch, "stream_interrupted", cause)
