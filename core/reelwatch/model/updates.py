"""Updates to a catalog, as a writer applies them and the catalog topic carries them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reelwatch.model.reference import Reference


@dataclass(frozen=True, slots=True)
class BlockUpdate:
    """Part of a reference's fingerprint, unseen until its ReferenceUpdate follows. Without data, it is withdrawn."""

    id: str
    version: str
    number: int
    data: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class ReferenceUpdate:
    """Makes a reference appear whole. Without a reference, it is removed."""

    id: str
    reference: Reference | None


Update = BlockUpdate | ReferenceUpdate
Batch = list[tuple[Update | None, bytes | None]]
"""Updates in order, each with the position to store beside it. None in place of a update only moves the position."""


def forgetting(reference: Reference) -> Iterator[Update]:
    """The reference goes last, so that whoever finds it after an interruption finishes the job."""
    yield from (BlockUpdate(reference.id, reference.version, number) for number in reference.numbers)
    yield ReferenceUpdate(reference.id, None)
