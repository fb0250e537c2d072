"""What can be read from a catalog's database, by its writer or a follower."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from rocksdict import Rdict

from reelwatch.index.entry import Entry, Placed
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.store import keys, values
from reelwatch.store.errors import rocksdb_errors


class Head(NamedTuple):
    """What an entry's own key holds. Its size does not grow with a learned stream's."""

    reference: Reference
    inline: tuple[Placed, ...]
    """Its blocks, or none if they have keys of their own."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = values.ENTRY.decode(data)
        return cls(Reference.from_json(stored.reference), stored.blocks)

    def to_bytes(self) -> bytes:
        return values.ENTRY.encode(values.StoredEntry(self.inline, self.reference.to_json()))


def shared_numbers(old: Reference | None, new: Reference) -> range:
    """The numbers of the blocks that both have. If there are none, the empty range at the start of the new one."""
    if old and old.version == new.version:
        shared = range(max(old.first_block, new.first_block), min(old.numbers.stop, new.numbers.stop))
        if shared:
            return shared
    return new.numbers[:0]


def beside(numbers: range, part: range) -> tuple[range, range]:
    """The numbers before a part of them, and those after it."""
    return (range(numbers.start, part.start), range(part.stop, numbers.stop)) if part else (numbers[:0], numbers)


class Records:
    def __init__(self, path: Path, database: Rdict) -> None:
        self.path = path
        self._database = database
        self._check_format()

    def _check_format(self) -> None:
        formats.CATALOG_FOLDER.check(self._number(keys.FORMAT_KEY), f"the catalog at {self.path}")

    def read(self, key: bytes) -> bytes | None:
        with rocksdb_errors(self.path):
            value: bytes | None = self._database.get(key)
        return value

    def require(self, key: bytes) -> bytes:
        value = self.read(key)
        if value is None:
            raise CatalogError(f"the catalog at {self.path} is damaged: record {key.hex()} is missing")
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
        return values.SHARD_NAMES.decode(self.read(keys.SHARDS_KEY) or b"[]")

    def filed(self) -> values.Filed:
        return values.FILED.decode(self.read(keys.FILED_KEY) or b"{}")

    def removed_blocks(self) -> set[int]:
        """The serials of the removed blocks that a shard may still hold."""
        with rocksdb_errors(self.path):
            return {int.from_bytes(key[1:]) for key, _ in keys.scan(self._database, keys.REMOVED)}

    def head(self, id: str) -> Head | None:
        data = self.read(keys.entry_key(id))
        return Head.from_bytes(data) if data else None

    def placed(self, head: Head, numbers: range) -> tuple[Placed, ...]:
        """Some of a reference's blocks, at a cost that goes by how many are asked for."""
        if head.inline or not numbers:
            return head.inline[numbers.start - head.reference.first_block :][: len(numbers)]
        prefix = keys.placed_prefix(head.reference.id)
        wanted: list[Any] = [keys.numbered(prefix, number) for number in numbers]
        with rocksdb_errors(self.path):
            found: list[bytes | None] = self._database.get(wanted) or []
        return tuple(values.PLACED.decode(data or self.require(key)) for key, data in zip(wanted, found, strict=True))

    def entry(self, id: str) -> Entry | None:
        head = self.head(id)
        return self._whole(head) if head else None

    def entries(self) -> list[Entry]:
        return list(map(self._whole, self._heads(keys.ENTRY)))

    def _whole(self, head: Head) -> Entry:
        return Entry(head.reference, head.inline or self.placed(head, head.reference.numbers))

    def get(self, id: str) -> Reference | None:
        head = self.head(id)
        return head.reference if head else None

    def references(self) -> list[Reference]:
        """Every reference that was added, in order of id. Learned streams are not among them."""
        return [head.reference for head in self._heads(keys.ENTRY) if not head.reference.learned]

    def learned_streams(self) -> list[Reference]:
        return [head.reference for head in self._heads(keys.entry_key(LEARNED_PREFIX)) if head.reference.learned]

    def expired_streams(self, now: float) -> list[Reference]:
        return [reference for reference in self.learned_streams() if reference.policy.expired(now)]

    def _heads(self, prefix: bytes) -> Iterator[Head]:
        with rocksdb_errors(self.path):
            return map(Head.from_bytes, [data for _, data in keys.scan(self._database, prefix)])

    @property
    def empty(self) -> bool:
        with rocksdb_errors(self.path):
            return not any(keys.scan(self._database, keys.ENTRY))
