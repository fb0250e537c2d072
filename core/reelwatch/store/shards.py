"""Opening the shard files that a catalog lists."""

from collections.abc import Mapping
from typing import NamedTuple

from reelwatch.index.shard_file import ShardFile, UnusableShardError
from reelwatch.store import keys
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.records import Records


class Shards(NamedTuple):
    sound: dict[str, ShardFile]
    unusable: dict[str, str]
    """Why each of the others cannot be used. Their blocks count as being in no file."""


def open_shards(store: Records, held: Mapping[str, ShardFile], given_up: Mapping[str, str]) -> Shards:
    """Files that are `held` and unchanged are not opened again, and nor are those `given_up`."""
    shards = Shards({}, {})
    with rocksdb_errors(store.path):
        for name in store.shard_names():
            if name in given_up:
                shards.unusable[name] = given_up[name]
            elif name in held and not held[name].overwritten():
                shards.sound[name] = held[name]
            else:
                try:
                    shards.sound[name] = ShardFile.open(store.path / keys.SHARDS / name, store.path / keys.VERIFIED)
                except UnusableShardError as error:
                    shards.unusable[name] = str(error)
    return shards
