"""On a full disk a command succeeds or says that the disk is full. It loses nothing, and works again with room."""

import threading
from dataclasses import replace

import pytest

from reelwatch import Catalog
from reelwatch.fingerprint.block import join_chunks
from reelwatch.model.errors import CatalogError
from reelwatch.store.reader import Store
from reelwatch.synthetic import write_video
from tests.airing import footage
from tests.harness import PATIENCE, ended, invoke, objects
from tests.index import planted

FULL = "Error: the disk is full, so the catalog at"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [write_video(folder / f"clip{seed}.mp4", footage(seed, 10, (192, 108))) for seed in range(5)]


def finishes(work):
    """Fails, where a writer that hangs would hold up the whole suite."""
    results = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(PATIENCE)
    assert results, "it hung or raised"
    return results[0]


def heavy(rng, size):
    strip, ends = join_chunks([rng.bytes(size)])
    return replace(planted.block(rng), strip=strip, strip_ends=ends)


def held(data):
    with Store(data) as store:
        return {reference.id: reference for reference in store.references()}


def test_policy_changes_with_no_room_to_compact(disk, rng):
    data = disk.path / "catalog"
    with Catalog(data, planted.codebooks()) as catalog, catalog.writer() as writer:
        planted.put(writer, "a", [heavy(rng, 900_000)])
    disk.fill(leaving=400_000)

    def change(seconds):
        return finishes(lambda: invoke("policy", "a", "--min-seconds", seconds / 10, "--data", data))

    last = 0
    while (result := change(last + 1)).exit_code == 0:
        last += 1
    assert result.exit_code == 1 and result.stderr.startswith(FULL) and result.stderr.count("\n") == 1
    assert last > 10 and held(data)["a"].policy.min_seconds == last / 10
    disk.make_room()
    assert change(99).exit_code == 0
    assert held(data)["a"].policy.min_seconds == 9.9


@pytest.mark.parametrize("room", [0, 12_000, 30_000, 60_000, 120_000, 250_000, 500_000])
def test_wherever_a_write_or_a_merge_runs_out_of_room(disk, rng, room):
    written = set()

    def fill_up():
        with pytest.raises(CatalogError, match=r"^the disk is full"):
            while True:
                with Catalog(disk.path / "catalog", planted.codebooks()) as catalog:
                    with catalog.writer() as writer:
                        for _ in range(8):
                            written.add(planted.put(writer, f"r{len(written)}", [heavy(rng, 4000)]).id)
                    catalog.merge()
        return True

    disk.fill(leaving=room)
    finishes(fill_up)
    disk.make_room()
    with Catalog(disk.path / "catalog", planted.codebooks()) as catalog:
        with catalog.writer() as writer:
            planted.put(writer, "later", planted.blocks(rng, 32))
        assert catalog.merge()
        assert catalog.clusters().entries.keys() >= written | {"later"}


def test_add(disk, clips):
    data = disk.path / "catalog"
    assert invoke("add", clips[0], "--data", data).exit_code == 0
    disk.fill(leaving=280_000)  # a clip takes about 110 kB
    result = finishes(lambda: invoke("add", *clips, "--data", data, "--json"))
    assert result.exit_code == 1 and result.stderr.startswith(FULL) and result.stderr.count("\n") == 1
    reported = {added["id"] for added in objects(result.stdout)}
    assert 1 < len(reported) < len(clips) and held(data).keys() == reported
    disk.make_room()
    assert invoke("add", *clips, "--data", data).exit_code == 0
    assert len(held(data)) == len(clips)


def test_watch_that_learns(disk, clips, start):
    data = disk.path / "catalog"
    Catalog(data).close()
    disk.fill(leaving=80_000)
    watch = start("watch", "--learn", "1h", *clips, "--data", data, "--no-metrics", "--processes", 1)
    assert watch.wait() == 1
    assert watch.stderr.startswith(FULL) and watch.stderr.count("\n") == 1, watch.stderr
    disk.make_room()
    assert invoke("add", clips[0], "--data", data).exit_code == 0


def test_a_worker_stops_and_misses_nothing_once_it_has_room(disk, clips, cluster, start):
    command = "worker", "--data", disk.path / "copy", "--no-metrics", "--processes", 1, *cluster.options
    cluster.run("add", clips[0])
    worker = start(*command)
    worker.says("monitoring partitions")
    disk.fill()
    cluster.run("add", clips[1])
    assert worker.wait() == 1
    assert worker.stderr.splitlines()[-1].startswith(FULL) and "Traceback" not in worker.stderr, worker.stderr
    cluster.run("publish", clips[1])
    disk.make_room()
    worker = start(*command)
    assert [match["reference"] for match in worker.until(lambda: ended(cluster.events()))] == ["clip1"]
    assert worker.stop() == 0
