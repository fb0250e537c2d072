"""Bringing the searchable clusters up to date with a store."""

from collections.abc import Iterable

import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Block
from reelwatch.index.clusters import Clusters, LiveShard
from reelwatch.index.directory import Directory, build_directory, new_counts, tally
from reelwatch.index.entry import Entry, Owners
from reelwatch.index.shard import Shard
from reelwatch.index.shard_file import ShardFile
from reelwatch.store import keys
from reelwatch.store.reader import Store
from reelwatch.store.records import Head, beside, shared_numbers


def caught_up(clusters: Clusters, store: Store, files: dict[str, ShardFile]) -> Clusters:
    """The clusters of the store's present state. Blocks that are in none of `files` are indexed in memory."""
    if store.revision == clusters.revision and files == clusters.files:
        return clusters
    entries, ids = _entries(clusters, store)
    mapped = [file.shard for file in files.values()]
    live, filed = np.fromiter(ids, np.int64, len(ids)), _serials(mapped)
    deltas = _deltas(clusters, store, live[~np.isin(live, filed)])
    alive = [(shard, np.isin(shard.serials, live)) for shard in (*mapped, *deltas)]
    shards = tuple(LiveShard(shard, mask, bool(mask.all())) for shard, mask in alive)
    dead = frozenset(filed[~np.isin(filed, live)].tolist())
    dead_points, dead_cells = _dead_points(clusters, store, dead)
    return Clusters(
        clusters.codebooks,
        store.revision,
        entries,
        Owners(ids, entries),
        files,
        deltas,
        shards,
        dead,
        dead_points,
        sum(map(_live_keyframes, shards)),
        dead_cells,
    )


def _entries(clusters: Clusters, store: Store) -> tuple[dict[str, Entry], dict[int, str]]:
    """The entries by id, and the id that each serial belongs to. Only the blocks that came or went are looked at."""
    changed = store.changed_since(clusters.revision)
    if changed is None:
        entries = {entry.reference.id: entry for entry in store.entries()}
        return entries, {placed.serial: id for id, entry in entries.items() for placed in entry.blocks}
    entries, ids = clusters.entries.copy(), clusters.owners.ids.copy()
    for id in changed:
        old, head = entries.pop(id, None), store.head(id)
        numbers = _still_held(store, old, head) if old and head else range(0)
        start = numbers.start - old.reference.first_block if old and numbers else 0
        blocks, stop = old.blocks if old else (), start + len(numbers)
        for placed in blocks[:start] + blocks[stop:]:
            del ids[placed.serial]
        if head:
            before, after = (store.placed(head, part) for part in beside(head.reference.numbers, numbers))
            entries[id] = Entry(head.reference, before + blocks[start:stop] + after)
            ids.update((placed.serial, id) for placed in before + after)
    return entries, ids


def _still_held(store: Store, old: Entry, head: Head) -> range:
    """The numbers of the blocks that have stayed. Blocks leave only at the ends, so those two speak for the rest.

    A reference that was removed and added again has the same numbers, but other serials.
    """
    shared, first = shared_numbers(old.reference, head.reference), old.reference.first_block
    ends = (shared[:1], shared[-1:]) if shared else ()
    return shared if all(store.placed(head, end)[0] == old.blocks[end.start - first] for end in ends) else range(0)


def _live_keyframes(held: LiveShard) -> int:
    models = held.shard.feature_models  # in rising order
    dead = np.flatnonzero(~held.alive).astype(models.dtype)
    return len(models) - int((np.searchsorted(models, dead, "right") - np.searchsorted(models, dead)).sum())


def _deltas(clusters: Clusters, store: Store, unfiled: Array) -> tuple[Shard, ...]:
    kept = [delta for delta in clusters.deltas if np.isin(delta.serials, unfiled).all()]
    fresh = unfiled[~np.isin(unfiled, _serials(kept))].tolist()
    if not fresh:
        return tuple(kept)
    while kept and len(kept[-1].serials) <= max(4 * len(fresh), 32):
        fresh += kept.pop().serials.tolist()
    return *kept, Shard.build(sorted(fresh), lambda serial: read_block(store, serial), clusters.codebooks)


def _dead_points(clusters: Clusters, store: Store, dead: frozenset[int]) -> tuple[Directory | None, Array]:
    if dead == clusters.dead:
        return clusters.dead_points, clusters.dead_cells
    known, cells = (clusters.dead, clusters.dead_cells) if clusters.dead < dead else (frozenset(), np.empty(0, "u4"))
    notes = (store.require(keys.numbered(keys.REMOVED, serial)) for serial in dead - known)
    cells = np.concatenate([cells, np.frombuffer(b"".join(notes), np.uint32)])
    if not dead:
        return None, cells
    cells.flags.writeable = False  # as a block's are, or numba would compile the kernel again
    counts = new_counts(clusters.codebooks.features.size)
    tally(counts, cells)
    dead_points = build_directory(counts)
    for array in dead_points:
        array.flags.writeable = False
    return dead_points, cells


def read_block(store: Store, serial: int) -> Block:
    """A block without its strip."""
    return Block.from_bytes(store.require(keys.block_key(serial)))


def _serials(shards: Iterable[Shard]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *(shard.serials for shard in shards)])
