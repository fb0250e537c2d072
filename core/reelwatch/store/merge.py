"""Folding recent blocks into shard files, and rebuilding files that are small or hold many dead blocks."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from reelwatch.index.codebook import Codebooks
from reelwatch.index.shard import Shard
from reelwatch.store import keys
from reelwatch.store.catch_up import read_block
from reelwatch.store.reader import Store, rocksdb_errors
from reelwatch.store.writer import open_writer, sync_folder

MIN_BLOCKS, MIN_WEIGHT = 32, 100_000
"""Until there are this many new blocks or postings, each reader indexes them in memory in a few milliseconds."""
MAX_WEIGHT = 128_000_000
"""The postings in one shard, which bounds the time that a merge takes. Each further shard slows every search.

A keyframe weighs eight, so a shard's keyframes can be numbered in three bytes."""

_MAX_DEAD_SHARE = 0.2
_GROWTH = 4
"""A shard is absorbed by new blocks that weigh at least one part in this many of it."""


def merge(path: Path, codebooks: Codebooks) -> bool:
    """Merge if it is due and nobody else is at it. Readers and writers go on meanwhile."""
    with rocksdb_errors(path):
        try:
            with FileLock(path / "merge.lock", blocking=False), Store(path) as store:
                return _merge(store, codebooks)
        except Timeout:
            return False


def _merge(store: Store, codebooks: Codebooks) -> bool:
    folder = store.path / keys.SHARDS
    shards = {name: Shard.open(folder / name).serials.tolist() for name in store.shard_names()}
    if not _due(store, shards):
        return False
    weights = {placed.serial: placed.weight for entry in store.entries() for placed in entry.blocks}
    groups = list(_plan(shards, weights)) or [([], [])]  # if blocks only came and went, there is just clearing up to do
    for absorbed, serials in groups:
        if serials:
            name = f"{uuid4().hex}.shard"
            try:
                Shard.build(serials, lambda serial: read_block(store, serial), codebooks, folder / name)
            except OSError:
                (folder / name).unlink(missing_ok=True)
                raise
            sync_folder(folder)
            shards[name] = serials
        for name in absorbed:
            del shards[name]
        with open_writer(store.path) as writer:
            # Blocks that are still to be filed may die meanwhile, so the notes of their removal stay too.
            writer.set_shards(list(shards), weights.keys() | {serial for held in shards.values() for serial in held})
        for file in folder.iterdir():
            if file.name not in shards:
                file.unlink()
    return True


def _due(store: Store, shards: dict[str, list[int]]) -> bool:
    """Reads only the entries that changed since the last merge, so asking costs little in a large catalog."""
    filed, removed = set[int]().union(*shards.values()), store.removed_blocks()
    weights = dict.fromkeys(filed - removed, 0)
    for entry in store.latest_entries():
        fresh = {placed.serial: placed.weight for placed in entry.blocks if placed.serial not in filed}
        if not fresh:
            break
        weights |= fresh
    return len(removed - filed) >= MIN_BLOCKS or any(_plan(shards, weights))


def _plan(shards: dict[str, list[int]], weights: dict[int, int]) -> Iterator[tuple[list[str], list[int]]]:
    """Yield (shards to drop, blocks of the shard to build in their place)."""

    def living(serials: list[int]) -> list[int]:
        return [serial for serial in serials if serial in weights]

    def weight(serials: list[int]) -> int:
        return sum(weights.get(serial, 0) for serial in serials)

    sound = []
    for name, serials in shards.items():
        if len(living(serials)) < (1 - _MAX_DEAD_SHARE) * len(serials):
            yield [name], living(serials)
        else:
            sound.append(name)
    fresh = sorted(weights.keys() - {serial for serials in shards.values() for serial in serials})
    if len(fresh) < MIN_BLOCKS and weight(fresh) < MIN_WEIGHT:
        return
    group: list[int] = []
    total = 0
    for serial in fresh:
        if total + weights[serial] > MAX_WEIGHT:
            yield [], group
            group, total = [], 0
        group.append(serial)
        total += weights[serial]
    absorbed = []
    for size, name in sorted((weight(shards[name]), name) for name in sound):
        if size > _GROWTH * max(total, MIN_WEIGHT) or total + size > MAX_WEIGHT:
            break
        absorbed.append(name)
        group += living(shards[name])
        total += size
    yield absorbed, sorted(group)
