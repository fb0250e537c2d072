"""What a reference's owner wants done about its airings."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import msgspec

from reelwatch.model.errors import CatalogError
from reelwatch.model.ranges import Range, length, union, without

MAX_POLICY_BYTES = 16_384
_MIN_OUTSIDE = 1.0
"""Seconds of a match that must lie outside the excluded ranges, since a match's ends are known only roughly."""


@dataclass(frozen=True, slots=True)
class Policy:
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Free text, such as a title or an owner, that the reference's alerts carry."""
    min_seconds: float = 0.0
    """A match whose parts show fewer of the reference's seconds is not reported."""
    authorized: tuple[str, ...] = ()
    """Streams that may air the reference. Their matches are reported, and marked."""
    excluded: tuple[tuple[float, float], ...] = ()
    """Ranges of the reference, in seconds, that do not count towards a match, such as a shared intro."""
    expires: float | None = None
    """From this moment on, in seconds since 1970, the reference is not looked for."""

    def __post_init__(self) -> None:
        if not 0 <= self.min_seconds < math.inf:
            raise CatalogError(f"a minimum length must be 0 seconds or more, not {self.min_seconds}")
        for start, end in self.excluded:
            if not 0 <= start < end < math.inf:
                raise CatalogError(f"an excluded range must end after it starts, unlike {start:g}-{end:g}")
        if self.expires is not None and not math.isfinite(self.expires):
            raise CatalogError("an expiry must be a moment in time")
        if len(json.dumps(set_fields(self), ensure_ascii=False).encode(errors="replace")) > MAX_POLICY_BYTES:
            raise CatalogError(f"a reference's policy and metadata may take {MAX_POLICY_BYTES:,} bytes")

    def expired(self, now: float) -> bool:
        return self.expires is not None and now >= self.expires

    def authorizes(self, stream: str) -> bool:
        """Names that differ only in how Unicode spells an accent are one name."""
        return normalize("NFC", stream) in (normalize("NFC", name) for name in self.authorized)

    def reportable(self, shown: Iterable[Range]) -> bool:
        """Whether a match that showed these ranges of the reference is long enough."""
        shown = union(shown)
        counted = length(without(shown, self.excluded))
        return counted >= max(self.min_seconds, _MIN_OUTSIDE if counted < length(shown) else 0.0)


def set_fields(policy: Policy) -> dict[str, Any]:
    """The fields that are not at their defaults, which are all that is stored."""
    return {
        name: value
        for name, value in msgspec.to_builtins(policy).items()
        if value or (name == "expires" and value is not None)
    }


NO_POLICY = Policy()
