"""The records of the catalog topic. A key is a JSON array whose first item is the record's kind."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from aiokafka import ConsumerRecord

from reelwatch.fingerprint.arrays import unpack
from reelwatch.fingerprint.block import Block
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError, FormatError
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update

Headers = list[tuple[str, bytes]]

ORIGIN_KEY = b'["codebooks"]'
MALFORMED = CatalogError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError
"""What reading bytes from an unknown writer can raise."""

_DELETED = b'{"deleted":true}'
"""A lasting reference record. A tombstone would expire, unseen by a worker that was away."""
_MAX_BLOCKS = 2**31


@dataclass(frozen=True)
class Origin:
    """The topic's codebooks, which come before its references."""

    catalog_id: str
    """Random, so that an offset is never mistaken for one in another topic of the same name."""
    codebooks: bytes = field(repr=False)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.codebooks).hexdigest()[:16].encode()

    @cached_property
    def cells(self) -> tuple[int, int]:
        """How many cells frames and features have. Codebooks would tell too, but importing it loads the kernels."""
        arrays = unpack(self.codebooks, formats.CODEBOOK)
        return arrays["frames.words"].shape[2] ** 2, arrays["features.words"].shape[2] ** 2


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A record that cannot be used, with as much as its key tells."""

    cause: str
    id: str | None = None
    block: tuple[str, int] | None = None
    """The version and number of a block."""
    foreign: bool = False
    """It may be sound, and only written in a later format or for another codebook."""


def encode(item: Origin | Update, origin: Origin | None = None) -> tuple[bytes, bytes | None, Headers]:
    """A record's key, value and headers. With `origin`, a reference record names the codebook of its blocks."""
    headers = [format_header()]
    match item:
        case Origin():
            return ORIGIN_KEY, item.codebooks, [*headers, ("catalog-id", item.catalog_id.encode())]
        case BlockUpdate():
            headers = [format_header([formats.BLOCK.writes] if item.data else [])]
            return _key("block", item.id, item.version, item.number), item.data, headers
        case ReferenceUpdate(reference=None) if item.id.startswith(LEARNED_PREFIX):
            return _key("manifest", item.id), None, headers  # a worker that misses this finds it expired
        case ReferenceUpdate():
            headers = [format_header([item.reference.format] if item.reference else [])]
            headers += [("codebook", origin.digest)] if origin else []
            return _key("manifest", item.id), item.reference.to_bytes() if item.reference else _DELETED, headers


def decode(record: ConsumerRecord, origin: Origin | None = None) -> Origin | Update | Unreadable:
    """With `origin`, blocks and references are also checked against its codebooks."""
    headers, value = dict(record.headers), record.value
    id: str | None = None
    block = None
    try:
        match _parts(record.key):
            case ["codebooks"]:
                check_format(record.headers)
                return _origin(headers.get("catalog-id"), value)
            case ["block", str(id), str(version), int(number)]:
                block = version, number
                if value is not None:
                    check_format(record.headers)
                    _check_block(value, origin)
                return BlockUpdate(id, version, number, value)
            case ["manifest", str(id)]:
                if value in (None, _DELETED):  # a removal is the same in every format
                    return ReferenceUpdate(id, None)
                check_format(record.headers)
                if origin and headers.get("codebook", origin.digest) != origin.digest:
                    return Unreadable("it was made with another codebook than the topic's", id, foreign=True)
                return ReferenceUpdate(id, _reference(id, value))
            case [str(), str(id), *_] if value is not None:  # a later format may have other kinds
                check_format(record.headers)
    except FormatError as error:
        return Unreadable(str(error), id, block, foreign=True)
    except MALFORMED as error:
        return Unreadable(str(error) if isinstance(error, CatalogError) else "its value is damaged", id, block)
    return Unreadable("its key is not that of a catalog record")


def format_header(fingerprints: Iterable[int] = ()) -> tuple[str, bytes]:
    """For a record that holds or names fingerprints of these formats: the lowest that no older reader misreads."""
    return "format", b"2" if any(found > 1 for found in fingerprints) else b"1"


def check_format(headers: Iterable[tuple[str, bytes | None]]) -> None:
    found = (dict(headers).get("format", b"1") or b"")[:9]
    formats.CATALOG_TOPIC.check(int(found) if found.isdigit() else repr(found.decode(errors="replace")), "it")


def _origin(catalog_id: bytes | None, value: bytes | None) -> Origin:
    origin = Origin((catalog_id or b"").decode(), value or b"")
    if not (all(origin.cells) and origin.catalog_id):
        raise CatalogError("it has no catalog-id, or an empty codebook")
    return origin


def _check_block(value: bytes, origin: Origin | None) -> None:
    if origin:
        Block.from_bytes(value).check(*origin.cells)


def _reference(id: str, value: bytes) -> Reference | None:
    match json.loads(value):  # msgspec refuses the lone surrogates that metadata may hold
        case {"deleted": True}:
            return None
    reference = Reference.from_bytes(value)
    if not (
        reference.id == id
        and bool(reference.learned) == id.startswith(LEARNED_PREFIX)
        and 0 <= reference.numbers.start < reference.numbers.stop < _MAX_BLOCKS
        and reference.format > 0
        and 0 < reference.duration < math.inf
        and 0 < reference.aspect < math.inf
    ):
        raise CatalogError("it does not describe the reference that its key names")
    return reference


def _parts(key: bytes | None) -> object:
    try:
        return msgspec.json.decode(key or b"")
    except MALFORMED:
        return None


def _key(*parts: str | int) -> bytes:
    """Compaction compares keys byte for byte, so letters outside ASCII stay escaped. msgspec would not escape them."""
    return json.dumps(parts, separators=(",", ":")).encode()
