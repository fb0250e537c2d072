"""The searchable state of a catalog: mapped base shards, and small ones in memory for what was added since."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.index.codebook import Codebooks
from reelwatch.index.directory import Directory
from reelwatch.index.entry import Entry, Owners
from reelwatch.index.shard import Shard
from reelwatch.index.shard_file import ShardFile


@dataclass(frozen=True, slots=True)
class LiveShard:
    """A shard, and which of its models still belong to a reference."""

    shard: Shard
    alive: Array
    whole: bool


@dataclass(frozen=True, slots=True)
class Clusters:
    """It never changes. Searches give the same answer however its blocks are spread over shards."""

    codebooks: Codebooks
    revision: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    owners: Owners = field(default_factory=lambda: Owners({}, {}))
    """The entry that each live block's serial belongs to."""
    files: dict[str, ShardFile] = field(default_factory=dict)
    deltas: tuple[Shard, ...] = ()
    shards: tuple[LiveShard, ...] = ()
    dead: frozenset[int] = frozenset()
    dead_points: Directory | None = None
    """How many of each cell's points belong to dead blocks."""
    keyframes: int = 0
    """Live keyframes with local features."""
    dead_cells: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    """The cell of each point that `dead_points` counts."""

    def only(self, serials: Sequence[int]) -> Self:
        """The same, but a search finds only these blocks."""
        masks = ((part.shard, part.alive & np.isin(part.shard.serials, serials)) for part in self.shards)
        shards = tuple(LiveShard(shard, mask, bool(mask.all())) for shard, mask in masks if mask.any())
        return replace(self, shards=shards)
