"""The work of the index agent: write changes to the local catalog, which the monitor processes follow."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reelwatch.errors import MissingBlockError
from reelwatch.reference import Reference

from .changes import Batch, Block, Change, Manifest
from .tasks import Lane

if TYPE_CHECKING:
    from reelwatch.catalog import Catalog
    from reelwatch.index.writer import Writer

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
        self._writes, self._merges = Lane("index"), Lane("merge")
        self._written, self._learned = asyncio.Event(), asyncio.Event()

    async def apply(self, batch: Batch) -> None:
        await self._writes.run(self._write, batch)
        self._written.set()
        if any(isinstance(change, Manifest) and change.reference and change.reference.learned for change, _ in batch):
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
        for lane in self._writes, self._merges:
            await lane.run(lambda: None)
            lane.close()
        if self._catalog:
            self._catalog.close()

    def _open(self) -> "Catalog":
        from reelwatch.catalog import Catalog  # slow to import, and a `watch` may never write

        self._catalog = self._catalog or Catalog(self._data)
        return self._catalog

    def _learned_streams(self) -> list[Reference]:
        from reelwatch.index.store import Store

        with Store(self._data) as store:
            return store.learned_streams()

    def _write(self, batch: Batch) -> None:
        with self._open().writer() as writer:
            for change, position in batch:
                _write_change(writer, change, position)

    def _merge(self) -> None:
        self._open().merge()


def _write_change(writer: "Writer", change: Change | None, position: bytes | None) -> None:
    match change:
        case Block(data=bytes() as data):
            writer.put_block(change.id, change.version, change.number, data, position=position)
        case Block():
            writer.drop_block(change.id, change.version, change.number, position=position)
        case Manifest(reference=None):
            writer.remove(change.id, position=position)
        case Manifest(reference=reference) if reference and reference.learned:
            # A lost block costs what was learned before it. Every later manifest names it too.
            if blocks := writer.unbroken(reference):
                writer.commit(
                    replace(reference, first_block=reference.numbers[-blocks], blocks=blocks), position=position
                )
            else:
                _write_change(writer, None, position)
        case Manifest(reference=reference) if reference:
            try:
                writer.commit(reference, position=position)
            except MissingBlockError as error:
                # Compaction can take a replaced version's blocks before its manifest. The newer one follows.
                log.warning("passed over reference %s: %s", change.id, error)
                _write_change(writer, None, position)
        case None if position:
            writer.advance(position)
