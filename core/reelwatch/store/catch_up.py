"""Bringing the searchable clusters up to date with a store."""

from collections.abc import Iterable

import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Block
from reelwatch.index.clusters import Clusters, LiveShard
from reelwatch.index.directory import Directory, build_directory, new_counts, tally
from reelwatch.index.entry import Entry
from reelwatch.index.shard import Shard
from reelwatch.store import keys
from reelwatch.store.reader import BehindError, Store


def caught_up(clusters: Clusters, store: Store) -> Clusters:
    """The clusters of the store's present state. The cost is that of what has changed."""
    names = store.shard_names()
    if store.revision == clusters.revision and names == list(clusters.files):
        return clusters
    entries, owners = _entries(clusters, store)
    try:
        files = {name: clusters.files.get(name) or Shard.open(store.path / keys.SHARDS / name) for name in names}
    except FileNotFoundError as error:
        raise BehindError(f"the catalog at {store.path} is damaged: {error.filename} is missing") from error
    live = np.fromiter(owners, np.int64, len(owners))
    filed = _serials(files.values())
    deltas = _deltas(clusters, store, live[~np.isin(live, filed)])
    alive = [(shard, np.isin(shard.serials, live)) for shard in (*files.values(), *deltas)]
    shards = tuple(LiveShard(shard, mask, bool(mask.all())) for shard, mask in alive)
    dead = frozenset(filed[~np.isin(filed, live)].tolist())
    dead_points = clusters.dead_points if dead == clusters.dead else _dead_points(clusters, store, dead)
    keyframes = sum(
        len(held.shard.feature_models) if held.whole else int(held.alive[held.shard.feature_models].sum())
        for held in shards
    )
    return Clusters(
        clusters.codebooks, store.revision, entries, owners, files, deltas, shards, dead, dead_points, keyframes
    )


def _entries(clusters: Clusters, store: Store) -> tuple[dict[str, Entry], dict[int, Entry]]:
    changed = store.changed_since(clusters.revision)
    if changed is None:
        entries, owners, fresh = {}, {}, store.entries()
    else:
        entries, owners = dict(clusters.entries), dict(clusters.owners)
        for id in changed & entries.keys():
            for placed in entries.pop(id).blocks:
                del owners[placed.serial]
        fresh = [entry for entry in map(store.entry, changed) if entry]
    for entry in fresh:
        entries[entry.reference.id] = entry
        owners.update((placed.serial, entry) for placed in entry.blocks)
    return entries, owners


def _deltas(clusters: Clusters, store: Store, unfiled: Array) -> tuple[Shard, ...]:
    kept = [delta for delta in clusters.deltas if np.isin(delta.serials, unfiled).all()]
    fresh = unfiled[~np.isin(unfiled, _serials(kept))].tolist()
    if not fresh:
        return tuple(kept)
    while kept and len(kept[-1].serials) <= max(4 * len(fresh), 32):
        fresh += kept.pop().serials.tolist()
    return *kept, Shard.build(sorted(fresh), lambda serial: read_block(store, serial), clusters.codebooks)


def _dead_points(clusters: Clusters, store: Store, dead: frozenset[int]) -> Directory | None:
    if not dead:
        return None
    counts = new_counts(clusters.codebooks.features.size)
    for serial in dead:
        tally(counts, np.frombuffer(store.require(keys.numbered(keys.REMOVED, serial)), np.uint32))
    dead_points = build_directory(counts)
    for array in dead_points:
        array.flags.writeable = False
    return dead_points


def read_block(store: Store, serial: int) -> Block:
    """A block without its strip."""
    return Block.from_bytes(store.require(keys.block_key(serial)))


def _serials(shards: Iterable[Shard]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *(shard.serials for shard in shards)])
