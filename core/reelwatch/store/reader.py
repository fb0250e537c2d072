"""Reading a catalog. A store follows the one writer as a RocksDB secondary, from any process."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from rocksdict import AccessType, Rdict

from reelwatch.index.entry import Entry
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.store import keys

_ATTEMPTS = 12
_PATIENCE = 60.0


class BehindError(CatalogError):
    """A merge has deleted a shard file that the store's view still names. Refreshing puts it right."""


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
        try:
            formats.CATALOG_FOLDER.check(self._number(keys.FORMAT_KEY), f"the catalog at {path}")
        except CatalogError:
            self.close()
            raise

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
    def revision(self) -> int:
        """How many times a reference has been added, replaced or removed."""
        return self._number(keys.REVISION_KEY)

    def shard_names(self) -> list[str]:
        return list(json.loads(self.read(keys.SHARDS_KEY) or b"[]"))

    def removed_blocks(self) -> set[int]:
        """The serials of the removed blocks that a shard may still hold."""
        with rocksdb_errors(self.path):
            return {int.from_bytes(key[1:]) for key, _ in keys.scan(self._database, keys.REMOVED)}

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
        """Every reference that was added, in order of id. Learned streams are not among them."""
        return [reference for reference in self._references(keys.ENTRY) if not reference.learned]

    def learned_streams(self) -> list[Reference]:
        return [reference for reference in self._references(keys.entry_key(LEARNED_PREFIX)) if reference.learned]

    def expired_streams(self, now: float) -> list[Reference]:
        return [reference for reference in self.learned_streams() if reference.policy.expired(now)]

    def _references(self, prefix: bytes) -> list[Reference]:
        with rocksdb_errors(self.path):
            return [Entry.reference_in(data) for _, data in keys.scan(self._database, prefix)]

    @property
    def empty(self) -> bool:
        with rocksdb_errors(self.path):
            return not any(keys.scan(self._database, keys.ENTRY))


class Store(Records):
    """A view of the catalog as it was after some write, which stays as it is until `refresh`.

    A secondary can only be trusted to follow the write-ahead log. Once the writer has flushed, what the secondary
    replayed earlier hides newer values, and a flush in the midst of catching up makes it skip writes. So it is
    opened afresh whenever the database's files have changed.
    """

    def __init__(self, path: Path) -> None:
        path = Path(path)
        if not (path / keys.DATABASE).is_dir():
            raise CatalogError(f"there is no catalog at {path}")
        database, self._generation = _follow(path)
        self._logged = 0
        super().__init__(path, database)

    def refresh(self) -> bool:
        """Take in what the writer has done since, and say whether it changed any reference."""
        before = self.revision
        if not self._followed_log():
            self._database, self._generation = _follow(self.path)
            self._logged = 0
        return self.revision != before

    def _followed_log(self) -> bool:
        with suppress(CatalogError), rocksdb_errors(self.path):
            if _generation(self.path) == self._generation:
                logged = sum(log.stat().st_size for log in (self.path / keys.DATABASE).glob("*.log"))
                if logged != self._logged:  # even an idle catch-up lengthens the secondary's info log
                    self._database.try_catch_up_with_primary()
                    self._logged = logged
                return _generation(self.path) == self._generation
        return False

    def require(self, key: bytes) -> bytes:
        value = self.read(key)
        if value is None:
            raise CatalogError(f"the catalog at {self.path} is damaged: record {key.hex()} is missing")
        return value

    def latest_entries(self) -> Iterator[Entry]:
        """Every entry at least once, those that changed last first."""
        for number in reversed(range(max(self.revision - keys.LOG_LENGTH, 0), self.revision)):
            if entry := self.entry(self.require(keys.numbered(keys.LOG, number)).decode()):
                yield entry
        yield from self.entries()

    def changed_since(self, revision: int) -> set[str] | None:
        """The ids touched after this revision, or None if the log no longer reaches back so far."""
        if not 0 <= self.revision - revision <= keys.LOG_LENGTH:
            return None
        with rocksdb_errors(self.path):
            return {id.decode() for _, id in keys.scan(self._database, keys.LOG, keys.numbered(keys.LOG, revision))}


def _generation(path: Path) -> tuple[str, int]:
    """Names the database's set of files. RocksDB appends to its manifest before it deletes any of them."""
    folder = path / keys.DATABASE
    manifest = (folder / "CURRENT").read_text(errors="replace").strip()
    return manifest, (folder / manifest).stat().st_size


def _follow(path: Path) -> tuple[Rdict, tuple[str, int]]:
    """Open a secondary at a moment when the writer leaves the files alone."""
    deadline, failures = time.monotonic() + _PATIENCE, 0
    while time.monotonic() < deadline:
        try:
            # A secondary keeps nothing in its own folder but an info log, and never deletes old ones.
            with rocksdb_errors(path), TemporaryDirectory(prefix="reelwatch-") as own:
                generation = _generation(path)
                database = Rdict(str(path / keys.DATABASE), keys.options(), {}, AccessType.secondary(own))
                if _generation(path) == generation:
                    return database, generation
            failures = 0
        except CatalogError:  # a writer that opens or compacts deletes files which were about to be read
            failures += 1
            if failures == _ATTEMPTS:
                raise
            time.sleep(0.005 * failures)
    raise CatalogError(f"the catalog at {path} changes too quickly to be read")
