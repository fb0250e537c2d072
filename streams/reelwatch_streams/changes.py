"""Changes to a catalog, as the index agent receives them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reelwatch.lesson import Lesson
from reelwatch.reference import Reference


@dataclass(frozen=True, slots=True)
class Block:
    """Part of a reference's fingerprint, unseen until the manifest follows. Without data, it is withdrawn."""

    id: str
    version: str
    number: int
    data: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Manifest:
    """Makes a reference appear whole. Without a reference, it is removed."""

    id: str
    reference: Reference | None


Change = Block | Manifest
Batch = list[tuple[Change | None, bytes | None]]
"""Changes in order, each with the position to store beside it. None in place of a change only moves the position."""


def learning(lesson: Lesson) -> Iterator[Change]:
    reference = lesson.reference
    yield Block(reference.id, reference.version, reference.numbers[-1], lesson.block)
    yield Manifest(reference.id, reference)
    yield from (Block(reference.id, reference.version, number) for number in lesson.forgotten)


def forgetting(reference: Reference) -> Iterator[Change]:
    """The manifest goes last, so that whoever finds it after an interruption finishes the job."""
    yield from (Block(reference.id, reference.version, number) for number in reference.numbers)
    yield Manifest(reference.id, None)
