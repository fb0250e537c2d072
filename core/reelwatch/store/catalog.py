"""An open catalog: its references, and clusters that follow what any process writes."""

import dataclasses
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from threading import Event, Lock
from typing import Self

from reelwatch.fingerprint.block import Block
from reelwatch.index.clusters import Clusters
from reelwatch.index.codebook import Codebooks
from reelwatch.index.shard_file import ShardFile
from reelwatch.model.errors import CatalogError
from reelwatch.model.policy import Policy
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.model.updates import Update
from reelwatch.store import keys
from reelwatch.store.catch_up import caught_up
from reelwatch.store.closeups import Closeups
from reelwatch.store.errors import rocksdb_errors
from reelwatch.store.merge import merge, repair
from reelwatch.store.primary import create
from reelwatch.store.reader import Store
from reelwatch.store.shards import Shards, open_shards
from reelwatch.store.strips import Strips
from reelwatch.store.writer import Writer, open_writer

log = logging.getLogger(__name__)

_REFRESH_INTERVAL = 0.25
_PATIENCE = 0.04
"""Seconds that a search waits for a refresh before it goes on with the catalog as it was."""
_SMALL_BLOCKS, _SMALL_PATIENCE = 8, 2.0
"""A change of so few blocks is waited for this long instead, so that a busy machine misses no new reference."""


class StoredCatalog:
    """Opens the catalog in a folder, creating it if there is none. Any number of processes may have it open."""

    def __init__(self, path: str | os.PathLike[str], codebooks: Codebooks | None = None) -> None:
        self.path = Path(path)
        create(self.path, codebooks)
        self._store = Store(self.path)
        self.codebooks = Codebooks.from_bytes(self._store.require(keys.CODEBOOKS_KEY))
        if codebooks and codebooks.digest != self.codebooks.digest:
            self._store.close()
            raise CatalogError(
                f"the catalog at {self.path} was made with another codebook; a codebook can only be given to a new one"
            )
        self.strips, self.closeups = Strips(self._store), Closeups(self._store)
        self._clusters: Clusters | None = None
        self._given_up: dict[str, str] = {}
        """The shard files that could not be repaired, and what is wrong with each."""
        self._lock = Lock()
        self._refreshing: Future[bool] | None = None
        self._refreshed = 0.0
        self._may_go_on = Event()
        """The refresh is done, or has no small change to take in."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._background.shutdown()
        self._store.close()

    def references(self) -> list[Reference]:
        """Every reference, in order of id."""
        with self._current() as store:
            return store.references()

    def get(self, id: str) -> Reference | None:
        with self._current() as store:
            return store.get(id)

    @property
    def position(self) -> bytes | None:
        with self._current() as store:
            return store.position

    def remove(self, id: str) -> None:
        with self.writer() as writer:
            if not writer.remove(id):
                raise CatalogError(f"there is no reference {id!r} in the catalog at {self.path}")
        self._settle()

    def block(self, serial: int) -> Block | None:
        """A stored block without its strip, or None if its reference has been removed."""
        with self._lock:
            data = self._store.read(keys.block_key(serial))
        return Block.from_bytes(data) if data else None

    def set_policy(self, id: str, policy: Policy) -> None:
        """Change a reference's policy. Monitors that are running take it up."""
        with self.writer() as writer:
            if not (reference := writer.get(id)):
                raise CatalogError(f"there is no reference {id!r} in the catalog at {self.path}")
            writer.commit(dataclasses.replace(reference, policy=policy))
        self.refresh()

    def learn(self, updates: Sequence[Update]) -> None:
        """Store what a monitor has learned, and remove the learned streams that have expired."""
        if not updates:
            return
        with self.writer() as writer:
            for update in updates:
                writer.apply(update)
            for reference in writer.expired_streams(time.time()):
                writer.remove(reference.id)
        self._settle()

    def writer(self) -> AbstractContextManager[Writer]:
        """For many changes at once. Other writers wait until it is closed; readers do not."""
        return open_writer(self.path)

    def merge(self) -> bool:
        """Fold recent changes into the shard files if that is due, and say whether it was."""
        return merge(self.path, self.codebooks)

    def refresh(self) -> bool:
        """Take in what other processes have changed, and say whether there was anything."""
        with self._lock:
            before = self._store.revision
            self._store.refresh()
            if self._clusters:
                if not self._changed_a_little(self._clusters.revision):
                    self._may_go_on.set()
                self._clusters = self._caught_up(self._clusters)
            self._refreshed = time.monotonic()
            return self._store.revision != before

    def clusters(self) -> Clusters:
        """The searchable state, a fraction of a second old at most unless a large change is still being taken in."""
        if self._clusters is None:
            with self._lock:
                self._store.refresh()
                self._clusters = self._caught_up(Clusters(self.codebooks))
        elif self._overwritten(self._clusters):
            self.refresh()  # the clusters as they were would match nothing, or end the process
        elif self._refreshing is None and time.monotonic() - self._refreshed > _REFRESH_INTERVAL:
            self._may_go_on.clear()
            self._refreshing = self._background.submit(self.refresh)
            self._refreshing.add_done_callback(lambda _: self._may_go_on.set())
            self._may_go_on.wait(_SMALL_PATIENCE)
            wait([self._refreshing], _PATIENCE)
        if self._refreshing and self._refreshing.done():
            finished, self._refreshing = self._refreshing, None
            finished.result()
        return self._clusters

    def _changed_a_little(self, revision: int) -> bool:
        ids = [id for id in self._store.changed_since(revision) or () if not id.startswith(LEARNED_PREFIX)]
        blocks = (reference.blocks if (reference := self._store.get(id)) else 1 for id in ids)
        return 0 < len(ids) <= _SMALL_BLOCKS and sum(blocks) <= _SMALL_BLOCKS

    def _overwritten(self, clusters: Clusters) -> bool:
        with rocksdb_errors(self.path):
            return any(file.overwritten() for file in clusters.files.values())

    @cached_property
    def _background(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1, "reelwatch-refresh")

    @contextmanager
    def _current(self) -> Iterator[Store]:
        self.refresh()
        with self._lock:
            yield self._store

    def _settle(self) -> None:
        self.merge()
        self.refresh()

    def _caught_up(self, clusters: Clusters) -> Clusters:
        shards = self._listed_shards(clusters.files)
        if shards.unusable.keys() - self._given_up.keys():
            why = "it was damaged again"
            try:
                repair(self.path, self.codebooks)
            except CatalogError as error:
                why = str(error)
            self._store.refresh()
            shards = self._listed_shards(shards.sound)
            for name, cause in shards.unusable.items():
                path = self.path / keys.SHARDS / name
                log.warning("indexing the shard %s in memory, as %s and cannot be built now: %s", path, cause, why)
        self._given_up = shards.unusable
        return caught_up(clusters, self._store, shards.sound)

    def _listed_shards(self, held: Mapping[str, ShardFile]) -> Shards:
        """A merge deletes files that an older view still lists, so only one that stays listed counts as lost."""
        while True:
            names, shards = self._store.shard_names(), open_shards(self._store, held, self._given_up)
            if shards.unusable.keys() <= self._given_up.keys():
                return shards
            self._store.refresh()
            if self._store.shard_names() == names:
                return shards
            held = shards.sound
