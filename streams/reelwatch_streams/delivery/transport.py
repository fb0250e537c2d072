"""The one seam between the pipeline and what carries its records: Kafka, or memory."""

from collections.abc import Collection, Sequence
from typing import Protocol

from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.records import Record
from reelwatch_streams.wire.stream_state import StreamState


class Transport(Protocol):
    """Each call returns only once its write is safe."""

    async def alert(self, stream: str, events: Sequence[Event]) -> None: ...

    async def dead_letter(self, record: Record, cause: str) -> None: ...

    async def save(self, states: Collection[StreamState]) -> None: ...

    async def recall(self, stream: str, partition: int, offsets: Sequence[int]) -> dict[int, Record]:
        """Those of a stream's records that are still to be had, by offset."""
        ...

    async def unread(self, partition: int, position: int | None) -> range | None:
        """The offsets that wait in a partition from `position`, or from the last commit. None if it cannot be told."""
        ...

    async def expired(self, partition: int, offset: int) -> bool:
        """Whether the record at an offset has been deleted."""
        ...
