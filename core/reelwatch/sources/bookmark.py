"""A place in a live playlist, and the bytes in which it is kept from one run to the next."""

import hashlib
import math
import struct
import zlib
from dataclasses import dataclass

from reelwatch.sources.locations import lasting_name

_VERSION = 1
_LAYOUT = struct.Struct(">B2sBQfddq")


@dataclass(frozen=True, slots=True)
class Place:
    """The end of the last segment that was dealt with."""

    rank: int
    """Which variant of the master playlist it was in."""
    number: int
    """That of the next segment."""
    target_seconds: float
    aired: float
    """When that moment aired, by this machine's clock."""
    dated: float | None
    """The same by the packager's clock."""
    checksum: int | None
    """Of the last segment, if it could be had."""


class Bookmarks:
    """Those of one source."""

    def __init__(self, source: str) -> None:
        # Two bytes tell playlists apart, and are too few to give away a password that is part of a path.
        self._name = hashlib.sha256(lasting_name(source).encode(errors="replace")).digest()[:2]

    def write(self, place: Place) -> bytes:
        dated = math.nan if place.dated is None else place.dated
        checksum = -1 if place.checksum is None else place.checksum
        number = place.number % (1 << 64)
        body = _LAYOUT.pack(
            _VERSION, self._name, place.rank, number, place.target_seconds, place.aired, dated, checksum
        )
        return body + zlib.crc32(body).to_bytes(4)

    def read(self, bookmark: bytes | None) -> Place | None:
        """None if it is damaged, of another version or of another source."""
        body = (bookmark or b"")[:-4]
        if len(body) != _LAYOUT.size or bookmark != body + zlib.crc32(body).to_bytes(4):
            return None
        version, name, rank, number, target, aired, dated, checksum = _LAYOUT.unpack(body)
        if (version, name) != (_VERSION, self._name) or not math.isfinite(aired):
            return None
        dated, checksum = dated if math.isfinite(dated) else None, checksum if checksum >= 0 else None
        return Place(rank, number, target, aired, dated, checksum)
