"""What a catalog knows about one video to look for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from reelwatch.model.policy import NO_POLICY, Policy

LEARNED_PREFIX = "learned:"
"""What the ids of learned streams start with."""
MAX_LEARNED_SECONDS = 24 * 3600
"""The longest that a stream can be remembered."""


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
    """Above 0 once a learned reference has begun to forget."""
    learned: Learned | None = None

    @property
    def numbers(self) -> range:
        return range(self.first_block, self.first_block + self.blocks)

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("id", "version", "duration", "aspect", "blocks")}
        extras = {"policy": self.policy.to_json(), "first_block": self.first_block, "learned": self.learned}
        return fields | {name: value for name, value in extras.items() if value}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        revived: dict[str, Any] = dict(fields)
        if "policy" in fields:
            revived["policy"] = Policy.from_json(fields["policy"])
        if "learned" in fields:
            revived["learned"] = Learned(*fields["learned"])
        return cls(**revived)

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json(), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.from_json(json.loads(data))
