"""Folding recent blocks into shard files, and rebuilding files that are small, damaged or hold many dead blocks."""

import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.codebook import Codebooks
from reelwatch.index.entry import Placed
from reelwatch.index.shard_file import write_shard
from reelwatch.model.errors import CatalogError
from reelwatch.store import keys
from reelwatch.store.catch_up import read_block
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.primary import sync_folder, writer_lock
from reelwatch.store.reader import Store
from reelwatch.store.records import Head
from reelwatch.store.shards import open_shards
from reelwatch.store.values import Filed
from reelwatch.store.writer import open_writer

log = logging.getLogger(__name__)

MIN_BLOCKS, MIN_WEIGHT = 32, 100_000
"""Until there are this many new blocks or postings, each reader indexes them in memory in a few milliseconds."""
MAX_WEIGHT = 128_000_000
"""The postings in one shard, which bounds the time that a merge takes. Each further shard slows every search.

A keyframe weighs eight, so a shard's keyframes can be numbered in three bytes."""

_MAX_DEAD_SHARE = 0.2
_GROWTH = 4
"""A shard is absorbed by new blocks that weigh at least one part in this many of it."""
WRITER_PATIENCE = 3.0
"""Seconds that a repair waits for a writer. An `add` can take hours, and a search must not wait for it."""


def merge(path: Path, codebooks: Codebooks) -> bool:
    """Merge if it is due and nobody else is at it. Readers and writers go on meanwhile."""
    with rocksdb_errors(path):
        try:
            with FileLock(path / "merge.lock", blocking=False), Store(path) as store:
                return _merge(store, codebooks)
        except Timeout:
            return False


def repair(path: Path, codebooks: Codebooks) -> None:
    """Build the damaged shard files again, or wait for the process that is at it. Raises if that cannot be done now."""
    with rocksdb_errors(path):
        while True:
            try:
                with writer_lock(path, WRITER_PATIENCE):
                    pass
            except Timeout:
                raise CatalogError("a writer is busy with the catalog") from None
            with suppress(Timeout), FileLock(path / "merge.lock", timeout=0.5), Store(path) as store:
                _merge(store, codebooks, WRITER_PATIENCE)
                return


def _merge(store: Store, codebooks: Codebooks, patience: float = -1) -> bool:
    folder, (sound, unusable) = store.path / keys.SHARDS, open_shards(store, {}, {})
    held = {name: file.shard.serials.copy() for name, file in sound.items()}
    if not unusable and not _due(store, held):
        return False
    for name, cause in unusable.items():
        log.warning("building the shard %s again, as %s", folder / name, cause)
    folder.mkdir(exist_ok=True)
    _clear(store.path, store.shard_names())  # what a failed merge left takes room
    shards, entries = {name: serials.tolist() for name, serials in held.items()}, store.entries()
    weights = {placed.serial: placed.weight for entry in entries for placed in entry.blocks}
    groups = list(_plan(shards, weights)) or [([], [])]  # if blocks only came and went, there is just clearing up to do
    for done, (absorbed, serials) in enumerate(groups, 1):
        if serials:
            notes = store.path / keys.VERIFIED
            shards[write_shard(folder, notes, serials, lambda serial: read_block(store, serial), codebooks)] = serials
            sync_folder(folder)
        for name in absorbed:
            del shards[name]
        if unusable and done < len(groups):
            continue  # readers wait for a whole repair; given a part, each would index the rest in its memory
        filed = set[int]().union(*shards.values())
        unfiled = weights.keys() - filed
        waiting = (entry for entry in entries if any(placed.serial in unfiled for placed in reversed(entry.blocks)))
        note = Filed(store.revision, tuple(entry.reference.id for entry in waiting) if unfiled else ())
        with open_writer(store.path, patience) as writer:
            # Blocks that are still to be filed may die meanwhile, so the notes of their removal stay too.
            writer.set_shards(list(shards), filed | unfiled, note)
        _clear(store.path, shards)
    return True


def _clear(path: Path, names: Collection[str]) -> None:
    for file in (*(path / keys.SHARDS).glob("*"), *(path / keys.VERIFIED).glob("*")):
        if file.name not in names:
            file.unlink(missing_ok=True)


def _due(store: Store, shards: dict[str, Array]) -> bool:
    """Reads only what changed since the last merge, so asking costs little however large the catalog is."""
    last = store.filed()
    if (changed := store.changed_since(last.revision)) is None:
        return True
    filed = np.sort(np.concatenate([[-1], *shards.values()]))
    heads = {id: store.head(id) for id in changed.union(last.waiting)}
    count = weight = 0
    for placed in (placed for head in heads.values() if head for placed in _unfiled(store, head, filed)):
        count, weight = count + 1, weight + placed.weight
        if count >= MIN_BLOCKS or weight >= MIN_WEIGHT:
            return True
    learning = all((head := heads[id]) and head.reference.learned for id in changed)
    if learning and store.revision - last.revision < MIN_BLOCKS:
        return False  # a learned stream forgets as it grows, so counting the dead can wait for its next merge
    removed = np.fromiter(store.removed_blocks(), np.int64)
    if np.count_nonzero(~np.isin(removed, filed)) >= MIN_BLOCKS:
        return True
    return any(_wasteful(np.count_nonzero(~np.isin(held, removed)), len(held)) for held in shards.values())


def _unfiled(store: Store, head: Head, filed: Array) -> Iterator[Placed]:
    """A reference's last blocks, back to the first that is among the sorted serials `filed`."""
    for number in reversed(head.reference.numbers):
        (placed,) = store.placed(head, range(number, number + 1))
        if filed[np.searchsorted(filed, placed.serial, "right") - 1] == placed.serial:
            return
        yield placed


def _wasteful(living: int | np.intp, blocks: int) -> bool:
    return bool(living < (1 - _MAX_DEAD_SHARE) * blocks)


def _plan(shards: dict[str, list[int]], weights: dict[int, int]) -> Iterator[tuple[list[str], list[int]]]:
    """Yield (shards to drop, blocks of the shard to build in their place)."""

    def living(serials: list[int]) -> list[int]:
        return [serial for serial in serials if serial in weights]

    def weight(serials: list[int]) -> int:
        return sum(weights.get(serial, 0) for serial in serials)

    sound = []
    for name, serials in shards.items():
        if _wasteful(len(living(serials)), len(serials)):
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
