"""Readers in several processes follow writers that open, write, merge and close."""

import json
import multiprocessing
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from threading import Event, Timer

import numpy as np

from reelwatch.catalog import Catalog
from reelwatch.store import catalog as store_catalog
from reelwatch.store import keys
from reelwatch.store.reader import Store
from tests.index import planted

IDS = 40


def write(path, seed, rounds):
    """Each change stores, as its position, its number and a checksum of what the catalog then holds."""
    rng = np.random.default_rng(seed)
    parts = planted.blocks(rng, 4)
    with Catalog(path) as catalog:
        for _ in range(rounds):
            with catalog.writer() as writer:
                for _ in range(rng.integers(1, 6)):
                    held, id = {r.id: r.version for r in writer.references()}, f"r{rng.integers(IDS)}"
                    number = writer.revision + 1
                    if id in held and rng.random() < 0.4:
                        del held[id]
                        writer.remove(id, position=stamp(number, held))
                    else:
                        held[id] = str(number)
                        planted.put(writer, id, parts[: rng.integers(1, 5)], held[id], stamp(number, held))
            assert int(catalog.position.split()[0]) >= number
            catalog.merge()


def stamp(number, held):
    return b"%d %d" % (number, zlib.crc32(json.dumps(held, sort_keys=True).encode()))


def read(path, done):
    """Check every view until `done` exists, and return how many there were and the last one's number."""
    views, last = set(), 0
    with Catalog(path) as catalog, Store(path) as store:
        catalog.clusters()
        handles, finished = len(os.listdir("/dev/fd")), False  # noqa: PTH208
        while not finished:
            finished = done.wait(0.002)
            store.refresh()
            catalog.refresh()
            assert store.revision >= last
            if last := store.revision:
                assert store.position == stamp(last, {r.id: r.version for r in store.references()})
                for entry in store.entries():
                    assert store.read(keys.block_key(entry.blocks[-1].serial, 1))
            clusters = catalog.clusters()
            assert clusters.revision >= last
            if clusters.revision == last:
                assert clusters.entries == {entry.reference.id: entry for entry in store.entries()}
            searched = [serial for part in clusters.shards for serial in part.shard.serials[part.alive].tolist()]
            assert sorted(searched) == sorted(clusters.owners)
            views.add(last)
        assert len(os.listdir("/dev/fd")) < handles + 40  # noqa: PTH208
    return len(views), last


def follow(path, rounds, readers):
    Catalog(path, planted.codebooks()).close()
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(readers + 2, context) as pool:
        done = manager.Event()
        reading = [pool.submit(read, path, done) for _ in range(readers)]
        try:
            for writing in [pool.submit(write, path, seed, rounds) for seed in range(2)]:
                writing.result()
        finally:
            done.set()
        return [reader.result() for reader in reading]


def test_readers_only_ever_see_states_that_a_writer_left(tmp_path):
    results = follow(tmp_path, rounds=25, readers=2)
    with Store(tmp_path) as store:
        assert [last for _, last in results] == [store.revision] * 2
        assert {file.name for file in (tmp_path / keys.SHARDS).iterdir()} == set(store.shard_names()) != set()
    assert len(list(tmp_path.rglob("*"))) < 60


def test_a_search_waits_for_a_small_change_however_slow_but_not_for_a_large_one(tmp_path, monkeypatch):
    parts, release = planted.blocks(np.random.default_rng(1), 9), Event()
    catch_up = store_catalog.caught_up
    with Catalog(tmp_path) as reader, Catalog(tmp_path) as other:
        reader.clusters()
        monkeypatch.setattr(store_catalog, "_REFRESH_INTERVAL", 0)
        monkeypatch.setattr(store_catalog, "_PATIENCE", 0)
        monkeypatch.setattr(store_catalog, "_SMALL_PATIENCE", 600)
        monkeypatch.setattr(store_catalog, "caught_up", lambda *known: release.wait() and catch_up(*known))
        with other.writer() as writer:
            planted.put(writer, "small", parts[:2])
        Timer(0.2, release.set).start()
        assert list(reader.clusters().entries) == ["small"]
        release.clear()
        with other.writer() as writer:
            planted.put(writer, "large", parts)
        assert list(reader.clusters().entries) == ["small"]
        release.set()
