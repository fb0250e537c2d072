"""Shard files are derived, so whatever happens to one, searches give the same answers."""

import os
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest

from reelwatch.catalog import Catalog
from reelwatch.index import shard_file
from reelwatch.index.neighbours import Effort, find_neighbours
from reelwatch.store import keys, merge, values
from reelwatch.store.reader import Store
from tests.harness import PATIENCE
from tests.index import planted


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def flip_a_bit(path):
    overwrite(path, path.stat().st_size - 200, bytes([path.read_bytes()[-200] ^ 1]))


def flip_a_bit_and_keep_the_times(path):
    status = path.stat()
    flip_a_bit(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def give_another_format(path):
    """As a later reelwatch would write it, with a right checksum."""
    data = path.read_bytes().replace(b'"format":1', b'"format":9', 1)
    path.with_name(name := f"later-{zlib.crc32(data):08x}.shard").write_bytes(data)
    with Catalog(path.parents[1]) as catalog, catalog.writer() as writer:
        writer.set_shards([name], writer.removed_blocks(), values.Filed())


IN_PLACE = {
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": lambda path: overwrite(path, 0, bytes(path.stat().st_size)),
    "zeroed in part": lambda path: overwrite(path, 4096, bytes(8192)),
    "flipped": flip_a_bit,
}
DAMAGE = IN_PLACE | {
    "flipped, same times": flip_a_bit_and_keep_the_times,
    "deleted": lambda path: path.unlink(),
    "no folder": lambda path: shutil.rmtree(path.parent),
    "another format": give_another_format,
}


def answers(catalog):
    vectors = catalog.codebooks.features.project(planted.vectors(np.random.default_rng(1), 20))
    near = find_neighbours(catalog.clusters(), vectors, Effort(200, 300, neighbours=6, radius=2.0))
    return sorted(zip(near.features.tolist(), near.keyframes.tolist(), near.distances.tolist(), strict=True))


def build(path):
    """Make a catalog of one shard file, with a removed reference in it. Returns the file and the right answers."""
    rng = np.random.default_rng(0)
    with Catalog(path, planted.codebooks()) as catalog:
        with catalog.writer() as writer:
            planted.put(writer, "a", planted.blocks(rng, 40))
            planted.put(writer, "gone", planted.blocks(rng, 2))
        catalog.merge()
        catalog.remove("gone")
        (file,) = (path / keys.SHARDS).iterdir()
        right = answers(catalog)
    assert len(right) >= 100
    return file, right


def assert_rebuilt(path, damaged):
    with Store(path) as store:
        (name,) = store.shard_names()
    assert name != damaged.name
    assert [file.name for folder in (keys.SHARDS, keys.VERIFIED) for file in (path / folder).iterdir()] == [name] * 2


@pytest.mark.parametrize("finder", ["reader", "merge"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_built_again(tmp_path, caplog, damage, finder):
    file, right = build(tmp_path)
    DAMAGE[damage](file)
    with Catalog(tmp_path) as catalog:
        assert catalog.merge() if finder == "merge" else catalog.clusters().files
        assert_rebuilt(tmp_path, file)
        assert answers(catalog) == right
    (note,) = caplog.messages
    assert note.startswith("building the shard")


@pytest.mark.parametrize("damage", IN_PLACE)
def test_damage_to_a_mapped_file_is_mended_before_the_next_search(tmp_path, damage):
    file, right = build(tmp_path)
    with Catalog(tmp_path) as catalog:
        catalog.clusters()
        catalog.refresh()
        IN_PLACE[damage](file)
        assert answers(catalog) == right
    assert_rebuilt(tmp_path, file)


def test_processes_that_find_the_damage_together_build_it_once(tmp_path):
    file, _ = build(tmp_path)
    IN_PLACE["zeroed"](file)
    script = """
import sys
from reelwatch.store.catalog import StoredCatalog
with StoredCatalog(sys.argv[1]) as catalog:
    print(flush=True)
    input()
    print(*catalog.clusters().files, catalog.clusters().keyframes)
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    readers = [subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) for _ in range(3)]
    for reader in readers:
        reader.stdout.readline()
    for reader in readers:
        os.write(reader.stdin.fileno(), b"\n")
    said, notes = zip(*(reader.communicate(timeout=PATIENCE) for reader in readers), strict=True)
    (rebuilt,) = (tmp_path / keys.SHARDS).iterdir()
    assert set(said) == {f"{rebuilt.name} 80\n".encode()}
    assert len(b"".join(notes).splitlines()) == 1


def test_a_search_does_not_wait_for_a_long_write(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(merge, "WRITER_PATIENCE", 0.05)
    file, right = build(tmp_path)
    file.unlink()
    with Catalog(tmp_path) as catalog:
        with catalog.writer():
            assert answers(catalog) == right
            catalog.refresh()
        (note,) = caplog.messages
        assert "in memory, as it is missing" in note and "a writer is busy" in note
        assert catalog.merge()
        catalog.refresh()
        assert (answers(catalog), catalog.clusters().deltas) == (right, ())


def test_with_no_room_to_build_a_file_again_a_reader_indexes_it_in_memory(disk, caplog):
    file, right = build(disk.path / "catalog")
    flip_a_bit(file)
    disk.fill()
    with Catalog(disk.path / "catalog") as catalog:
        assert answers(catalog) == right
    assert "in memory" in caplog.messages[-1] and "the disk is full" in caplog.messages[-1]


def test_a_file_is_read_whole_only_when_it_is_new_here_or_its_note_is_old(tmp_path, monkeypatch):
    _, right = build(tmp_path / "catalog")
    read, checksum = [], shard_file._checksum
    monkeypatch.setattr(shard_file, "_checksum", lambda path: read.append(path) or checksum(path))

    def reads(path):
        read.clear()
        with Catalog(path) as catalog:
            assert answers(catalog) == right
            assert not catalog.merge()
        return len(read)

    copy = shutil.copytree(tmp_path / "catalog", tmp_path / "copy")
    assert [reads(tmp_path / "catalog"), reads(copy), reads(copy)] == [0, 1, 0]
    (note,) = (copy / keys.VERIFIED).iterdir()
    os.utime(note, (0, note.stat().st_mtime - shard_file.TRUSTED_SECONDS - 1))
    assert [reads(copy), reads(copy)] == [1, 0]
