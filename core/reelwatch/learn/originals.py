"""The learned streams in a catalog, as one stream sees them: other streams' originals, and all the rest."""

from dataclasses import dataclass, field
from functools import cached_property

from reelwatch.index.clusters import Clusters
from reelwatch.model.reference import Reference


@dataclass(frozen=True)
class LearnedStreams:
    """Of one state of a catalog. A monitor's streams share it."""

    clusters: Clusters
    _searches: dict[frozenset[str], Clusters] = field(default_factory=dict, repr=False)

    @cached_property
    def _all(self) -> list[Reference]:
        return [entry.reference for entry in self.clusters.entries.values() if entry.reference.learned]

    def originals(self, stream: str) -> list[Reference]:
        return [reference for reference in self._all if is_original(reference, stream)]

    def others(self, stream: str) -> list[Reference]:
        return [reference for reference in self._all if not is_original(reference, stream)]

    def growing(self, id: str) -> bool:
        """False once its stream has ended, or has begun another epoch."""
        if not (entry := self.clusters.entries.get(id)) or entry.reference.ended:
            return False
        name, expires = name_of(entry.reference), entry.reference.policy.expires or 0
        return not any(name_of(other) == name and (other.policy.expires or 0) > expires for other in self._all)

    def only(self, references: list[Reference]) -> Clusters:
        """The clusters in which a search finds nothing but these."""
        if (ids := frozenset(reference.id for reference in references)) not in self._searches:
            blocks = (block for id in ids for block in self.clusters.entries[id].blocks)
            self._searches[ids] = self.clusters.only([block.serial for block in blocks])
        return self._searches[ids]


def name_of(reference: Reference) -> str | None:
    return reference.learned.stream if reference.learned else None


def is_original(reference: Reference, stream: str) -> bool:
    """Whether a stream that shows this reference is its relay. No stream is a relay of itself."""
    return reference.original and name_of(reference) != stream
