import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from rocksdict import Rdict

from reelwatch.catalog import Catalog
from reelwatch.index.codebook import Codebooks
from reelwatch.model.errors import CatalogError
from reelwatch.store import keys, merge
from reelwatch.store.reader import Store
from tests.index import planted
from tests.index.planted import blocks, put, stage
from tests.store.looking import searchable, stored


def test_a_reference_appears_whole_at_its_commit(catalog, rng):
    with catalog.writer() as writer:
        reference = stage(writer, "a", "1", blocks(rng, 3))
        assert (catalog.references(), searchable(catalog)) == ([], {})
        writer.commit(reference)
        assert (catalog.references(), searchable(catalog)) == ([reference], {"a": 3})


def test_a_replacement_takes_over_at_its_commit_and_not_before(catalog, rng):
    with catalog.writer() as writer:
        old = put(writer, "a", blocks(rng, 3))
        new = stage(writer, "a", "2", blocks(rng, 2))
        with pytest.raises(CatalogError, match="block 2 of reference 'a' is missing"):
            writer.commit(replace(new, blocks=3), position=b"lost")
        assert (catalog.get("a"), searchable(catalog), catalog.position) == (old, {"a": 3}, None)
        writer.commit(new)
    assert (catalog.get("a"), searchable(catalog)) == (new, {"a": 2})
    assert len(stored(catalog, keys.BLOCK)) == 2 * 3


def test_repeating_a_change_does_nothing(catalog, rng):
    parts = blocks(rng, 2)
    with catalog.writer() as writer:
        stage(writer, "a", "1", parts)
        put(writer, "a", parts)
        assert catalog.refresh()
        put(writer, "a", parts)
        writer.drop_block("a", "1", 0)
    assert not catalog.refresh()
    assert searchable(catalog) == {"a": 2}
    assert len(stored(catalog, keys.BLOCK)) == 2 * 3


def test_removal_takes_all_of_one_id_and_nothing_of_others(catalog, rng):
    with catalog.writer() as writer:
        put(writer, "a", blocks(rng, 2))
        stage(writer, "a", "2", blocks(rng, 1))
        others = [stage(writer, id, "1", blocks(rng, 1)) for id in ("ab", 'a","2', "ä")]
    catalog.remove("a")
    with catalog.writer() as writer:
        for reference in others:
            writer.commit(reference)
    assert searchable(catalog) == {reference.id: 1 for reference in others}
    assert (len(stored(catalog, keys.BLOCK)), stored(catalog, keys.STAGED)) == (3 * 3, [])
    with pytest.raises(CatalogError, match="no reference 'a'"):
        catalog.remove("a")


def test_every_kind_of_write_stores_its_position(catalog, rng):
    with catalog.writer() as writer:
        reference = stage(writer, "a", "1", blocks(rng, 1))
        writes = [
            lambda position: writer.put_block("b", "1", 0, planted.block(rng).to_bytes(), position=position),
            lambda position: writer.put_block("b", "1", 0, planted.block(rng).to_bytes(), position=position),
            lambda position: writer.drop_block("b", "1", 0, position=position),
            lambda position: writer.commit(reference, position=position),
            lambda position: writer.remove("unknown", position=position),
            writer.advance,
        ]
        for number, write in enumerate(writes):
            write(b"%d" % number)
            assert catalog.position == b"%d" % number
    assert stored(catalog, keys.STAGED) == []


def test_a_reader_that_looked_in_on_a_writer_sees_what_it_did_afterwards(catalog, rng):
    with catalog.writer() as writer:
        put(writer, "a", blocks(rng, 1), position=b"1")
        assert searchable(catalog) == {"a": 1}
        put(writer, "b", blocks(rng, 1))
        writer.remove("a", position=b"2")
    assert (catalog.get("a"), catalog.position, searchable(catalog)) == (None, b"2", {"b": 1})


def test_a_reader_further_behind_than_the_log_catches_up(catalog, rng, monkeypatch):
    monkeypatch.setattr(keys, "LOG_LENGTH", 4)
    for count in 3, 4, 5, 9:
        before = searchable(catalog)
        with catalog.writer() as writer:
            for number in range(count):
                put(writer, f"{count}-{number}", blocks(rng, 1))
        assert searchable(catalog) == before | {f"{count}-{number}": 1 for number in range(count)}
    assert len(stored(catalog, keys.LOG)) == 4


def test_a_killed_writer_leaves_what_it_committed_and_frees_the_lock(catalog, rng):
    with catalog.writer() as writer:
        kept = stage(writer, "kept", "1", blocks(rng, 2))
        stage(writer, "half", "1", blocks(rng, 1))
    script = f"""
import os, pathlib, sys
from reelwatch.store.writer import open_writer
from reelwatch.model.reference import Reference
from reelwatch.model.policy import Policy
with open_writer(pathlib.Path(sys.argv[1])) as writer:
    writer.commit({kept!r}, position=b"7")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script, catalog.path], check=False).returncode == -9
    assert (searchable(catalog), catalog.position) == ({"kept": 2}, b"7")
    with catalog.writer() as writer:
        put(writer, "later", blocks(rng, 1))
    assert searchable(catalog) == {"kept": 2, "later": 1}


def test_reopening_finds_files_recent_changes_and_the_codebook(catalog, rng):
    with catalog.writer() as writer:
        put(writer, "filed", blocks(rng, merge.MIN_BLOCKS))
    assert catalog.merge()
    assert not catalog.merge()
    with catalog.writer() as writer:
        put(writer, "recent", blocks(rng, 1))
    catalog.close()
    with Catalog(catalog.path) as again:
        assert searchable(again) == {"filed": merge.MIN_BLOCKS, "recent": 1}
        assert len(again.clusters().files) == 1
        assert again.codebooks.digest == planted.codebooks().digest


def test_references_removed_or_replaced_during_a_merge_stay_gone(catalog, rng, monkeypatch):
    with catalog.writer() as writer:
        for id in "abc":
            put(writer, id, blocks(rng, merge.MIN_BLOCKS))
    read_block, pending = merge.read_block, [True]

    def read_after_changes(store, serial):
        if pending and pending.pop():
            catalog.remove("a")
            with catalog.writer() as writer:
                put(writer, "b", blocks(rng, 1), "2")
        return read_block(store, serial)

    monkeypatch.setattr(merge, "read_block", read_after_changes)
    for dead in 2 * merge.MIN_BLOCKS, 0:
        assert catalog.merge()
        assert searchable(catalog) == {"b": 1, "c": merge.MIN_BLOCKS}
        assert len(catalog.clusters().dead) == len(stored(catalog, keys.REMOVED)) == dead


def test_threads_add_and_remove_at_once(catalog, rng):
    parts = blocks(rng, 12)

    def churn(name):
        for number in range(6):
            with catalog.writer() as writer:
                put(writer, f"{name}{number}", parts)
            if number % 2:
                catalog.remove(f"{name}{number - 1}")

    catalog.clusters()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, "xyz"))
    assert searchable(catalog) == {f"{name}{number}": 12 for name in "xyz" for number in (1, 3, 5)}


def test_references_that_come_and_go_between_merges_leave_nothing(catalog, rng):
    for _ in range(4):
        with catalog.writer() as writer:
            put(writer, "a", blocks(rng, merge.MIN_BLOCKS // 4))
        catalog.remove("a")
    assert stored(catalog, keys.REMOVED) == stored(catalog, keys.BLOCK) == []


def test_readers_leave_no_files(catalog):
    before = set(catalog.path.rglob("*"))
    for _ in range(3):
        Store(catalog.path).close()
    assert set(catalog.path.rglob("*")) == before


def test_bad_blocks_are_refused(catalog, rng):
    good = planted.block(rng)
    bad = {
        b"text": "not a reelwatch fingerprint block",
        good.to_bytes()[:-200]: "damaged",
        replace(good, point_codes=good.point_codes[1:]).to_bytes(): "damaged",
        replace(good, frame_times=good.frame_times.reshape(-1, 1)).to_bytes(): "damaged",
        replace(good, frame_cells=good.frame_cells + planted.WORDS**2).to_bytes(): "another codebook",
        good.to_bytes().replace(b'"format":2', b'"format":9', 1): "has format 9",
    }
    with catalog.writer() as writer:
        for data, cause in bad.items():
            with pytest.raises(CatalogError, match=cause):
                writer.put_block("a", "1", 0, data, position=b"1")
    assert (catalog.position, stored(catalog, keys.BLOCK)) == (None, [])


def test_another_format_is_refused(catalog):
    database = Rdict(str(catalog.path / keys.DATABASE), keys.options())
    database[keys.FORMAT_KEY] = b"99"
    database.close()
    for opening in lambda: Catalog(catalog.path), lambda: Store(catalog.path), lambda: catalog.remove("a"):
        with pytest.raises(CatalogError, match="has format 99 and this reelwatch reads format 1 and 2"):
            opening()


def test_another_codebook_is_refused(catalog):
    with pytest.raises(CatalogError, match="another codebook"):
        Catalog(catalog.path, Codebooks.default())
    Catalog(catalog.path, planted.codebooks()).close()


def test_a_missing_or_damaged_catalog_is_named(catalog, rng, tmp_path):
    with pytest.raises(CatalogError, match="there is no catalog at"):
        Store(tmp_path / "nothing")
    assert not (tmp_path / "nothing").exists()
    (tmp_path / "file").touch()
    with pytest.raises(CatalogError, match="file cannot be used"):
        Catalog(tmp_path / "file")
    (catalog.path / keys.DATABASE / "CURRENT").unlink()
    with pytest.raises(CatalogError, match="catalog cannot be used"):
        Catalog(catalog.path)
