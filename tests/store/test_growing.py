"""A catalog that changes a little at a time, as it does while a stream is learned."""

from dataclasses import replace

import pytest

from reelwatch.catalog import Catalog
from reelwatch.model.policy import Policy
from reelwatch.model.reference import Learned, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate
from reelwatch.store import keys, merge, values
from reelwatch.store.records import Records
from tests.index import planted
from tests.index.planted import blocks, put
from tests.store.looking import searchable, stored

ID = "learned:a"


def learning(rng, numbers, memory):
    """The updates of a stream that remembers so many blocks."""
    for number in numbers:
        first = max(number + 1 - memory, 0)
        yield BlockUpdate(ID, "a", number, planted.block(rng, first=100 * number).to_bytes())
        size = 10.0 * (number + 1), 1.5, number + 1 - first
        yield ReferenceUpdate(ID, Reference(ID, "a", *size, first_block=first, learned=Learned("a", "e", 0.0)))


def summary(clusters):
    alive = sorted(serial for part in clusters.shards for serial in part.shard.serials[part.alive].tolist())
    dead_points = [array.tolist() for array in clusters.dead_points or ()]
    return clusters.entries, dict(clusters.owners), alive, clusters.keyframes, dead_points


def test_a_reader_that_follows_a_learned_stream_agrees_with_one_that_opens_afresh(catalog, rng):
    catalog.clusters()
    start, dead = 0, []
    for stop in 1, 2, 40, 61, 62, 63, 66, 100, 101, 170:
        catalog.learn(list(learning(rng, range(start, stop), memory=60)))
        clusters, start = catalog.clusters(), stop
        assert [placed.first // 100 for placed in clusters.entries[ID].blocks] == list(range(stop))[-60:]
        assert clusters.keyframes == 2 * min(stop, 60)
        with Catalog(catalog.path) as fresh:
            assert summary(clusters) == summary(fresh.clusters())
        dead.append(len(clusters.dead))
    assert dead[3:7] == [1, 2, 3, 6]
    assert len(stored(catalog, keys.PLACED)) == 60
    catalog.remove(ID)
    assert stored(catalog, keys.PLACED) == stored(catalog, keys.BLOCK) == stored(catalog, keys.REMOVED) == []


def test_a_stream_that_is_removed_and_learned_again_between_two_looks_has_its_new_blocks(catalog, rng):
    catalog.learn(list(learning(rng, range(3), memory=9)))
    catalog.clusters()
    with catalog.writer() as writer:
        for update in ReferenceUpdate(ID, None), *learning(rng, range(4), memory=9):
            writer.apply(update)
    assert searchable(catalog) == {ID: 4}
    assert [placed.serial for placed in catalog.clusters().entries[ID].blocks] == [3, 4, 5, 6]


def test_learning_a_block_reads_as_little_late_as_early(tmp_path, rng, monkeypatch):
    """The writer, the question of a merge and a reader's catch-up together, once the stream has begun to forget."""
    read, decode = [], values.Codec.decode
    monkeypatch.setattr(values.Codec, "decode", lambda self, data: read.append(len(data)) or decode(self, data))
    costs = []
    for memory in 100, 800:
        with Catalog(tmp_path / str(memory), planted.codebooks()) as catalog:
            catalog.learn(list(learning(rng, range(memory), memory)))
            catalog.clusters()
            read.clear()
            catalog.learn(list(learning(rng, [memory], memory)))
            costs.append((len(read), sum(read)))
            assert searchable(catalog) == {ID: memory}
    assert costs[1] == (costs[0][0], pytest.approx(costs[0][1], rel=0.1))


def test_a_stream_with_a_short_memory_leaves_no_trail(catalog, rng):
    for start in range(0, 120, 4):
        catalog.learn(list(learning(rng, range(start, start + 4), memory=2)))
    assert len(stored(catalog, keys.REMOVED)) < merge.MIN_BLOCKS


def test_policy_changes_between_additions_do_not_put_off_a_merge(catalog, rng):
    with catalog.writer() as writer:
        filed = put(writer, "filed", blocks(rng, merge.MIN_BLOCKS))
    assert catalog.merge()
    with catalog.writer() as writer:
        put(writer, "new", blocks(rng, merge.MIN_BLOCKS))
        writer.commit(replace(filed, policy=Policy(min_seconds=3)))
    assert catalog.merge()


def test_metadata_that_is_not_unicode_is_kept(catalog, rng):
    with catalog.writer() as writer:
        put(writer, "a", blocks(rng, 1))
    catalog.set_policy("a", Policy({"title": "caf\udce9"}))
    assert catalog.get("a").policy.metadata == {"title": "caf\udce9"}


def test_records_with_unknown_fields_are_read(catalog, rng):
    with catalog.writer() as writer:
        reference = put(writer, "a", blocks(rng, 1))
        later = writer.read(keys.entry_key("a")).replace(b"]],", b",7]],")[:-1] + b',{"stills":3}]'
        writer._database[keys.entry_key("a")] = later
    assert (catalog.references(), searchable(catalog)) == ([reference], {"a": 1})
    assert values.STAGED.decode(b"[[1, 2, 3, 4, 5], 6.5, 7]").placed.weight == 4


def test_a_merge_comes_due_over_many_small_changes_without_reading_every_entry(catalog, rng, monkeypatch):
    for round in "ab":
        with catalog.writer() as writer:
            for number in range(merge.MIN_BLOCKS - 1):
                put(writer, f"{round}{number}", blocks(rng, 1))
            put(writer, "gone", blocks(rng, 1))
            writer.remove("gone")
        assert not catalog.merge()
        with catalog.writer() as writer:
            put(writer, round, blocks(rng, 1))
        assert catalog.merge()
    with catalog.writer() as writer:
        put(writer, "c", blocks(rng, 1))
    monkeypatch.delattr(Records, "entries")
    assert not catalog.merge()
