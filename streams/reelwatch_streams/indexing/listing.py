"""The listing topic. A listing is the references as of some offset, and any one of this catalog is true."""

import logging
import zlib
from typing import Any

import msgspec
from aiokafka import ConsumerRecord
from aiokafka.errors import MessageSizeTooLargeError, RecordListTooLargeError

from reelwatch.model.reference import Reference
from reelwatch_streams.indexing.ledger import Ledger, Unfinished
from reelwatch_streams.kafka.clients import producing, reading
from reelwatch_streams.kafka.topics import record_room
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.wire.catalog_records import MALFORMED, Origin, check_format, format_header

log = logging.getLogger(__name__)

_MAX_UNPACKED_BYTES = 2**30


class _Listing(msgspec.Struct):
    offset: int
    references: list[dict[str, Any]]
    unfinished: Unfinished = msgspec.field(default_factory=Unfinished)
    topic_id: str | None = None
    """A catalog that is restored into a new topic keeps its catalog-id, but not its offsets."""


async def read_listing(settings: KafkaSettings, origin: Origin, topic_id: str | None, end: int) -> tuple[Ledger, int]:
    """A ledger, and the offset of the catalog topic from which it goes on. Without a usable listing, that is 0."""
    async with reading(settings, settings.listing) as reader:
        async for *_, record in reader.read(max(reader.kept.start, reader.kept.stop - 1)):
            try:
                listing = _decode(record, origin)
                if listing and listing.topic_id in (None, topic_id) and 0 <= listing.offset <= end:
                    references = map(Reference.from_json, listing.references)
                    return Ledger(origin, references, listing.unfinished), listing.offset
            except (*MALFORMED, zlib.error):
                log.warning("passed over offset %d of the topic %s: it cannot be read", record.offset, record.topic)
    return Ledger(origin, (), Unfinished()), 0


async def write_listing(settings: KafkaSettings, ledger: Ledger, topic_id: str | None, offset: int) -> None:
    listing = _Listing(offset, [item.to_json() for item in ledger.references.values()], ledger.unfinished, topic_id)
    value = zlib.compress(msgspec.json.encode(listing))
    fingerprints = (reference.format for reference in ledger.references.values())
    headers = [format_header(fingerprints), ("catalog-id", ledger.origin.catalog_id.encode())]
    try:
        if len(value) > await record_room(settings, settings.listing):
            raise MessageSizeTooLargeError
        async with producing(settings) as producer:
            await producer.send_and_wait(settings.listing, value, b"listing", headers=headers)
    except (MessageSizeTooLargeError, RecordListTooLargeError):
        log.warning("the topic %s takes no record of %d bytes, so commands will be slow", settings.listing, len(value))


def _decode(record: ConsumerRecord, origin: Origin) -> _Listing | None:
    """None for the listing of another catalog."""
    if dict(record.headers)["catalog-id"] != origin.catalog_id.encode():
        return None
    check_format(record.headers)
    return msgspec.json.decode(zlib.decompressobj().decompress(record.value, _MAX_UNPACKED_BYTES), type=_Listing)
