"""A local catalog as the copy of a catalog topic: who may write it, and how much of which topic it holds."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from reelwatch.catalog import Catalog
from reelwatch.index.codebook import Codebooks
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.model.reference import Reference
from reelwatch.store import keys
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.reader import Store
from reelwatch_streams.indexing.ledger import Unfinished
from reelwatch_streams.wire.catalog_records import Origin


class AlreadyFollowed(CatalogError):
    """A running worker keeps this local catalog up to date."""


class Position(msgspec.Struct):
    """Stored in the same write as the last change that it covers."""

    catalog_id: str = ""
    offset: int = 0
    topic_id: str | None = None
    unfinished: Unfinished = msgspec.field(default_factory=Unfinished)
    reader: int = 0
    """The latest format of catalog records that its writer could read."""

    @classmethod
    def of(cls, origin: Origin, offset: int, topic_id: str | None = None) -> "Position":
        return cls(origin.catalog_id, offset, topic_id, reader=formats.CATALOG_TOPIC.writes)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Position":
        try:
            return msgspec.json.decode(data, type=cls)
        except ValueError:  # the short form, CATALOG_ID@OFFSET
            catalog_id, _, offset = data.decode(errors="replace").partition("@")
            return cls(catalog_id, int(offset)) if offset.isdecimal() else cls()

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self)

    def is_in(self, origin: Origin, topic_id: str | None, kept: range) -> bool:
        same_topic = self.catalog_id == origin.catalog_id and self.topic_id in (None, topic_id)
        return same_topic and kept.start <= self.offset <= kept.stop

    @property
    def must_read_again(self) -> bool:
        """The short form does not say what was passed over, and this version may read what another could not."""
        return self.reader != formats.CATALOG_TOPIC.writes and (not self.reader or bool(self.unfinished.faults))


@dataclass(frozen=True, slots=True)
class Contents:
    position: Position
    references: list[Reference]
    learned: list[Reference]


def read_copy(data: Path) -> Contents:
    with Store(data) as store:
        return Contents(Position.from_bytes(store.position or b""), store.references(), store.learned_streams())


@contextmanager
def claiming_copy(data: Path, origin: Origin) -> Iterator[None]:
    """Make or check the local catalog, and keep other followers out of it."""
    with ExitStack() as held:
        with rocksdb_errors(data):
            data.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(data / "follower.lock", blocking=False))
            except Timeout:
                raise AlreadyFollowed(f"another worker is using {data}; give each worker its own --data") from None
        codebooks = Codebooks.from_bytes(origin.codebooks)
        with Catalog(data, None if (data / keys.DATABASE).is_dir() else codebooks) as catalog:
            if catalog.position is None and catalog.references():
                raise CatalogError(f"{data} holds references that were added locally; give another --data")
            outdated = catalog.position is not None and catalog.codebooks.digest != codebooks.digest
        if outdated:
            _discard(data)
        Catalog(data, codebooks).close()
        yield


def _discard(data: Path) -> None:
    """The database goes in one step, so that no crash leaves half of it."""
    old = data / f"{keys.DATABASE}.old"
    with rocksdb_errors(data):
        shutil.rmtree(old, ignore_errors=True)
        (data / keys.DATABASE).rename(old)
        shutil.rmtree(old)
        shutil.rmtree(data / keys.SHARDS, ignore_errors=True)
