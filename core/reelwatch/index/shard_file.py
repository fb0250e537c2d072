"""Shard files, and knowing that one still holds what was written.

A file's name ends in its CRC-32. Reading gigabytes at every start would be slow, so a file that has passed is noted
in a folder of its own, and is not read again that day while the file system says that nothing has touched it.
"""

import errno
import os
import re
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

from reelwatch.fingerprint.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.shard import Shard
from reelwatch.model.errors import CatalogError

TRUSTED_SECONDS = 86_400
"""How long a note holds. A failing disk changes bytes without changing a file's times."""

_LOST = errno.ENOENT, errno.ENOTDIR, errno.EIO, errno.EBADMSG
"""These say that a file is lost. Other errors, such as too many open files, say nothing about it."""


class UnusableShardError(CatalogError):
    """A shard file has to be built again. The message says why."""


class Stamp(NamedTuple):
    """What changes when anything writes to a file."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True, slots=True, eq=False)
class ShardFile:
    """A mapped shard that was sound when it had this stamp."""

    path: Path
    shard: Shard
    stamp: Stamp

    @classmethod
    def open(cls, path: Path, notes: Path) -> Self:
        """Raises UnusableShardError unless the file is sound."""
        named = re.fullmatch(r"\w+-([0-9a-f]{8})\.shard", path.name)
        try:
            stamp = Stamp.of(path)
            if not named:
                raise CatalogError("it has no checksum")
            if not _noted(notes / path.name, stamp):
                if _checksum(path) != named[1]:
                    raise CatalogError("its checksum is wrong")
                _note(notes / path.name, stamp)
            return cls(path, Shard.open(path), stamp)
        except (CatalogError, ValueError) as error:  # an empty file cannot be mapped
            raise UnusableShardError(str(error)) from error
        except OSError as error:
            if error.errno not in _LOST:
                raise
            raise UnusableShardError("it is missing" if error.errno == errno.ENOENT else error.strerror) from error

    def overwritten(self) -> bool:
        """Whether the mapped bytes may have changed. Reading those of a file that was cut short kills the process."""
        try:
            stamp = Stamp.of(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return False  # a mapping outlives its file's name
        return stamp.inode == self.stamp.inode and stamp != self.stamp


def write_shard(
    folder: Path, notes: Path, serials: Sequence[int], read: Callable[[int], Block], codebooks: Codebooks
) -> str:
    """Write a shard of these blocks, and return its name."""
    draft = folder / f"{uuid4().hex}.new"
    try:
        Shard.build(serials, read, codebooks, draft)
        os.utime(draft, (time.time() - 5,) * 2)  # file times are coarse, and even a write straight after must show
        path = draft.rename(folder / f"{draft.stem}-{_checksum(draft)}.shard")
    finally:
        draft.unlink(missing_ok=True)
    _note(notes / path.name, Stamp.of(path))
    return path.name


def _checksum(path: Path) -> str:
    crc, buffer = 0, memoryview(bytearray(1 << 20))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            crc = zlib.crc32(buffer[:size], crc)
    return f"{crc:08x}"


def _noted(note: Path, stamp: Stamp) -> bool:
    with suppress(OSError):
        return note.read_bytes() == b"%d %d %d %d" % stamp and abs(time.time() - note.stat().st_mtime) < TRUSTED_SECONDS
    return False


def _note(note: Path, stamp: Stamp) -> None:
    with suppress(OSError):  # on a full or read-only disk, the file is simply read again next time
        note.parent.mkdir(exist_ok=True)
        note.write_bytes(b"%d %d %d %d" % stamp)
