"""References of format 1 are marked, match as they did, and are upgraded by adding the same file again."""

import asyncio
import hashlib
import json
from dataclasses import replace

import pytest

from reelwatch import Catalog, Monitor
from reelwatch.store import keys
from reelwatch.synthetic import scene, write_video
from reelwatch_streams.indexing import catalog_topic
from reelwatch_streams.indexing.follower import update_copy
from tests.harness import ended, invoke, objects, until
from tests.indexing.topics import air, clip, outcome
from tests.released.samples import load_topics, unpack_folder


def digest(path):
    """A version is this. Another build of the encoder writes other bytes, so the samples are given the new digest."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


@pytest.fixture
def folder(tmp_path):
    data, file = unpack_folder(tmp_path), write_video(tmp_path / "licensed.mp4", scene(2, 5, (192, 108)))
    with Catalog(data) as catalog:
        if (old := catalog.get("licensed")).version != digest(file):
            with catalog.writer() as writer, writer._batch(None) as batch:
                head = writer.head(old.id)._replace(reference=replace(old, version=digest(file)))
                batch.put(keys.entry_key(old.id), head.to_bytes())
    return data, file


def test_in_a_folder_that_a_monitor_has_open(folder):
    data, file = folder
    listing = invoke("list", "--data", data).stdout
    assert listing.count("1 (old)") == 3 and "add the same file again" in listing
    with Catalog(data) as catalog:
        monitor, old = Monitor(catalog), catalog.get("licensed")
        (serial,) = (block.serial for block in catalog.clusters().entries["licensed"].blocks)
        before = list(monitor.watch(file, "before"))[-1].match
        assert (before.reference, before.sound, before.differences) == ("licensed", None, None)

        outcomes = [objects(invoke("add", file, "--data", data, "--json").stdout)[0]["outcome"] for _ in range(2)]
        assert outcomes == ["upgraded", "unchanged"]
        new = catalog.get("licensed")
        assert (new.format, new.version, new.policy) == (2, old.version, old.policy) and not catalog.block(serial)
        after = list(monitor.watch(file, "after"))[-1].match
        assert (after.reference, after.differences) == ("licensed", ())
    formats = {one["id"]: one["format"] for one in objects(invoke("list", "--data", data, "--json").stdout)}
    assert formats == {"filed": 1, "licensed": 2, "recent": 1}


def written(cluster, since):
    records = cluster.records("catalog")[since:]
    return [(json.loads(one.key), one.value is not None, dict(one.headers)["format"]) for one in records]


def test_on_the_topic_under_a_running_worker(cluster, start, tmp_path, monkeypatch):
    file = clip(tmp_path, 1)
    load_topics(cluster, digest(file))
    since, old = len(cluster.records("catalog")), objects(cluster.run("list", "--json"))[0]
    worker = start("worker", *cluster.options, "--data", tmp_path / "worker", "--processes", 1, "--no-metrics")

    def match(stream):
        air(cluster, tmp_path, stream)
        return ended(outcome(cluster, worker, stream))[0]

    before = match("before")
    assert (before["reference"], before["sound"], before["differences"]) == ("café", None, None)

    monkeypatch.setattr(catalog_topic, "LISTING_EVERY_BYTES", 1)
    cluster.run("policy", "replaced", "--min-seconds", 1)
    (added,) = objects(cluster.run("add", file, "--id", "café", "--json", "--data", tmp_path / "worker"))
    assert (added["outcome"], added["twins"]) == ("upgraded", [])
    assert objects(cluster.run("list", "--json"))[0] == old | {"format": 2}
    assert written(cluster, since) == [
        (["manifest", "replaced"], True, b"1"),
        (["block", "café", old["version"], 1], True, b"2"),
        (["manifest", "café"], True, b"2"),
        (["block", "café", old["version"], 0], False, b"1"),
    ]
    assert [dict(one.headers)["format"] for one in cluster.records("catalog-listing")[-2:]] == [b"1", b"2"]
    streams = (f"after-{number}" for number in range(1000))
    after = until(lambda: (found := match(next(streams)))["differences"] is not None and found)
    assert (after["reference"], after["reference_version"]) == ("café", old["version"])
    assert "lacks" not in worker.stderr

    asyncio.run(update_copy(cluster.settings, tmp_path / "fresh"))
    assert invoke("list", "--json", "--data", tmp_path / "fresh").stdout == cluster.run("list", "--json")


def test_the_blocks_of_an_upgrade_that_failed_are_withdrawn(cluster, tmp_path):
    load_topics(cluster)
    with catalog_topic.open_topic_catalog(cluster.settings, create=False) as topic:
        version, block = topic.get("café").version, cluster.records("catalog")[1].value
        topic.put_block("café", version, 1, block)
    assert written(cluster, -1) == [(["block", "café", version, 1], False, b"1")]
