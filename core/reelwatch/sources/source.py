"""A source: where it lies, and how it is to be read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import exists
from typing import Self

from reelwatch.model.errors import VideoError
from reelwatch.sources.locations import describe


@dataclass(frozen=True, slots=True)
class Source:
    location: str = field(repr=False)
    """A path, `-` or a URL. It may hold a secret: show it through `describe`."""
    program: int | None = None
    """Of a multiplex. None: the lowest that has video."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent with its HTTP requests."""
    start_time: float | None = None
    """When a recording's first frame aired, in seconds since 1970."""
    from_start: bool = False
    """Begin a live playlist at its oldest segment, not near its newest."""
    original: bool = False
    """Its stream is the one to which relays are credited."""
    bookmark: bytes | None = field(default=None, repr=False, compare=False)
    """That of the last segment that an earlier run dealt with."""

    @classmethod
    def parse(cls, text: "str | Self") -> Self:
        """From LOCATION or LOCATION#program=N."""
        if not isinstance(text, str):
            return text
        location, marked, number = text.rpartition("#program=")
        if not marked or exists(text):  # noqa: PTH110 - Path raises at a long URL
            return cls(text)
        if not re.fullmatch("[0-9]{1,5}", number) or not 0 < int(number) < 1 << 16:
            raise VideoError(f"{describe(location)}: #program= takes a number from 1 to 65535")
        return cls(location, int(number))

    def __str__(self) -> str:
        return describe(self.location)
