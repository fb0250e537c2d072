"""Fingerprint blocks, and the records of the catalog topic that carry them."""

from contextlib import suppress
from types import SimpleNamespace

import numpy as np

from reelwatch.fingerprint.arrays import pack
from reelwatch.fingerprint.block import Block, Closeup, join_chunks
from reelwatch.fingerprint.sound import ROW_BYTES, SOUND_RATE
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError
from reelwatch.model.policy import Policy
from reelwatch.model.reference import Learned, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate
from reelwatch.video.decode import RATE
from reelwatch_streams.wire.catalog_records import Origin, Unreadable, decode, encode

WORDS = np.zeros((2, 1, 4), np.float32)
ORIGIN = Origin("id", pack({"frames.words": WORDS, "features.words": WORDS}, formats.CODEBOOK))


def random_block(seed):
    chance = np.random.default_rng(seed)

    def some(kind, *shape, below=16):
        return chance.integers(0, below, shape).astype(kind)

    frames, counts, length = chance.integers(4), some("u1", chance.integers(3), below=3), chance.integers(1, 4)
    points, jpegs = int(counts.sum()), [chance.bytes(5) for _ in range(2)]
    sound = some("u1", chance.integers(2), length * SOUND_RATE // RATE, ROW_BYTES)
    closeup = Closeup(np.sort(some("i8", 3)), some("i4", 3, below=2), *join_chunks(jpegs), sound) if seed % 3 else None
    return Block(
        np.array([0, length], "i4"),
        *(some("i4", frames, below=length), some("u4", frames), some("u8", frames), some("u1", frames, 4)),
        *(some("i4", len(counts), below=length), counts, some("u4", points), some("u8", points), some("u1", points, 3)),
        *join_chunks([chance.bytes(9)]),
        closeup=closeup,
    )


def as_record(key, value, headers):
    return SimpleNamespace(key=key, value=value, headers=headers)


def seeds():
    """A key, a format and a value, with a line break between each and the next."""
    policy = Policy({"brand": "é"}, 2.0, ("one",), ((0.0, 1.0),), 2e9)
    items = [
        ORIGIN,
        *(BlockUpdate("a", "v", 0, random_block(seed).to_bytes()) for seed in range(3)),
        ReferenceUpdate("a", Reference("a", "v", 10.0, 1.5, 1, policy, format=2)),
        ReferenceUpdate("learned:s", Reference("learned:s", "v", 4.0, 1.5, 1, learned=Learned("s", "e", 0.0))),
        ReferenceUpdate("a", None),
    ]
    return [b"\n".join([key, dict(headers)["format"], value]) for key, value, headers in map(encode, items)]


def check(data):
    key, format, value = [*data.split(b"\n", 2), b"", b""][:3]
    with suppress(CatalogError):
        _use(Block.from_bytes(value))
    with suppress(CatalogError):
        Closeup.from_bytes(value)
    for origin in None, ORIGIN:
        item = decode(as_record(key, value, [("format", format), ("catalog-id", b"id")]), origin)
        if isinstance(item, Unreadable):
            assert item.cause.isprintable() and len(item.cause) < 1000, item.cause
        else:
            assert decode(as_record(*encode(item)), origin) == item


def _use(block):
    """What passes the check can be taken apart and written again."""
    block.check(*ORIGIN.cells)
    assert b"".join(block.chunks()) == block.strip.tobytes()
    if block.closeup:
        assert b"".join(block.closeup.jpegs()) == block.closeup.stills.tobytes()
        Closeup.from_bytes(block.closeup.without_jpegs())
    assert Block.from_bytes(block.to_bytes()).to_bytes() == block.to_bytes()
