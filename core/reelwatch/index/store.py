"""Reading a catalog. A store follows the one writer as a RocksDB secondary, from any process."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rocksdict import AccessType, Rdict

from reelwatch.errors import CatalogError
from reelwatch.index import keys
from reelwatch.index.keys import Entry
from reelwatch.reference import Reference

_ATTEMPTS = 8


class BehindError(CatalogError):
    """The writer moved files while this reader was catching up. Catching up again puts it right."""


@contextmanager
def rocksdb_errors(path: Path) -> Iterator[None]:
    """Give RocksDB's failures, which rocksdict raises as bare Exceptions, a type and the catalog's name."""
    try:
        yield
    except Exception as error:
        if type(error) is not Exception and not isinstance(error, OSError):
            raise
        raise CatalogError(f"the catalog at {path} cannot be used: {error}") from error


class Records:
    """What can be read from a catalog's database, by its writer or a follower."""

    def __init__(self, path: Path, database: Rdict) -> None:
        self.path = path
        self._database = database
        found = self._number(keys.FORMAT_KEY)
        if found != keys.FORMAT:
            self.close()
            raise CatalogError(
                f"the catalog at {path} has format {found} and this reelwatch reads format {keys.FORMAT}: "
                "use the reelwatch that wrote it, or add the references to a new catalog"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def read(self, key: bytes) -> bytes | None:
        with rocksdb_errors(self.path):
            value: bytes | None = self._database.get(key)
        return value

    def _number(self, key: bytes) -> int:
        return int(self.read(key) or 0)

    @property
    def position(self) -> bytes | None:
        """What the writer last stored with a change: how far it has read its source."""
        return self.read(keys.POSITION_KEY)

    @property
    def changes(self) -> int:
        """How many times a reference has been added, replaced or removed."""
        return self._number(keys.CHANGES_KEY)

    def shard_names(self) -> list[str]:
        return list(json.loads(self.read(keys.SHARDS_KEY) or b"[]"))

    def entry(self, id: str) -> Entry | None:
        data = self.read(keys.entry_key(id))
        return Entry.from_bytes(data) if data else None

    def entries(self) -> list[Entry]:
        with rocksdb_errors(self.path):
            return [Entry.from_bytes(data) for _, data in keys.scan(self._database, keys.ENTRY)]

    def get(self, id: str) -> Reference | None:
        entry = self.entry(id)
        return entry.reference if entry else None

    def references(self) -> list[Reference]:
        """Every reference, in order of id."""
        return [entry.reference for entry in self.entries()]


class Store(Records):
    def __init__(self, path: Path) -> None:
        path = Path(path)
        if not (path / keys.DATABASE).is_dir():
            raise CatalogError(f"there is no catalog at {path}")
        super().__init__(path, _follow(path))

    def refresh(self) -> bool:
        """Take in what the writer has done since, and say whether it changed any reference."""
        before = self.changes
        try:
            with rocksdb_errors(self.path):
                self._database.try_catch_up_with_primary()
        except CatalogError:
            self.reopen()
        return self.changes != before

    def reopen(self) -> None:
        self._database = _follow(self.path)

    def require(self, key: bytes) -> bytes:
        value = self.read(key)
        if value is None:
            raise BehindError(f"the catalog at {self.path} is damaged: record {key.hex()} is missing")
        return value

    def changed_since(self, changes: int) -> set[str] | None:
        """The ids touched after the first `changes` changes, or None if the log no longer reaches back so far."""
        first = max(changes, self.changes - keys.LOG_LENGTH)
        with rocksdb_errors(self.path):
            ids = [id.decode() for _, id in keys.scan(self._database, keys.LOG, keys.numbered(keys.LOG, first))]
        if len(ids) != self.changes - first:
            raise BehindError(f"the catalog at {self.path} is damaged: its change log has a hole")
        return set(ids) if first == changes else None


def _follow(path: Path, attempt: int = 1) -> Rdict:
    try:
        with rocksdb_errors(path):
            access = AccessType.secondary(str(path / keys.FOLLOWERS))
            return Rdict(str(path / keys.DATABASE), keys.options(), {}, access)
    except CatalogError:  # a writer that opens or compacts deletes files which were about to be read
        if attempt == _ATTEMPTS:
            raise
        time.sleep(0.01 * attempt)
        return _follow(path, attempt + 1)
