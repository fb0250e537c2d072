"""The catalog topic as `add`, `remove` and `list` see it."""

import asyncio
import logging
import uuid
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from aiokafka import AIOKafkaProducer

from reelwatch.model.errors import CatalogError
from reelwatch.model.policy import NO_POLICY
from reelwatch.model.reference import Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch_streams.indexing.ledger import Ledger, Unfinished, block_keys
from reelwatch_streams.indexing.listing import read_listing, write_listing
from reelwatch_streams.kafka.clients import plain_errors, producing, reading
from reelwatch_streams.kafka.identity import look_at
from reelwatch_streams.kafka.topics import NoCatalogError, prepare_topics
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.catalog_records import ORIGIN_KEY, Origin, Unreadable, decode, encode

if TYPE_CHECKING:
    from reelwatch.index.codebook import Codebooks

log = logging.getLogger(__name__)

LISTING_EVERY_BYTES = 16 * 2**20
"""A writer that had to read this much of the topic leaves a listing, which spares the next reader from doing so."""
SMALL_SECONDS, SMALL_RECORDS = 1800, 2000
"""A topic with no more than this of references, and of records, is quick to copy."""


async def read_origin(settings: KafkaSettings, *, create: bool, codebooks: "Codebooks | None" = None) -> Origin:
    """The topic's codebooks. A topic with no catalog is given these or the default ones; the first written count."""
    trouble = None
    async with reading(settings, settings.catalog) as reader:
        async for records in reader.read(reader.kept.start):
            for record in records:
                match decode(record):
                    case Origin() as origin:
                        return origin
                    case Unreadable(foreign=True, cause=cause) if record.key == ORIGIN_KEY:
                        trouble = f"has codebooks that cannot be read: {cause}"
                    case ReferenceUpdate(reference=Reference(learned=None)):
                        trouble = trouble or "has lost its codebooks; delete it and add the references again"
    if trouble:
        raise CatalogError(f"the topic {settings.catalog} {trouble}")
    if not create:
        raise NoCatalogError(f"the topic {settings.catalog} holds no catalog yet; `reelwatch add` starts one")
    from reelwatch.index.codebook import Codebooks

    async with producing(settings) as producer:
        await send_records(producer, settings, Origin(uuid.uuid4().hex, (codebooks or Codebooks.default()).to_bytes()))
    return await read_origin(settings, create=False)


class TopicCatalog:
    """The references in the topic, and a sink for new ones. It is synchronous, as the library's ingest is.

    A reference that cannot be used counts as absent, so that `add` sends all of it again.
    """

    def __init__(self, settings: KafkaSettings, runner: asyncio.Runner, clients: AsyncExitStack) -> None:
        self._settings, self._run, self._clients = settings, runner.run, clients
        self._written: dict[str, Reference | None] = {}
        """What this command has changed, and the ledger has not yet read."""
        self._unlisted_bytes = 0
        self._uncommitted: list[BlockUpdate] = []
        self._producer: AIOKafkaProducer | None = None

    @cached_property
    def codebooks(self) -> "Codebooks":
        from reelwatch.index.codebook import Codebooks

        return Codebooks.from_bytes(self._origin.codebooks)

    def references(self) -> list[Reference]:
        return [reference for _, reference in sorted((self._ledger.references | self._written).items()) if reference]

    @property
    def small(self) -> bool:
        """Records count too, since learned streams and replaced versions are among them."""
        return self._offset <= SMALL_RECORDS and sum(one.duration for one in self.references()) <= SMALL_SECONDS

    def get(self, id: str) -> Reference | None:
        return self._written.get(id, self._ledger.references.get(id))

    def put_block(self, id: str, version: str, number: int, data: bytes) -> None:
        self._uncommitted.append(BlockUpdate(id, version, number))
        self._run(self._write(BlockUpdate(id, version, number, data)))

    def commit(self, reference: Reference) -> None:
        fault = None if reference.id in self._written else self._ledger.unfinished.faults.get(reference.id)
        if fault and fault.reference and (policy := Reference.from_json(fault.reference).policy) != NO_POLICY:
            if reference.policy == NO_POLICY:
                reference = replace(reference, policy=policy)
            elif reference.policy != policy:
                log.warning("%r could not be used, so the policy given now replaces all of its old one", reference.id)
        self._set(reference.id, reference)

    def remove(self, id: str) -> bool:
        lacking = id in self._ledger.unfinished.faults and id not in self._written
        if known := lacking or self.get(id) is not None:
            self._set(id, None)
        return known

    def _set(self, id: str, reference: Reference | None) -> None:
        old = block_keys(self._written[id]) if id in self._written else self._ledger.blocks_of(id)
        self._run(self._write(ReferenceUpdate(id, reference)))
        self._written[id] = reference
        self._run(self._write(*(BlockUpdate(id, *key) for key in sorted(old - block_keys(reference)))))

    async def _write(self, *items: Origin | Update) -> None:
        self._producer = self._producer or await self._clients.enter_async_context(producing(self._settings))
        await send_records(self._producer, self._settings, *items, origin=self._origin)

    async def open(self, *, create: bool, codebooks: "Codebooks | None") -> None:
        await prepare_topics(self._settings, create=create)
        self._origin = await read_origin(self._settings, create=create, codebooks=codebooks)
        if codebooks and codebooks.digest != self.codebooks.digest:
            raise CatalogError(
                f"the catalog in the topic {self._settings.catalog} was made with another codebook; "
                "a codebook can only be given to a new one"
            )
        _, self._topic_id, end = await look_at(self._settings, self._settings.catalog)
        self._ledger, listed = await read_listing(self._settings, self._origin, self._topic_id, end)
        await self._catch_up(listed)
        if listed and self._ledger.fault:  # what is missing may lie before the listing
            self._ledger = Ledger(self._origin, (), Unfinished())
            await self._catch_up(0)

    async def tidy(self) -> None:
        """After writing: withdraw the blocks of files that failed, and leave a listing if one is due."""
        if self._producer:
            await self._catch_up(self._offset)
            used = {(one.id, *key) for one in self.references() for key in block_keys(one)}
            await self._write(*(one for one in self._uncommitted if (one.id, one.version, one.number) not in used))
            if self._ledger.origin_buried:
                await self._write(self._origin)
            if self._unlisted_bytes >= LISTING_EVERY_BYTES:
                await write_listing(self._settings, self._ledger, self._topic_id, self._offset)
        if fault := self._ledger.fault:
            log.warning("%s", fault)

    async def _catch_up(self, offset: int) -> None:
        self._offset = offset
        async with reading(self._settings, self._settings.catalog) as reader:
            async for records in reader.read(offset):
                for record in records:
                    self._ledger.read(record)
                    self._offset = record.offset + 1
                    self._unlisted_bytes += len(record.value or b"")


@contextmanager
def open_topic_catalog(
    settings: KafkaSettings, *, create: bool, codebooks: "Codebooks | None" = None
) -> Iterator[TopicCatalog]:
    with plain_errors(settings), asyncio.Runner() as runner:
        clients = AsyncExitStack()
        catalog = TopicCatalog(settings, runner, clients)
        try:
            runner.run(catalog.open(create=create, codebooks=codebooks))
            yield catalog
            runner.run(catalog.tidy())
        finally:
            runner.run(clients.aclose())


async def send_records(
    producer: AIOKafkaProducer, settings: KafkaSettings, *items: Origin | Update, origin: Origin | None = None
) -> None:
    records = (encode(item, origin) for item in items)
    receipts = [await producer.send(settings.catalog, value, key, headers=headers) for key, value, headers in records]
    await asyncio.gather(*receipts)
