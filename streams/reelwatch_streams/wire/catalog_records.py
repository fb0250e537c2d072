"""The records of the catalog topic. A key is a JSON array whose first item is the record's kind."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from reelwatch.model.errors import CatalogError
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update

FORMAT = b"1"
_DELETED = b'{"deleted":true}'
"""A lasting manifest. A tombstone would expire, unseen by a worker that was away."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The topic's first record."""

    catalog_id: str
    """Random, so that an offset is never mistaken for one in another topic of the same name."""
    codebooks: bytes = field(repr=False)


def encode(item: Origin | Update) -> tuple[bytes, bytes | None, list[tuple[str, bytes]]]:
    """A record's key, value and headers."""
    headers = [("format", FORMAT)]
    match item:
        case Origin():
            return _key("codebooks"), item.codebooks, [*headers, ("catalog-id", item.catalog_id.encode())]
        case BlockUpdate():
            return _key("block", item.id, item.version, item.number), item.data, headers
        case ReferenceUpdate(reference=None) if item.id.startswith(LEARNED_PREFIX):
            return _key("manifest", item.id), None, headers  # a worker that misses this finds it expired
        case ReferenceUpdate():
            return _key("manifest", item.id), item.reference.to_bytes() if item.reference else _DELETED, headers


def decode(record: ConsumerRecord) -> Origin | Update:
    headers: Mapping[str, bytes] = dict(record.headers)
    place = f"offset {record.offset} of the topic {record.topic}"
    if headers.get("format", FORMAT) != FORMAT:
        raise CatalogError(f"{place} has another format than this version reads; use the version that wrote it")
    try:
        match json.loads(record.key):
            case ["codebooks"]:
                return Origin(headers["catalog-id"].decode(), record.value)
            case ["block", str(id), str(version), int(number)]:
                return BlockUpdate(id, version, number, record.value)
            case ["manifest", str(id)]:
                return ReferenceUpdate(
                    id, None if record.value in (None, _DELETED) else Reference.from_bytes(record.value)
                )
    except (KeyError, TypeError, ValueError):
        pass
    raise CatalogError(f"{place} is not a catalog record; is the topic's name right?")


def _key(*parts: str | int) -> bytes:
    return json.dumps(parts, separators=(",", ":")).encode()
