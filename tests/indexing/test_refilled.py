"""A catalog topic that is deleted and filled again under a worker, and a copy that cannot be written."""

import asyncio
import signal
from dataclasses import replace

import pytest
from filelock import FileLock

from reelwatch import Catalog
from reelwatch.index.codebook import Codebooks
from reelwatch_streams.indexing.catalog_topic import read_origin
from reelwatch_streams.indexing.currency import FRESH_SECONDS
from reelwatch_streams.indexing.follower import update_copy
from reelwatch_streams.kafka import identity
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.wire.records import Payload
from tests.harness import until
from tests.indexing.topics import air, clip, delete, matched
from tests.ops.probing import probe


@pytest.fixture
def launch(cluster, start):
    def launch():
        worker = start("worker", "--data", "copy", "--metrics-port", 0, "--processes", 1, *cluster.options)
        worker.says("monitoring partitions")
        return worker

    return launch


@pytest.fixture
def add(cluster, footage_folder):
    return lambda *seeds, options=(): cluster.run("add", *(clip(footage_folder, seed) for seed in seeds), *options)


def test_a_paused_worker_matches_against_the_new_catalog_alone(cluster, launch, add, footage_folder):
    add(1, 2)
    worker = launch()
    for stream, seeds in {"as-many": [3, 4], "fewer": [1], "more": [2, 3, 4]}.items():
        worker.process.send_signal(signal.SIGSTOP)
        stale = identity.now() + FRESH_SECONDS
        delete(cluster, "catalog")
        add(*seeds)
        air(cluster, footage_folder, stream)
        until(lambda stale=stale: identity.now() > stale)
        worker.process.send_signal(signal.SIGCONT)
        assert matched(cluster, worker, stream) == [f"clip-{seed}" for seed in seeds]
    assert worker.stop() == 0


def test_a_running_worker_holds_segments_while_there_is_no_catalog(cluster, launch, add, footage_folder, tmp_path):
    def hold(worker, stream):
        delete(cluster, "catalog")
        worker.until(lambda: probe(worker, "/readyz") == (503, f"there is no catalog topic {cluster.topic('catalog')}"))
        air(cluster, footage_folder, stream)
        worker.until(lambda: worker.metrics()["reelwatch_backlog_records"] == 13)
        assert probe(worker, "/healthz")[0] == 200 and worker.metrics()["reelwatch_catalog_current"] == 0
        assert stream not in {event["data"]["stream"] for event in cluster.events()}

    add(1)
    worker = launch()
    hold(worker, "tv")
    assert worker.stop() == 0

    default = Codebooks.default()
    other = replace(default, frames=replace(default.frames, words=default.frames.words[:, :, ::-1]))
    (tmp_path / "other.codebook").write_bytes(other.to_bytes())
    add(2, options=["--codebook", "other.codebook"])
    worker = launch()
    assert matched(cluster, worker, "tv") == ["clip-2"]

    hold(worker, "again")
    asyncio.run(prepare_topics(cluster.settings))
    asyncio.run(read_origin(cluster.settings, create=True, codebooks=other))
    worker.until(lambda: "is being filled again" in probe(worker, "/readyz")[1])
    add(1, 4)
    assert matched(cluster, worker, "again") == ["clip-1", "clip-4"]

    delete(cluster, "catalog")
    add(3)
    assert worker.wait() == 1 and "made anew with another codebook" in worker.stderr.splitlines()[-1]
    assert "Traceback" not in worker.stderr


@pytest.mark.parametrize("has_topic_ids", [True, False])
def test_a_catalog_restored_with_the_same_catalog_id_is_read_anew(cluster, add, tmp_path, monkeypatch, has_topic_ids):
    if not has_topic_ids:
        monkeypatch.setattr(identity._MetadataStruct, "API_VERSION", 999)
    add(1)
    asyncio.run(update_copy(cluster.settings, tmp_path / "copy"))
    add(2)
    origin, _, _, *second = (Payload(one.key, one.value, dict(one.headers)) for one in cluster.records("catalog"))
    delete(cluster, "catalog")
    asyncio.run(prepare_topics(cluster.settings))
    cluster.send("catalog", [origin, *second])
    asyncio.run(update_copy(cluster.settings, tmp_path / "copy"))
    with Catalog(tmp_path / "copy") as catalog:
        assert [reference.id for reference in catalog.references()] == ["clip-2"]


def test_a_stuck_write_shows_as_lag_and_a_failed_one_ends_the_worker(cluster, launch, add, footage_folder, tmp_path):
    add(1)
    worker = launch()
    with FileLock(tmp_path / "copy/writer.lock"):
        add(2)
        add(3)
        worker.until(lambda: worker.metrics()["reelwatch_catalog_lag_records"] == 4)
        worker.until(lambda: worker.metrics()["reelwatch_catalog_current"] == 0)
        air(cluster, footage_folder, "tv")
    assert matched(cluster, worker, "tv") == ["clip-1", "clip-2", "clip-3"]
    assert worker.metrics()["reelwatch_catalog_lag_records"] == 0

    with FileLock(tmp_path / "copy/writer.lock"):
        (tmp_path / "copy/rocksdb/LOCK").unlink()
        (tmp_path / "copy/rocksdb/LOCK").mkdir()
        add(4)
    assert worker.wait() == 1
    assert "the catalog at copy cannot be" in worker.stderr.splitlines()[-1] and "Traceback" not in worker.stderr
