"""What a catalog knows about one video to look for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec

from reelwatch.model.policy import NO_POLICY, Policy, set_fields

LEARNED_PREFIX = "learned:"
"""What the ids of learned streams start with."""
MAX_LEARNED_SECONDS = 24 * 3600
"""The longest that a stream can be remembered."""
_REQUIRED = "id", "version", "duration", "aspect", "blocks"


class Learned(NamedTuple):
    """The run of a stream that a reference is being learned from."""

    stream: str
    epoch: str
    origin: float
    """The stream time of the reference's time 0."""


@dataclass(frozen=True, slots=True)
class Reference:
    """Its fingerprint lies in `blocks` blocks, numbered from `first_block`."""

    id: str
    version: str
    """A digest of the file's content."""
    duration: float
    aspect: float
    """Width over height, as the picture is displayed."""
    blocks: int
    policy: Policy = NO_POLICY
    first_block: int = 0
    """Above 0 once a learned reference has begun to forget, or a reference has been upgraded."""
    learned: Learned | None = None
    format: int = 1
    """Of its fingerprint. Format 1 has no stills and no sound."""
    remembered: float | None = None
    """This and the rest are of a learned stream. For how many seconds after it aired its footage can be repeated."""
    wall_origin: float | None = None
    """The wall-clock time of its stream time 0."""
    original: bool = False
    """Other streams that show its footage are its relays, whichever aired first."""
    ended: bool = False
    """It is an original, and will grow no more."""

    @property
    def numbers(self) -> range:
        return range(self.first_block, self.first_block + self.blocks)

    def to_json(self) -> dict[str, Any]:
        """Leaves out what is at its default, so that a reelwatch which lacks a field can read references without it."""
        fields = msgspec.to_builtins(self) | {"policy": set_fields(self.policy)}
        fields["format"] = self.format if self.format > 1 else None
        return {name: value for name, value in fields.items() if value or name in _REQUIRED}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Unknown fields are passed over. Raises ValueError or CatalogError for what is no reference."""
        return msgspec.convert(fields, cls)

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json(), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.from_json(json.loads(data))
