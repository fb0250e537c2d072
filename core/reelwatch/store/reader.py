"""Reading a catalog. A store follows the one writer as a RocksDB secondary, from any process."""

import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from rocksdict import AccessType, Rdict

from reelwatch.model.errors import CatalogError
from reelwatch.store import keys
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.records import Records

_ATTEMPTS = 12
_PATIENCE = 60.0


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
        try:
            super().__init__(path, database)
        except CatalogError:
            database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def refresh(self) -> bool:
        """Take in what the writer has done since, and say whether it changed any reference."""
        before = self.revision
        if not self._followed_log():
            self._database, self._generation = _follow(self.path)
            self._logged = 0
        self._check_format()  # a later reelwatch may have written meanwhile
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

    def changed_since(self, revision: int) -> set[str] | None:
        """The ids touched after this revision, or None if the log no longer reaches back so far."""
        if not 0 <= self.revision - revision <= keys.LOG_LENGTH:
            return None
        with rocksdb_errors(self.path):
            return {id.decode() for _, id in keys.scan(self._database, keys.LOG, keys.numbered(keys.LOG, revision))}


def _generation(path: Path) -> tuple[str, int]:
    """Names the database's set of files. RocksDB appends to its MANIFEST before it deletes any of them."""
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
