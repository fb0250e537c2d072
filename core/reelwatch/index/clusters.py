"""The searchable state of a catalog: mapped base shards, and small ones in memory for what was added since."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from reelwatch.index import keys
from reelwatch.index.arrays import Array
from reelwatch.index.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.directory import Directory, build_directory, new_counts, tally
from reelwatch.index.keys import Entry
from reelwatch.index.shard import Shard
from reelwatch.index.store import BehindError, Store


@dataclass(frozen=True, slots=True)
class Part:
    """A shard, and which of its models still belong to a reference."""

    shard: Shard
    alive: Array
    whole: bool


@dataclass(frozen=True, slots=True)
class Clusters:
    """An immutable snapshot. Searches give the same answer however its blocks are spread over shards."""

    codebooks: Codebooks
    changes: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    owners: dict[int, Entry] = field(default_factory=dict)
    """The entry that each live block's serial belongs to."""
    files: dict[str, Shard] = field(default_factory=dict)
    deltas: tuple[Shard, ...] = ()
    parts: tuple[Part, ...] = ()
    dead: frozenset[int] = frozenset()
    graves: Directory | None = None
    """How many of each cell's points belong to dead blocks."""
    keyframes: int = 0
    """Live keyframes with local features."""

    def caught_up(self, store: Store) -> Self:
        """The snapshot of the store's present state. The cost is that of what has changed."""
        names = store.shard_names()
        if store.changes == self.changes and names == list(self.files):
            return self
        entries, owners = self._entries(store)
        try:
            files = {name: self.files.get(name) or Shard.open(store.path / keys.SHARDS / name) for name in names}
        except FileNotFoundError as error:
            raise BehindError(f"the catalog at {store.path} is damaged: {error.filename} is missing") from error
        live = np.fromiter(owners, np.int64, len(owners))
        filed = _serials(files.values())
        deltas = self._deltas(store, live[~np.isin(live, filed)])
        alive = [(shard, np.isin(shard.serials, live)) for shard in (*files.values(), *deltas)]
        parts = tuple(Part(shard, mask, bool(mask.all())) for shard, mask in alive)
        dead = frozenset(filed[~np.isin(filed, live)].tolist())
        graves = self.graves if dead == self.dead else self._graves(store, dead)
        keyframes = sum(
            len(part.shard.feature_models) if part.whole else int(part.alive[part.shard.feature_models].sum())
            for part in parts
        )
        return type(self)(self.codebooks, store.changes, entries, owners, files, deltas, parts, dead, graves, keyframes)

    def _entries(self, store: Store) -> tuple[dict[str, Entry], dict[int, Entry]]:
        changed = store.changed_since(self.changes)
        if changed is None:
            entries, owners, fresh = {}, {}, store.entries()
        else:
            entries, owners = dict(self.entries), dict(self.owners)
            for id in changed & entries.keys():
                for placed in entries.pop(id).blocks:
                    del owners[placed.serial]
            fresh = [entry for entry in map(store.entry, changed) if entry]
        for entry in fresh:
            entries[entry.reference.id] = entry
            owners.update((placed.serial, entry) for placed in entry.blocks)
        return entries, owners

    def _deltas(self, store: Store, unfiled: Array) -> tuple[Shard, ...]:
        kept = [delta for delta in self.deltas if np.isin(delta.serials, unfiled).all()]
        fresh = unfiled[~np.isin(unfiled, _serials(kept))].tolist()
        if not fresh:
            return tuple(kept)
        while kept and len(kept[-1].serials) <= max(4 * len(fresh), 32):
            fresh += kept.pop().serials.tolist()
        return *kept, Shard.build(sorted(fresh), lambda serial: read_block(store, serial), self.codebooks)

    def _graves(self, store: Store, dead: frozenset[int]) -> Directory | None:
        if not dead:
            return None
        counts = new_counts(self.codebooks.features.size)
        for serial in dead:
            tally(counts, np.frombuffer(store.require(keys.numbered(keys.GRAVE, serial)), np.uint32))
        graves = build_directory(counts)
        for array in graves:
            array.flags.writeable = False
        return graves


def read_block(store: Store, serial: int) -> Block:
    """A block without its strip."""
    return Block.from_bytes(store.require(keys.block_key(serial)))


def _serials(shards: Iterable[Shard]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *(shard.serials for shard in shards)])
