"""Works out from the catalog topic's records which references are whole, and which the catalog lacks."""

import logging
from collections.abc import Iterable
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch_streams.wire.catalog_records import ORIGIN_KEY, Origin, Unreadable, decode

log = logging.getLogger(__name__)

BlockKey = tuple[str, int]
"""A block's version and number."""

_IDS_NAMED = 3


class Fault(msgspec.Struct, frozen=True):
    cause: str
    reference: dict[str, Any] | None = None
    """The last record of the reference that could be read."""


class Unfinished(msgspec.Struct):
    """What a ledger knows besides its references. It is stored with the offset from which reading goes on."""

    blocks: dict[str, set[BlockKey]] = {}
    """By id, the sound blocks that are not part of a whole reference."""
    faults: dict[str, Fault] = {}
    """By id, the references that the catalog should have and that cannot be used."""


class Ledger:
    """Learned streams are left out of account: losing part of one costs only what was learned before it."""

    def __init__(self, origin: Origin, references: Iterable[Reference], unfinished: Unfinished) -> None:
        self.origin, self.unfinished = origin, unfinished
        self.references = {item.id: item for item in references if item.id not in unfinished.faults}
        self.passed_over = 0
        self.origin_buried = False
        """Another record has the codebooks' key, so compaction will drop them unless they are written again."""

    def read(self, record: ConsumerRecord) -> Update | None:
        """Take in the next record, and return what it changes in a catalog."""
        item = decode(record, self.origin)
        if record.key == ORIGIN_KEY:
            self.origin_buried = item != self.origin
        match item:
            case Origin():
                if item != self.origin:
                    self._pass_over(record, Unreadable("the topic has its codebooks already"))
            case Unreadable():
                self._pass_over(record, item)
            case _ if item.id.startswith(LEARNED_PREFIX):
                return item
            case BlockUpdate():
                self._note_block(item.id, (item.version, item.number), sound=item.data is not None)
                return item
            case ReferenceUpdate():
                return item if self._note_reference(item.id, item.reference) else None
        return None

    def blocks_of(self, id: str) -> set[BlockKey]:
        return self.unfinished.blocks.get(id, set()) | block_keys(self.references.get(id))

    @property
    def fault(self) -> str | None:
        """What the catalog lacks, in one line."""
        if not (faults := self.unfinished.faults):
            return None
        ids = sorted(faults)
        named = ", ".join(repr(id[:255]) for id in ids[:_IDS_NAMED])
        more = f" and {len(ids) - _IDS_NAMED} more" if ids[_IDS_NAMED:] else ""
        advice = "add or remove each again" if ids[1:] else "add it again or remove it"
        return f"the catalog lacks {named}{more} ({faults[ids[0]].cause}); {advice}"

    def _pass_over(self, record: ConsumerRecord, item: Unreadable) -> None:
        self.passed_over += 1
        cause = " ".join(item.cause.split())[:300]
        log.warning("passed over offset %d of the topic %s: %s", record.offset, record.topic, cause)
        if item.id is None or item.id.startswith(LEARNED_PREFIX):
            return
        if item.block:
            self._note_block(item.id, item.block, sound=False)
        elif item.foreign or self.blocks_of(item.id):  # compaction puts it in the place of the real reference record
            self._lack(item.id, f"offset {record.offset}: {cause}")

    def _note_block(self, id: str, key: BlockKey, *, sound: bool) -> None:
        loose, reference = self.unfinished.blocks, self.references.get(id)
        in_use = reference is not None and key[0] == reference.version and key[1] in reference.numbers
        if sound:
            if not in_use:
                loose.setdefault(id, set()).add(key)
            return
        if in_use:
            self._lack(id, f"block {key[1]} is damaged or missing")
        self._keep_loose(id, loose.get(id, set()) - {key})

    def _note_reference(self, id: str, reference: Reference | None) -> bool:
        """Returns whether the record takes effect."""
        if reference is None:
            self.references.pop(id, None)
            self._keep_loose(id, set())
        else:
            held = self.blocks_of(id)
            for number in reference.numbers:
                if (reference.version, number) not in held:
                    # Compaction can take a replaced version's blocks first. The newer version then clears this.
                    self._lack(id, f"block {number} is damaged or missing", reference)
                    return False
            self.references[id] = reference
            self._keep_loose(id, self.unfinished.blocks.get(id, set()) - block_keys(reference))
        self.unfinished.faults.pop(id, None)
        return True

    def _lack(self, id: str, cause: str, reference: Reference | None = None) -> None:
        faults = self.unfinished.faults
        self._keep_loose(id, self.blocks_of(id))
        whole = self.references.pop(id, None)
        last = reference or whole
        faults[id] = Fault(cause, last.to_json() if last else faults[id].reference if id in faults else None)

    def _keep_loose(self, id: str, keys: set[BlockKey]) -> None:
        if keys:
            self.unfinished.blocks[id] = keys
        else:
            self.unfinished.blocks.pop(id, None)


def block_keys(reference: Reference | None) -> set[BlockKey]:
    return {(reference.version, number) for number in reference.numbers} if reference else set()
