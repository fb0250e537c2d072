"""Finds out a record that kills whole workers, by saving each attempt on it beforehand."""

from collections.abc import Collection

from reelwatch_streams.delivery.commit import Committer
from reelwatch_streams.delivery.job import Job, Outcome
from reelwatch_streams.delivery.step import MAX_ATTEMPTS
from reelwatch_streams.delivery.streams import Stream
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.wire.records import Record


class Attempts:
    """Only the first record of each partition is counted, unless a worker died before it got past that one."""

    def __init__(self, committer: Committer, transport: Transport, suspects: int) -> None:
        self._committer, self._transport, self._most_suspects = committer, transport, suspects
        self._untried: set[int] = set()
        """The partitions of which no record has been begun since they were assigned."""
        self._suspects = 0
        """How many of the next records are monitored one at a time, because a worker died among them."""

    def assign(self, partitions: Collection[int]) -> None:
        self._untried = set(partitions)

    def job_for(self, stream: Stream, record: Record) -> Job:
        if stream.state.covers(record):
            return Job(record)
        if stream.state.attempts and not stream.jobs:
            self._suspects = self._most_suspects
        alone, first = self._suspects > 0, record.partition in self._untried
        self._suspects -= alone
        self._untried.discard(record.partition)
        return Job(record, counted=alone or first, alone=alone)

    async def begin(self, stream: Stream) -> None:
        """Leave word that the stream's next record is about to be tried."""
        attempts = stream.state.attempts
        marked = stream.state.revised(attempts=attempts + 1)
        stream.state = marked.revised(attempts=attempts)
        self._committer.add(Outcome(marked))
        await self._committer.flush()

    async def survived(self, stream: Stream) -> None:
        """Clear a record that was tried alone, whatever then goes wrong in writing its outcome."""
        if stream.state.attempts < MAX_ATTEMPTS:
            await self._transport.save([stream.state.revised()])
