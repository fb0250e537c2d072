"""Keeps a local catalog equal to the catalog topic."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from reelwatch.model.errors import CatalogError
from reelwatch.model.updates import Batch, ReferenceUpdate
from reelwatch.store.errors import rocksdb_errors
from reelwatch_streams.indexing.catalog_topic import read_origin, send_records
from reelwatch_streams.indexing.currency import Currency, Refill
from reelwatch_streams.indexing.indexer import Indexer
from reelwatch_streams.indexing.ledger import Ledger
from reelwatch_streams.indexing.local_copy import AlreadyFollowed, Position, claiming_copy, read_copy
from reelwatch_streams.kafka.clients import Reader, producing, reading
from reelwatch_streams.kafka.identity import Look, keep_looking, now
from reelwatch_streams.kafka.outages import patiently
from reelwatch_streams.kafka.topics import NoCatalogError, prepare_topics
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.tasks import race
from reelwatch_streams.wire.catalog_records import Origin

log = logging.getLogger(__name__)

FETCH_BYTES = 16 * 2**20
POLL_SECONDS = 0.2
Apply = Callable[[Batch], Awaitable[None]]


class Searchers(Protocol):
    """Whoever searches the copy while it is followed."""

    currency: Currency

    async def finish(self) -> None:
        """Finish the searches that have begun."""

    async def refresh(self) -> None:
        """Take in all that has been written."""

    def report(self, fault: str | None, passed_over: int) -> None:
        """Hear what the catalog lacks, and how many more records were passed over."""


class CatalogFollower:
    """Reads the topic from the position stored in the local catalog. `apply` returns once a batch is written."""

    def __init__(
        self, settings: KafkaSettings, data: Path, origin: Origin, apply: Apply, searchers: Searchers | None = None
    ) -> None:
        self.currency = searchers.currency if searchers else Currency()
        self.fault: str | None = None
        self._settings, self._data, self._origin = settings, data, origin
        self._apply, self._searchers = apply, searchers
        self._cut_short = False
        self._refill: Refill | None = None
        self._written_late = False
        """Something was written while the copy was not current, and the searchers may not have seen it."""

    async def catch_up(self) -> None:
        """Read to the topic's end. Any failure raises."""
        looking = keep_looking(self._settings, self._settings.catalog, self.currency.saw)
        await race(self._follow(fetch_wait_ms=10), looking, self.currency.wait())

    async def follow(self) -> None:
        """Go on until cancelled, through outages and deletions of the topic."""

        async def read() -> None:
            while True:
                try:
                    await self._follow(fetch_wait_ms=1000)
                except NoCatalogError as error:
                    if not self.currency.absent:
                        log.warning("%s; segments wait until there is one", error)
                    self.currency.absent = str(error)

        async def look() -> None:
            try:
                await keep_looking(self._settings, self._settings.catalog, self.currency.saw)
            finally:
                self.currency.saw(None)

        await race(patiently(read), patiently(look))

    async def _follow(self, fetch_wait_ms: int) -> None:
        """Each round follows one topic, until another takes its name."""
        settings, currency = self._settings, self.currency
        options = {"fetch_max_wait_ms": fetch_wait_ms, "max_partition_fetch_bytes": FETCH_BYTES}
        while True:
            look = await currency.next_look()
            if look.topic_id is None:
                raise NoCatalogError(f"there is no catalog topic {settings.catalog}")
            currency.looks.clear()
            currency.looks.append(look)
            origin = await read_origin(settings, create=False)
            if origin.codebooks != self._origin.codebooks:
                raise CatalogError(f"the topic {settings.catalog} was made anew with another codebook; start again")
            currency.absent = None
            async with reading(settings, settings.catalog, auto_offset_reset="none", **options) as reader:
                try:
                    await self._read(reader, *await self._resume(origin, look.topic_id, reader.kept))
                except OffsetOutOfRangeError:
                    self._cut_short = True
            currency.doubt()

    async def _resume(self, origin: Origin, topic_id: str, kept: range) -> tuple[Position, Ledger]:
        """Where to read from. The copy of another topic is emptied first."""
        copy = await asyncio.to_thread(read_copy, self._data)
        position, references = Position.of(origin, kept.start, topic_id), copy.references
        if self._cut_short or not copy.position.is_in(origin, topic_id, kept):
            self.currency.doubt()
            if copy.position.catalog_id:
                log.warning("%s is a copy of another catalog topic; building it again", self._data)
                await prepare_topics(self._settings, create=False)
            if self._searchers:
                if copy.references and self.currency.topic_id:
                    self._refill = Refill()
                await self._searchers.finish()
            ids = {item.id for item in (*copy.references, *copy.learned)} | copy.position.unfinished.blocks.keys()
            removals: Batch = [(ReferenceUpdate(id, None), None) for id in sorted(ids)]
            await self._write([(None, Position().to_bytes()), *removals, (None, position.to_bytes())])
            self._cut_short, references = False, []
        elif not copy.position.must_read_again:
            position.offset, position.unfinished = copy.position.offset, copy.position.unfinished
        self.currency.topic_id = topic_id
        self.currency.advance(position.offset)
        return position, Ledger(origin, references, position.unfinished)

    async def _read(self, reader: Reader, position: Position, ledger: Ledger) -> None:
        """Returns when the topic has been deleted."""
        currency, read_at, fault = self.currency, now(), ledger.fault
        reader.seek(position.offset)
        while not currency.replaced:
            look = currency.reached()
            if look and not self._refilling(look, ledger):
                self._report(fault)
                if self._searchers and self._written_late:
                    await self._searchers.refresh()
                    self._written_late = False
                currency.confirm(look)
                if self._searchers and ledger.origin_buried and look.time > read_at:
                    ledger.origin_buried = False
                    await self._write_again(ledger.origin)
            records, position.offset = await reader.poll(POLL_SECONDS)
            if records:
                read_at, before = now(), ledger.passed_over
                # A batch that is cut off by a crash is read again whole, which leads to the same catalog.
                *rest, last = updates = [ledger.read(record) for record in records]
                if self._refill:
                    self._refill.note(zip(updates, (record.timestamp / 1000 for record in records), strict=True))
                await self._write([*((update, None) for update in rest if update), (last, position.to_bytes())])
                fault = ledger.fault
                self._report(fault if currency.current else self.fault, ledger.passed_over - before)
            if position.offset != currency.offset:
                currency.advance(position.offset)

    def _refilling(self, look: Look, ledger: Ledger) -> bool:
        if self._refill and ledger.references and self._refill.is_over(look):
            self._refill = None
        self.currency.absent = f"the topic {self._settings.catalog} is being filled again" if self._refill else None
        return self._refill is not None

    async def _write(self, batch: Batch) -> None:
        self.currency.writing = True
        with rocksdb_errors(self._data):  # or an error of the disk would pass for one of the network
            await self._apply(batch)
        self.currency.writing = False
        self._written_late |= not self.currency.current

    def _report(self, fault: str | None, passed_over: int = 0) -> None:
        if fault != self.fault:
            log.log(logging.WARNING if fault else logging.INFO, "%s", fault or "the catalog is whole again")
        self.fault = fault
        if self._searchers:
            self._searchers.report(fault, passed_over)

    async def _write_again(self, origin: Origin) -> None:
        try:
            async with producing(self._settings) as producer:
                await send_records(producer, self._settings, origin)
        except KafkaError as error:
            log.error(
                "compaction will drop the codebooks of the topic %s, and this worker cannot write them again (%s); "
                "any change by `reelwatch add` or `remove` does",
                self._settings.catalog,
                error,
            )


async def update_copy(settings: KafkaSettings, data: Path) -> None:
    """Bring a local catalog up to date once, unless a worker is keeping it so."""
    await prepare_topics(settings, create=False)
    origin, indexer = await read_origin(settings, create=False), Indexer(data)
    with suppress(AlreadyFollowed), claiming_copy(data, origin):
        try:
            await CatalogFollower(settings, data, origin, indexer.apply).catch_up()
            await indexer.merge()
        finally:
            await indexer.close()
