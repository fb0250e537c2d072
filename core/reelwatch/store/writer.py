"""Changing a catalog. There is one writer at a time, and each change is one atomic write."""

import logging
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from rocksdict import WriteBatch

from reelwatch.fingerprint.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.entry import Placed
from reelwatch.model import formats
from reelwatch.model.errors import MissingBlockError
from reelwatch.model.reference import Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch.store import keys, values
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.primary import closing_primary, keep_up, open_primary, writer_lock
from reelwatch.store.records import Head, Records, beside, shared_numbers

log = logging.getLogger(__name__)

_ABANDONED_AFTER = 7 * 86_400
"""Seconds after which blocks whose reference never came are deleted."""


@contextmanager
def open_writer(path: Path, patience: float = -1) -> Iterator["Writer"]:
    """Wait for any other writer to finish, for ever unless `patience` gives seconds. On exit, changes are on disk."""
    with ExitStack() as held:
        with rocksdb_errors(path):
            held.enter_context(writer_lock(path, patience))
            database = open_primary(path)
        with closing_primary(path, database):
            yield Writer(path, database)


class Writer(Records):
    """`position` is stored in the same write as a change, so that a follower of a log knows where to go on."""

    @cached_property
    def codebooks(self) -> Codebooks:
        return Codebooks.from_bytes(self.read(keys.CODEBOOKS_KEY) or b"")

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
            if number in self._committed(id, version):
                return
            if staged := self.read(key):  # left by an attempt that was cut off, perhaps in another format
                self._unstage(batch, key, staged)
            block, serial = Block.from_bytes(data), self._number(keys.SERIAL_KEY)
            block.check(self.codebooks.frames.size**2, self.codebooks.features.size**2)
            batch.put(keys.block_key(serial), block.index_only().to_bytes())
            for chunk, strip in enumerate(block.chunks()):
                batch.put(keys.block_key(serial, chunk), strip)
            if block.closeup:
                batch.put(keys.closeup_key(serial), block.closeup.without_jpegs())
                for place, jpeg in enumerate(block.closeup.jpegs()):
                    batch.put(keys.closeup_key(serial, place), jpeg)
            batch.put(keys.FORMAT_KEY, b"%d" % formats.CATALOG_FOLDER.writes)  # format 1 has no such blocks
            first, frames = block.span.tolist()
            weight = len(block.point_cells) + 2 * len(block.frame_cells) + 8 * len(block.feature_times)
            placed = Placed(serial, first, frames, weight)
            batch.put(key, values.STAGED.encode(values.Staged(placed, time.time())))
            batch.put(keys.SERIAL_KEY, b"%d" % (serial + 1))

    def commit(self, reference: Reference, *, position: bytes | None = None) -> None:
        """Make a reference appear, whole, in place of any other version."""
        old = self.head(reference.id)
        kept = shared_numbers(old.reference if old else None, reference)
        with self._batch(position) as batch:
            if old and old.reference == reference:
                return
            numbers = chain(*beside(reference.numbers, kept))
            blocks = {number: self._take_staged(batch, reference, number) for number in numbers}
            if old:
                for dropped in beside(old.reference.numbers, kept):
                    self._retire(batch, self._take_placed(batch, old, dropped))
                if old.inline or not reference.learned:  # otherwise the blocks that are kept stay as they lie
                    blocks.update(zip(kept, self._take_placed(batch, old, kept), strict=True))
            if reference.learned:
                prefix = keys.placed_prefix(reference.id)
                for number, placed in blocks.items():
                    batch.put(keys.numbered(prefix, number), values.PLACED.encode(placed))
                batch.put(keys.FORMAT_KEY, b"%d" % formats.CATALOG_FOLDER.writes)  # format 1 has no such keys
            inline = () if reference.learned else tuple(blocks[number] for number in reference.numbers)
            batch.put(keys.entry_key(reference.id), Head(reference, inline).to_bytes())
            self._log(batch, reference.id)

    def unbroken(self, reference: Reference) -> int:
        """How many of a reference's last blocks are here, with none missing between them."""
        committed, start = self._committed(reference.id, reference.version), reference.numbers.stop
        while start > reference.first_block:
            if start - 1 in committed:
                start = max(committed.start, reference.first_block)
            elif self.read(keys.staged_key(reference.id, reference.version, start - 1)):
                start -= 1
            else:
                break
        return reference.numbers.stop - start

    def remove(self, id: str, *, position: bytes | None = None) -> bool:
        old = self.head(id)
        with self._batch(position) as batch:
            for key, staged in keys.scan(self._database, keys.staged_key(id)):
                self._unstage(batch, key, staged)
            if old:
                batch.delete(keys.entry_key(id))
                self._retire(batch, self._take_placed(batch, old, old.reference.numbers))
                self._log(batch, id)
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

    def set_shards(self, names: list[str], indexed: Set[int], filed: values.Filed) -> None:
        """Switch readers to these shard files, which hold the blocks `indexed`, and clear away what is obsolete."""
        with self._batch(None) as batch:
            batch.put(keys.SHARDS_KEY, values.SHARD_NAMES.encode(names))
            batch.put(keys.FILED_KEY, values.FILED.encode(filed))
            for serial in self.removed_blocks() - indexed:
                batch.delete(keys.numbered(keys.REMOVED, serial))
            for key, staged in keys.scan(self._database, keys.STAGED):
                if values.STAGED.decode(staged).time < time.time() - _ABANDONED_AFTER:
                    self._unstage(batch, key, staged)

    def _committed(self, id: str, version: str) -> range:
        reference = self.get(id)
        return reference.numbers if reference and reference.version == version else range(0)

    def _take_staged(self, batch: WriteBatch, reference: Reference, number: int) -> Placed:
        if not (staged := self.read(key := keys.staged_key(reference.id, reference.version, number))):
            raise MissingBlockError(f"block {number} of reference {reference.id!r} is missing")
        batch.delete(key)
        return values.STAGED.decode(staged).placed

    def _take_placed(self, batch: WriteBatch, head: Head, numbers: range) -> tuple[Placed, ...]:
        for number in () if head.inline else numbers:
            batch.delete(keys.numbered(keys.placed_prefix(head.reference.id), number))
        return self.placed(head, numbers)

    def _retire(self, batch: WriteBatch, dead: Iterable[Placed]) -> None:
        for placed in dead:
            # A shard keeps a dead block's postings until it is rebuilt. This note lets readers discount them.
            block = Block.from_bytes(self.read(keys.block_key(placed.serial)) or b"")
            batch.put(keys.numbered(keys.REMOVED, placed.serial), block.point_cells.tobytes())
            self._erase(batch, placed.serial)

    def _log(self, batch: WriteBatch, id: str) -> None:
        revision = self.revision
        batch.put(keys.numbered(keys.LOG, revision), id.encode())
        batch.put(keys.REVISION_KEY, b"%d" % (revision + 1))
        if revision >= keys.LOG_LENGTH:
            batch.delete(keys.numbered(keys.LOG, revision - keys.LOG_LENGTH))

    def _unstage(self, batch: WriteBatch, key: bytes, staged: bytes) -> None:
        batch.delete(key)
        self._erase(batch, values.STAGED.decode(staged).placed.serial)

    def _erase(self, batch: WriteBatch, serial: int) -> None:
        for key, _ in keys.scan(self._database, keys.numbered(keys.BLOCK, serial)):
            batch.delete(key)

    @contextmanager
    def _batch(self, position: bytes | None) -> Iterator[WriteBatch]:
        batch = WriteBatch(raw_mode=True)
        with rocksdb_errors(self.path):
            keep_up(self.path, self._database)
            yield batch
            if position is not None:
                batch.put(keys.POSITION_KEY, position)
            self._database.write(batch)
