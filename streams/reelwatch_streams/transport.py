"""The one seam between the pipeline and what carries its records: Kafka, or memory."""

from collections.abc import Collection, Sequence
from typing import Protocol

from .events import Event
from .records import Record
from .state import StreamState


class Transport(Protocol):
    """Each call returns only once its write is safe."""

    async def alert(self, stream: str, events: Sequence[Event]) -> None: ...

    async def dead_letter(self, record: Record, cause: str) -> None: ...

    async def save(self, states: Collection[StreamState]) -> None: ...

    async def recall(self, state: StreamState) -> dict[int, Record]:
        """The records of `state.recent` that are still to be had, by offset."""
        ...
