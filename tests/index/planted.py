"""Small codebooks, and references made of random vectors, so that the index is tested without video."""

from functools import cache

import numpy as np

from reelwatch.fingerprint.block import Block, join_chunks
from reelwatch.index.codebook import Codebooks
from reelwatch.index.training import DIMENSIONS, train_quantizer
from reelwatch.model.reference import Reference

WORDS = 64


def vectors(rng, count):
    return rng.normal(0, 0.15, (count, DIMENSIONS)).astype(np.float32)


@cache
def codebooks(seed=0):
    rng = np.random.default_rng(seed)
    trained = Codebooks(*(train_quantizer(vectors(rng, 2000), WORDS, power, rng) for power in (1, 2)))
    return Codebooks.from_bytes(trained.to_bytes())


def block(rng, frames=8, keyframes=2, first=0):
    """A block with so many frame descriptors, and so many keyframes of 20 local features."""
    books, points = codebooks(), 20 * keyframes
    return Block(
        np.array([first, 100], np.int32),
        np.arange(first, first + frames, dtype=np.int32),
        *books.frames.encode(books.frames.project(vectors(rng, frames))),
        rng.integers(256, size=(frames, 4), dtype=np.uint8),
        np.arange(first, first + keyframes, dtype=np.int32),
        np.full(keyframes, 20, np.uint8),
        *books.features.encode(books.features.project(vectors(rng, points))),
        rng.integers(256, size=(points, 3), dtype=np.uint8),
        *join_chunks([rng.bytes(50), rng.bytes(30)]),
    )


def blocks(rng, count, **sizes):
    return [block(rng, first=100 * number, **sizes) for number in range(count)]


def stage(writer, id, version, parts):
    """Put the blocks, and return the reference that commits them."""
    for number, part in enumerate(parts):
        writer.put_block(id, version, number, part.to_bytes())
    return Reference(id, version, 10.0 * len(parts), 1.5, len(parts))


def put(writer, id, parts, version="1", position=None):
    reference = stage(writer, id, version, parts)
    writer.commit(reference, position=position)
    return reference


def by_serial(clusters, held):
    """The planted block that each serial stands for, given the blocks of each id that the catalog should hold."""
    assert clusters.entries.keys() == held.keys()
    return {
        placed.serial: part
        for id, parts in held.items()
        for placed, part in zip(clusters.entries[id].blocks, parts, strict=True)
    }
