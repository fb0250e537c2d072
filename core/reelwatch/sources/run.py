"""One run of a source, as everything that watches or publishes takes it."""

import logging
import uuid
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import End, Segment
from reelwatch.sources.follow import follow_source
from reelwatch.sources.locations import STDIN, TIMEOUT_SECONDS
from reelwatch.sources.outages import Outage
from reelwatch.sources.source import Source

log = logging.getLogger(__name__)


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
        self._source, self._timeout, self._learn = Source.parse(source), timeout, learn
        self._start_time = self._source.start_time

    @property
    def may_be_recorded(self) -> bool:
        """A recording, or standard input, which may be one. It is known by the first item."""
        return not self.live.is_set() or self._source.location == STDIN

    def __iter__(self) -> Iterator[Segment | End]:
        """Where trying again is of no use, the last End gives the cause and a VideoError follows it."""
        try:
            for item in follow_source(self._source, self.stream, self._timeout, self.unwanted, self.live):
                if isinstance(item, Outage):
                    yield self.interruption(item.cause)
                else:
                    yield replace(item, epoch=self.epoch, learn=self._learn, wall_time=self._wall_time(item))
        except VideoError as error:
            self.failed = True
            yield self.interruption(str(error))
            raise
        yield End(self.stream, self.epoch, "stream_ended")

    def _wall_time(self, segment: Segment) -> float | None:
        """A start time overrules the dates in a recorded playlist."""
        if self._start_time is not None and not self.may_be_recorded:
            log.warning("%s: the source is live, so its start time is not used", self.stream)
            self._start_time = None
        if self._start_time is None or segment.start is None:
            return segment.wall_time
        return self._start_time + segment.start

    def interruption(self, cause: str) -> End:
        return End(self.stream, self.epoch, "stream_interrupted", cause)
