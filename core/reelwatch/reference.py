"""What a catalog knows about one video to look for."""

import json
from dataclasses import asdict, dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Reference:
    """A reference's manifest. Its fingerprint lies in `blocks` blocks, numbered from 0."""

    id: str
    version: str
    """A digest of the file's content."""
    duration: float
    aspect: float
    """Width over height, as the picture is displayed."""
    blocks: int

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**json.loads(data))
