"""A reference together with where its blocks lie."""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self

from reelwatch.model.reference import Reference


class Placed(NamedTuple):
    """Where a block lies, in the store and in its reference."""

    serial: int
    first: int
    frames: int
    weight: int
    """About how many postings it has."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A reference as one catalog holds it."""

    reference: Reference
    blocks: tuple[Placed, ...]

    def to_bytes(self) -> bytes:
        return json.dumps([self.blocks, self.reference.to_json()], separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        blocks, manifest = json.loads(data)
        return cls(Reference.from_json(manifest), tuple(map(Placed._make, blocks)))

    @staticmethod
    def reference_in(data: bytes) -> Reference:
        """Half the cost of reading the whole entry."""
        return Reference.from_json(json.loads(data.decode())[1])
