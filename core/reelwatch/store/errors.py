"""Failures of RocksDB and of the file system, as errors that name the catalog and the cause."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reelwatch.model.errors import CatalogError

_FULL = os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)


def disk_full(path: Path, detail: object) -> CatalogError:
    return CatalogError(
        f"the disk is full, so the catalog at {path} cannot be used; make room and try again ({detail})"
    )


def _nearly_full(path: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(path).free < 1 << 20
    return False


@contextmanager
def rocksdb_errors(path: Path) -> Iterator[None]:
    """Give RocksDB's failures, which rocksdict raises as bare Exceptions, a type and the catalog's name."""
    try:
        yield
    except Exception as error:
        if type(error) is not Exception and not isinstance(error, OSError):
            raise
        # Once RocksDB has failed to write a file, it speaks only of a "previous error".
        if any(words in str(error) for words in _FULL) or ("previous error" in str(error) and _nearly_full(path)):
            raise disk_full(path, error) from error
        raise CatalogError(f"the catalog at {path} cannot be used: {error}") from error
