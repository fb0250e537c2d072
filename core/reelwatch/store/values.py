"""The values in a catalog's database that are JSON. Readers pass over fields that they do not know."""

import json
from typing import Any, Generic, TypeVar

import msgspec

from reelwatch.index.entry import Placed
from reelwatch.model.errors import CatalogError

T = TypeVar("T")


class StoredEntry(msgspec.Struct, array_like=True):
    blocks: tuple[Placed, ...]
    """Empty if each block has a key of its own. A learned stream's do, so that it grows without being rewritten."""
    reference: dict[str, Any]


class Staged(msgspec.Struct, array_like=True):
    """A block that awaits its reference."""

    placed: Placed
    time: float


class Filed(msgspec.Struct):
    """As of this revision, only the references `waiting` had blocks that are in no shard file."""

    revision: int = 0
    waiting: tuple[str, ...] = ()


class Codec(Generic[T]):
    """Text from a command line may hold lone surrogates. msgspec refuses them, and the json module escapes them."""

    def __init__(self, kind: type[T], name: str) -> None:
        self._kind, self._name, self._decoder = kind, name, msgspec.json.Decoder(kind)

    def encode(self, value: T) -> bytes:
        try:
            return msgspec.json.encode(value)
        except UnicodeEncodeError:
            return json.dumps(msgspec.to_builtins(value)).encode()

    def decode(self, data: bytes) -> T:
        try:
            return self._decoder.decode(data)
        except (msgspec.DecodeError, ValueError):
            try:
                return msgspec.convert(json.loads(data), self._kind)
            except (msgspec.DecodeError, ValueError) as error:
                raise CatalogError(f"the catalog holds a damaged {self._name}: {error}") from error


ENTRY = Codec(StoredEntry, "reference")
PLACED = Codec(Placed, "block's place")
STAGED = Codec(Staged, "staged block")
SHARD_NAMES = Codec(list[str], "list of shards")
FILED = Codec(Filed, "note of the last merge")
