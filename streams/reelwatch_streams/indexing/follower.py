"""Keeps a local catalog equal to the catalog topic."""

import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from aiokafka.errors import OffsetOutOfRangeError
from filelock import FileLock, Timeout

from reelwatch.catalog import Catalog
from reelwatch.index.codebook import Codebooks
from reelwatch.model.errors import CatalogError
from reelwatch.model.updates import Batch, Update
from reelwatch_streams.indexing.catalog_topic import read_origin
from reelwatch_streams.indexing.indexer import Indexer
from reelwatch_streams.kafka.clients import reading
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.catalog_records import Origin, decode

log = logging.getLogger(__name__)

FETCH_BYTES = 16 * 2**20
Apply = Callable[[Batch], Awaitable[None]]


class AlreadyFollowed(CatalogError):
    """A running worker keeps this local catalog up to date."""


class CatalogFollower:
    """Reads the topic from the position stored in the local catalog. Get one from `following`."""

    def __init__(self, settings: KafkaSettings, origin: Origin, offset: int) -> None:
        self.lag = 0
        self._settings, self._origin, self._offset = settings, origin, offset

    async def catch_up(self, apply: Apply) -> None:
        await self._read(apply, forever=False)

    async def follow(self, apply: Apply) -> None:
        await self._read(apply, forever=True)

    async def _read(self, apply: Apply, *, forever: bool) -> None:
        topic = self._settings.catalog
        options = {"fetch_max_wait_ms": 1000 if forever else 10, "max_partition_fetch_bytes": FETCH_BYTES}
        async with reading(self._settings, topic, auto_offset_reset="none", **options) as reader:
            try:
                async for records in reader.read(self._offset, math.inf if forever else None):
                    await apply([self._entry(decode(record), record.offset + 1) for record in records])
                    self._offset = records[-1].offset + 1
                    self.lag = reader.behind(self._offset)
            except OffsetOutOfRangeError:
                raise CatalogError(f"the topic {topic} was made anew or cut short; start again") from None

    def _entry(self, item: Origin | Update, offset: int) -> tuple[Update | None, bytes]:
        if isinstance(item, Origin) and item.codebooks != self._origin.codebooks:
            raise CatalogError(f"the topic {self._settings.catalog} holds two different codebooks")
        return None if isinstance(item, Origin) else item, position(self._origin, offset)


@asynccontextmanager
async def following(settings: KafkaSettings, data: Path, *, create: bool) -> AsyncIterator[CatalogFollower]:
    """Make or check the local catalog, and keep other followers out of it."""
    origin = await read_origin(settings, create=create)
    async with reading(settings, settings.catalog) as reader:
        end = reader.kept.stop
    lock = FileLock(data / "follower.lock", blocking=False)
    try:
        with Catalog(data, Codebooks.from_bytes(origin.codebooks)) as catalog:
            try:
                lock.acquire()
            except Timeout:
                raise AlreadyFollowed(f"another worker is using {data}; give each worker its own --data") from None
            offset = _resume(catalog, origin, end)
        yield CatalogFollower(settings, origin, offset)
    finally:
        lock.release()


async def update_copy(settings: KafkaSettings, data: Path) -> None:
    """Bring a local catalog up to date once, unless a worker is keeping it so."""
    await prepare_topics(settings, create=False)
    indexer = Indexer(data)
    try:
        async with following(settings, data, create=False) as follower:
            await follower.catch_up(indexer.apply)
            await indexer.merge()
    except AlreadyFollowed:
        pass
    finally:
        await indexer.close()


def _resume(catalog: Catalog, origin: Origin, end: int) -> int:
    """The offset to read from. The copy of another topic is emptied first."""
    if catalog.position is None and catalog.references():
        raise CatalogError(f"{catalog.path} holds references that were added locally; give another --data")
    catalog_id, _, offset = (catalog.position or b"").decode().partition("@")
    if catalog_id == origin.catalog_id and int(offset) <= end:
        return int(offset)
    if catalog_id:
        log.warning("%s is a copy of another catalog topic; building it again", catalog.path)
    with catalog.writer() as writer:
        for reference in (*writer.references(), *writer.learned_streams()):
            writer.remove(reference.id)
        writer.advance(position(origin, 0))
    return 0


def position(origin: Origin, offset: int) -> bytes:
    """What a local catalog stores to say how much of which topic it holds."""
    return f"{origin.catalog_id}@{offset}".encode()
