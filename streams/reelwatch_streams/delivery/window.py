"""Bounds the records that are in hand, so that a stream that hangs cannot fill the bounds and keep others out."""

from dataclasses import replace

from reelwatch_streams.delivery.job import Job

RECORDS_PER_PROCESS = 8
HELD_BYTES = 128 * 2**20
"""The most video that waits to be monitored."""
PARKED_BYTES = HELD_BYTES // 4
"""How much of that may belong to streams that are kept apart. The rest of theirs is read again when its turn comes."""


class Window:
    def __init__(self, processes: int) -> None:
        self.size = RECORDS_PER_PROCESS * processes
        self._records = self._bytes = self._parked_bytes = 0

    def fits(self, size: int) -> bool:
        """Whether there is room for a record of this many bytes."""
        room = self._records < self.size and self._bytes + self._parked_bytes + size <= HELD_BYTES
        return room or not self._records

    def enter(self, job: Job) -> None:
        self._records += 1
        self._bytes += _size(job)

    def park(self, job: Job) -> None:
        """Move a job that has entered out of the way of the others."""
        if job.parked:
            return
        self.leave(job)
        job.parked = True
        if job.record and _size(job) and self._parked_bytes + _size(job) > PARKED_BYTES:
            job.record, job.emptied = replace(job.record, payload=replace(job.record.payload, value=b"")), True
        self._parked_bytes += _size(job)

    def leave(self, job: Job) -> None:
        if job.parked:
            self._parked_bytes -= _size(job)
        else:
            self._records -= 1
            self._bytes -= _size(job)


def _size(job: Job) -> int:
    return len(job.record.payload.value) if job.record else 0
