"""Changing a catalog. There is one writer at a time, and each change is one atomic write."""

import json
import logging
import os
import shutil
import time
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from rocksdict import Rdict, WriteBatch

from reelwatch.fingerprint.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.entry import Entry, Placed
from reelwatch.model import formats
from reelwatch.model.errors import MissingBlockError
from reelwatch.model.reference import Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch.store import keys
from reelwatch.store.reader import Records, rocksdb_errors

log = logging.getLogger(__name__)

_ABANDONED_AFTER = 7 * 86_400
"""Seconds after which blocks whose reference never came are deleted."""


def _lock(path: Path) -> FileLock:
    return FileLock(path / "writer.lock")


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
        with _lock(path):
            if (path / keys.DATABASE).is_dir():
                return
            draft = path / f"{keys.DATABASE}.new"
            shutil.rmtree(draft, ignore_errors=True)
            database = Rdict(str(draft), keys.options())
            database[keys.FORMAT_KEY] = b"%d" % formats.CATALOG_FOLDER.writes
            database[keys.CODEBOOKS_KEY] = (codebooks or Codebooks.default()).to_bytes()
            database.close()
            draft.rename(path / keys.DATABASE)
            sync_folder(path)


@contextmanager
def open_writer(path: Path) -> Iterator["Writer"]:
    """Wait for any other writer to finish. On exit, all changes are on disk."""
    settings = keys.options()
    settings.create_if_missing(False)
    with ExitStack() as held:
        with rocksdb_errors(path):
            held.enter_context(_lock(path))
            database = Rdict(str(path / keys.DATABASE), settings, {})
        with Writer(path, database) as writer:
            yield writer


class Writer(Records):
    """`position` is stored in the same write as a change, so that a follower of a log knows where to go on."""

    @cached_property
    def codebooks(self) -> Codebooks:
        return Codebooks.from_bytes(self.read(keys.CODEBOOKS_KEY) or b"")

    def close(self) -> None:
        with rocksdb_errors(self.path):
            super().close()

    def apply(self, update: Update | None, position: bytes | None = None) -> None:
        """Make one change. None only moves the position."""
        match update:
            case BlockUpdate(data=bytes() as data):
                self.put_block(update.id, update.version, update.number, data, position=position)
            case BlockUpdate():
                self.drop_block(update.id, update.version, update.number, position=position)
            case ReferenceUpdate(reference=None):
                self.remove(update.id, position=position)
            case ReferenceUpdate(reference=reference) if reference and reference.learned:
                # A lost block costs what was learned before it. Every later update names it too.
                if blocks := self.unbroken(reference):
                    self.commit(
                        replace(reference, first_block=reference.numbers[-blocks], blocks=blocks), position=position
                    )
                else:
                    self.apply(None, position)
            case ReferenceUpdate(reference=reference) if reference:
                try:
                    self.commit(reference, position=position)
                except MissingBlockError as error:
                    # Compaction can take a replaced version's blocks before its reference. The newer one follows.
                    log.warning("passed over reference %s: %s", update.id, error)
                    self.apply(None, position)
            case None if position:
                self.advance(position)

    def put_block(self, id: str, version: str, number: int, data: bytes, *, position: bytes | None = None) -> None:
        """Stage a block. Nothing can find it until `commit`."""
        key = keys.staged_key(id, version, number)
        with self._batch(position) as batch:
            if self.read(key) or self._committed(self.entry(id), version, number):
                return
            block, serial = Block.from_bytes(data), self._number(keys.SERIAL_KEY)
            block.check(self.codebooks.frames.size**2, self.codebooks.features.size**2)
            batch.put(keys.block_key(serial), block.without_strip().to_bytes())
            for chunk, strip in enumerate(block.chunks()):
                batch.put(keys.block_key(serial, chunk), strip)
            first, frames = block.span.tolist()
            weight = len(block.point_cells) + 2 * len(block.frame_cells) + 8 * len(block.feature_times)
            placed = Placed(serial, first, frames, weight)
            batch.put(key, json.dumps([placed, time.time()]).encode())
            batch.put(keys.SERIAL_KEY, b"%d" % (serial + 1))

    def commit(self, reference: Reference, *, position: bytes | None = None) -> None:
        """Make a reference appear, whole, in place of any other version."""
        old, blocks = self.entry(reference.id), []
        with self._batch(position) as batch:
            for number in reference.numbers:
                if placed := self._committed(old, reference.version, number):
                    blocks.append(placed)
                elif staged := self.read(key := keys.staged_key(reference.id, reference.version, number)):
                    blocks.append(Placed(*json.loads(staged)[0]))
                    batch.delete(key)
                else:
                    raise MissingBlockError(f"block {number} of reference {reference.id!r} is missing")
            entry = Entry(reference, tuple(blocks))
            if entry != old:
                batch.put(keys.entry_key(reference.id), entry.to_bytes())
                self._log(batch, reference.id, set(old.blocks if old else ()) - set(blocks))

    def unbroken(self, reference: Reference) -> int:
        """How many of a reference's last blocks are here, with none missing between them."""
        old = self.entry(reference.id)
        for count, number in enumerate(reversed(reference.numbers)):
            key = keys.staged_key(reference.id, reference.version, number)
            if not (self._committed(old, reference.version, number) or self.read(key)):
                return count
        return reference.blocks

    def remove(self, id: str, *, position: bytes | None = None) -> bool:
        old = self.entry(id)
        with self._batch(position) as batch:
            for key, staged in keys.scan(self._database, keys.staged_key(id)):
                self._unstage(batch, key, staged)
            if old:
                batch.delete(keys.entry_key(id))
                self._log(batch, id, set(old.blocks))
        return old is not None

    def drop_block(self, id: str, version: str, number: int, *, position: bytes | None = None) -> None:
        """Forget a block that is only staged."""
        key = keys.staged_key(id, version, number)
        with self._batch(position) as batch:
            if staged := self.read(key):
                self._unstage(batch, key, staged)

    def advance(self, position: bytes) -> None:
        with self._batch(position):
            pass

    def set_shards(self, names: list[str], indexed: Set[int]) -> None:
        """Switch readers to these shard files, which hold the blocks `indexed`, and clear away what is obsolete."""
        with self._batch(None) as batch:
            batch.put(keys.SHARDS_KEY, json.dumps(names).encode())
            for serial in self.removed_blocks() - indexed:
                batch.delete(keys.numbered(keys.REMOVED, serial))
            for key, staged in keys.scan(self._database, keys.STAGED):
                if json.loads(staged)[1] < time.time() - _ABANDONED_AFTER:
                    self._unstage(batch, key, staged)

    @staticmethod
    def _committed(entry: Entry | None, version: str, number: int) -> Placed | None:
        held = entry and entry.reference.version == version and number in entry.reference.numbers
        return entry.blocks[number - entry.reference.first_block] if entry and held else None

    def _log(self, batch: WriteBatch, id: str, dead: set[Placed]) -> None:
        for placed in dead:
            # A shard keeps a dead block's postings until it is rebuilt. This note lets readers discount them.
            block = Block.from_bytes(self.read(keys.block_key(placed.serial)) or b"")
            batch.put(keys.numbered(keys.REMOVED, placed.serial), block.point_cells.tobytes())
            self._erase(batch, placed.serial)
        revision = self.revision
        batch.put(keys.numbered(keys.LOG, revision), id.encode())
        batch.put(keys.REVISION_KEY, b"%d" % (revision + 1))
        if revision >= keys.LOG_LENGTH:
            batch.delete(keys.numbered(keys.LOG, revision - keys.LOG_LENGTH))

    def _unstage(self, batch: WriteBatch, key: bytes, staged: bytes) -> None:
        batch.delete(key)
        self._erase(batch, Placed(*json.loads(staged)[0]).serial)

    def _erase(self, batch: WriteBatch, serial: int) -> None:
        for key, _ in keys.scan(self._database, keys.numbered(keys.BLOCK, serial)):
            batch.delete(key)

    @contextmanager
    def _batch(self, position: bytes | None) -> Iterator[WriteBatch]:
        batch = WriteBatch(raw_mode=True)
        with rocksdb_errors(self.path):
            yield batch
            if position is not None:
                batch.put(keys.POSITION_KEY, position)
            self._database.write(batch)
