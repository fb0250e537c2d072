import numpy as np
import pytest

from reelwatch.index.multisequence import (
    EXHAUSTED,
    MAX_DISTANCE,
    MAX_WORDS,
    WORD_BITS,
    advance,
    begin,
    frontier,
    new_walks,
)


def start(halves):
    keys = (halves << WORD_BITS | np.arange(halves.shape[1])).astype(np.uint32)
    walk = new_walks(1, halves.shape[1])[0]
    begin(keys, walk)
    return keys, walk


def take(keys, walk, count, limit=EXHAUSTED):
    cells, distances = np.empty(count, np.int64), np.empty(count, np.int64)
    found = advance(keys, walk, limit, cells, distances)
    return cells[:found], distances[:found]


@pytest.mark.parametrize("spread", [1, 5, MAX_DISTANCE + 1], ids=["all tied", "many ties", "whole range"])
@pytest.mark.parametrize("words", [1, 2, 3, 17, 64])
def test_every_cell_comes_once_and_nearest_first(words, spread):
    rng = np.random.default_rng([words, spread])
    for _ in range(5):
        halves = rng.integers(spread, size=(2, words))
        table = np.add.outer(*halves).ravel()
        keys, walk = start(halves)
        seen = []
        while len(seen) < len(table):
            assert frontier(walk) == np.sort(table)[len(seen)]
            cells, distances = take(keys, walk, int(rng.integers(1, 4 * words)))
            assert distances.tolist() == table[cells].tolist()
            seen += cells.tolist()
        assert sorted(seen) == list(range(words * words))
        assert table[seen].tolist() == sorted(table)
        assert frontier(walk) == EXHAUSTED
        assert len(take(keys, walk, 1)[0]) == 0


def test_a_walk_stops_short_of_its_limit_and_can_go_on():
    halves = np.random.default_rng(0).integers(100, size=(2, 32))
    table = np.add.outer(*halves).ravel()
    keys, walk = start(halves)
    assert sorted(take(keys, walk, 1024, 60)[0]) == np.flatnonzero(table < 60).tolist()
    assert sorted(take(keys, walk, 1024)[0]) == np.flatnonzero(table >= 60).tolist()


def test_the_largest_codebook_and_distance_fit():
    halves = np.random.default_rng(0).integers(MAX_DISTANCE - 50, MAX_DISTANCE + 1, size=(2, MAX_WORDS))
    halves[:, -1] = MAX_DISTANCE
    table = np.add.outer(*halves).ravel()
    cells, distances = take(*start(halves), len(table))
    assert np.array_equal(np.sort(cells), np.arange(len(table)))
    assert np.array_equal(distances, table[cells])
    assert (np.diff(distances) >= 0).all()
