"""The work of the index agent: write updates to the local catalog, which the monitor processes follow."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from reelwatch.model.reference import Reference
from reelwatch.model.updates import Batch, ReferenceUpdate
from reelwatch_streams.support.tasks import SerialThread

if TYPE_CHECKING:
    from reelwatch.catalog import Catalog

log = logging.getLogger(__name__)

MERGE_DELAY = 5.0
"""Seconds from a write to the merge that follows it, so that a run of writes shares one."""
EXPIRY_SECONDS = 10.0
"""How often learned streams are checked for expiry, while there are any."""


class Indexer:
    """Writes and merges each have their own thread, so a merge delays neither a write nor a segment."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._catalog: Catalog | None = None
        self._writes, self._merges = SerialThread("index"), SerialThread("merge")
        self._written, self._learned = asyncio.Event(), asyncio.Event()

    async def apply(self, batch: Batch) -> None:
        await self._writes.run(self._write, batch)
        self._written.set()
        if any(
            isinstance(update, ReferenceUpdate) and update.reference and update.reference.learned for update, _ in batch
        ):
            self._learned.set()

    async def expiries(self) -> AsyncIterator[Reference]:
        """The learned streams, as they expire. One comes again if it is not removed."""
        while True:
            self._learned.clear()
            streams = await self._writes.run(self._learned_streams)
            for reference in streams:
                if reference.policy.expired(time.time()):
                    yield reference
            if not streams:
                await self._learned.wait()
            await asyncio.sleep(EXPIRY_SECONDS)

    async def keep_merged(self) -> None:
        while await self._written.wait():
            await asyncio.sleep(MERGE_DELAY)
            await self.merge()

    async def merge(self) -> None:
        self._written.clear()
        await self._merges.run(self._merge)

    async def close(self) -> None:
        """Wait for the write and the merge in hand, if there are any."""
        for thread in self._writes, self._merges:
            await thread.run(lambda: None)
            thread.close()
        if self._catalog:
            self._catalog.close()

    def _open(self) -> "Catalog":
        from reelwatch.catalog import Catalog  # slow to import, and a `watch` may never write

        self._catalog = self._catalog or Catalog(self._data)
        return self._catalog

    def _learned_streams(self) -> list[Reference]:
        from reelwatch.store.reader import Store

        with Store(self._data) as store:
            return store.learned_streams()

    def _write(self, batch: Batch) -> None:
        with self._open().writer() as writer:
            for update, position in batch:
                writer.apply(update, position)

    def _merge(self) -> None:
        self._open().merge()
