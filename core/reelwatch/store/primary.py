"""Making a catalog's database and opening it for writing, so that nothing waits for ever on a full disk.

Left to itself, RocksDB holds up writes and `close` until a flush or a compaction has caught up, which on a full disk
is never. So its stalls are out of reach, and `keep_up` does the waiting, and raises if the work fails.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from rocksdict import Rdict

from reelwatch.index.codebook import Codebooks
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.store import keys
from reelwatch.store.errors import disk_full, rocksdb_errors

_FLUSH_BYTES = 32 << 20
_MAX_NEW_FILES = 16
"""Each writer leaves a file in level 0, and each reader opens them all. At this many, writes wait for compaction.

It starts no sooner, as closing cancels it and most writers are open for a few milliseconds."""
_NEVER = 1 << 30


def writer_lock(path: Path, patience: float = -1) -> FileLock:
    """Taking it raises Timeout after `patience` seconds, unless that is negative."""
    return FileLock(path / "writer.lock", timeout=patience)


def sync_folder(path: Path) -> None:
    """Make the names of a folder's files survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create(path: Path, codebooks: Codebooks | None) -> None:
    """Make an empty catalog unless there is one. It appears whole or not at all."""
    if (path / keys.DATABASE).is_dir():
        return
    with rocksdb_errors(path):
        (path / keys.SHARDS).mkdir(parents=True, exist_ok=True)
        with writer_lock(path):
            if (path / keys.DATABASE).is_dir():
                return
            draft = path / f"{keys.DATABASE}.new"
            shutil.rmtree(draft, ignore_errors=True)
            database = Rdict(str(draft), keys.options())
            with closing_primary(path, database):
                database[keys.FORMAT_KEY] = b"%d" % formats.CATALOG_FOLDER.writes
                database[keys.CODEBOOKS_KEY] = (codebooks or Codebooks.default()).to_bytes()
            draft.rename(path / keys.DATABASE)
            sync_folder(path)


def open_primary(path: Path) -> Rdict:
    """Hold the writer's lock while it is open."""
    settings = keys.options()
    settings.create_if_missing(False)
    settings.set_write_buffer_size(2 * _FLUSH_BYTES)
    settings.set_max_write_buffer_number(8)
    settings.set_level_zero_file_num_compaction_trigger(_MAX_NEW_FILES)
    settings.set_level_zero_slowdown_writes_trigger(_NEVER)
    settings.set_level_zero_stop_writes_trigger(_NEVER)
    settings.set_soft_pending_compaction_bytes_limit(0)
    settings.set_hard_pending_compaction_bytes_limit(0)
    return Rdict(str(path / keys.DATABASE), settings, {})


@contextmanager
def closing_primary(path: Path, database: Rdict) -> Iterator[None]:
    """Closing fails too after a write has failed, but only the first error gives the cause."""
    try:
        yield
    except BaseException:
        with suppress(CatalogError), rocksdb_errors(path):
            database.close()
        raise
    with rocksdb_errors(path):
        database.close()


def keep_up(path: Path, database: Rdict) -> None:
    """Before a write: flush if memory holds enough, and wait for compaction if it is far behind."""

    def count(name: str) -> int:
        return int(database.property_value(f"rocksdb.{name}") or 0)

    if count("cur-size-all-mem-tables") >= _FLUSH_BYTES:
        database.flush()
    while count("num-files-at-level0") >= _MAX_NEW_FILES:
        if count("background-errors"):
            # RocksDB gives the cause only in its log. A compaction needs no more room than the files that it replaces.
            if (free := shutil.disk_usage(path).free) < 2 * count("total-sst-files-size"):
                raise disk_full(path, f"{free // 1000:,} kB are free, too little to compact it")
            raise CatalogError(f"the catalog at {path} cannot be compacted; {path / keys.DATABASE / 'LOG'} says why")
        if not count("compaction-pending") and not count("num-running-compactions"):
            return
        time.sleep(0.002)
