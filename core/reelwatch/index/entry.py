"""A reference together with where its blocks lie."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec

from reelwatch.model.reference import Reference


class Placed(msgspec.Struct, frozen=True, array_like=True, gc=False):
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


class Owners(Mapping[int, Entry]):
    """The entry that each serial belongs to. It goes by id, so an entry can grow without touching its older blocks."""

    def __init__(self, ids: dict[int, str], entries: Mapping[str, Entry]) -> None:
        self.ids, self._entries = ids, entries

    def __getitem__(self, serial: int) -> Entry:
        return self._entries[self.ids[serial]]

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)
