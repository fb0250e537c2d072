"""The catalog topic as `add`, `remove` and `list` see it."""

import asyncio
import json
import uuid
import zlib
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from aiokafka import AIOKafkaProducer

from reelwatch.model.errors import CatalogError
from reelwatch.model.reference import Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch_streams.kafka.clients import plain_errors, producing, reading
from reelwatch_streams.kafka.topics import MAX_LISTING_BYTES, prepare_topics
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.catalog_records import FORMAT, Origin, decode, encode

if TYPE_CHECKING:
    from reelwatch.index.codebook import Codebooks

LISTING_EVERY_BYTES = 16 * 2**20
"""A writer that had to read this much of the topic leaves a listing, which spares the next reader from doing so."""


async def read_origin(settings: KafkaSettings, *, create: bool, codebooks: "Codebooks | None" = None) -> Origin:
    """The topic's codebooks. An empty topic is given these or the default ones; the first written count."""
    async with reading(settings, settings.catalog) as reader:
        async for records in reader.read(0):
            for record in records:
                if isinstance(origin := decode(record), Origin):
                    return origin
    if reader.kept:
        raise CatalogError(f"the topic {settings.catalog} has lost its codebooks")
    if not create:
        raise CatalogError(f"the topic {settings.catalog} holds no catalog yet; `reelwatch add` starts one")
    from reelwatch.index.codebook import Codebooks

    async with producing(settings) as producer:
        await send_records(producer, settings, Origin(uuid.uuid4().hex, (codebooks or Codebooks.default()).to_bytes()))
    return await read_origin(settings, create=False)


class TopicCatalog:
    """The references in the topic, and a sink for new ones. It is synchronous, as the library's ingest is."""

    def __init__(self, settings: KafkaSettings, runner: asyncio.Runner, clients: AsyncExitStack) -> None:
        self._settings, self._run, self._clients = settings, runner.run, clients
        self._references: dict[str, Reference] = {}
        self._offset = 0
        self._unlisted_bytes = 0
        self._uncommitted: list[BlockUpdate] = []
        self._producer: AIOKafkaProducer | None = None

    @cached_property
    def codebooks(self) -> "Codebooks":
        from reelwatch.index.codebook import Codebooks

        return Codebooks.from_bytes(self._origin.codebooks)

    def references(self) -> list[Reference]:
        return sorted(self._references.values(), key=lambda reference: reference.id)

    def get(self, id: str) -> Reference | None:
        return self._references.get(id)

    def put_block(self, id: str, version: str, number: int, data: bytes) -> None:
        self._uncommitted.append(BlockUpdate(id, version, number))
        self._run(self._write(BlockUpdate(id, version, number, data)))

    def commit(self, reference: Reference) -> None:
        self._set(reference.id, reference)

    def remove(self, id: str) -> bool:
        if known := id in self._references:
            self._set(id, None)
        return known

    def _set(self, id: str, reference: Reference | None) -> None:
        old, manifest = self.get(id), ReferenceUpdate(id, reference)
        self._run(self._write(manifest))
        self._note(manifest)
        if old and not (reference and reference.version == old.version):
            self._run(self._write(*(BlockUpdate(id, old.version, number) for number in old.numbers)))

    def _note(self, manifest: ReferenceUpdate) -> None:
        if manifest.reference and not manifest.reference.learned:
            self._references[manifest.id] = manifest.reference
        else:
            self._references.pop(manifest.id, None)

    async def _write(self, *updates: Update) -> None:
        self._producer = self._producer or await self._clients.enter_async_context(producing(self._settings))
        await send_records(self._producer, self._settings, *updates)

    async def open(self, *, create: bool, codebooks: "Codebooks | None") -> None:
        await prepare_topics(self._settings, create=create)
        self._origin = await read_origin(self._settings, create=create, codebooks=codebooks)
        if codebooks and codebooks.digest != self.codebooks.digest:
            raise CatalogError(
                f"the catalog in the topic {self._settings.catalog} was made with another codebook; "
                "a codebook can only be given to a new one"
            )
        await self._read_listing()
        await self._catch_up()

    async def tidy(self) -> None:
        """After writing: withdraw the blocks of files that failed, and leave a listing if one is due."""
        if self._producer is None:
            return
        await self._catch_up()
        versions = {(reference.id, reference.version) for reference in self._references.values()}
        await self._write(*(block for block in self._uncommitted if (block.id, block.version) not in versions))
        if self._unlisted_bytes >= LISTING_EVERY_BYTES:
            listing = {"offset": self._offset, "references": [item.to_json() for item in self._references.values()]}
            if len(value := zlib.compress(json.dumps(listing).encode())) < MAX_LISTING_BYTES - 1024:
                await self._producer.send_and_wait(self._settings.listing, value, b"listing", headers=self._stamp)

    @property
    def _stamp(self) -> list[tuple[str, bytes]]:
        return [("format", FORMAT), ("catalog-id", self._origin.catalog_id.encode())]

    async def _read_listing(self) -> None:
        """A listing is the references as of some offset. Any one of this catalog is true, however old."""
        async with reading(self._settings, self._settings.listing) as reader:
            async for records in reader.read(max(reader.kept.start, reader.kept.stop - 1)):
                if list(records[-1].headers) == self._stamp:
                    listing = json.loads(zlib.decompress(records[-1].value))
                    self._offset = listing["offset"]
                    self._references = {fields["id"]: Reference.from_json(fields) for fields in listing["references"]}

    async def _catch_up(self) -> None:
        async with reading(self._settings, self._settings.catalog) as reader:
            async for records in reader.read(self._offset):
                for record in records:
                    if isinstance(update := decode(record), ReferenceUpdate):
                        self._note(update)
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


async def send_records(producer: AIOKafkaProducer, settings: KafkaSettings, *items: Origin | Update) -> None:
    receipts = [
        await producer.send(settings.catalog, value, key, headers=headers) for key, value, headers in map(encode, items)
    ]
    await asyncio.gather(*receipts)
