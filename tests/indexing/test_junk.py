"""Records in the catalog and listing topics that cannot be used, on the real broker."""

import asyncio
import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from reelwatch import Catalog
from reelwatch_streams.indexing import catalog_topic
from reelwatch_streams.indexing.follower import update_copy
from reelwatch_streams.indexing.ledger import Unfinished
from reelwatch_streams.indexing.local_copy import read_copy
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.wire.records import Payload
from tests.harness import ended, invoke, objects
from tests.indexing.topics import air, clip, configure, listed, matched, outcome
from tests.ops.probing import probe

JUNK = [
    Payload(b"hello", b"world", {}),
    Payload(b"", b"", {"format": None}),
    Payload(b'["manifest","\\ud800"]', b"{}", {}),
    Payload(b"[" * 100_000, b"{}", {}),
    Payload(b'["manifest","x"]', b"{not json", {}),
    Payload(b'["manifest","x"]', b"[1,2]", {}),
    Payload(b'["manifest","x"]', b'{"id":"y","version":"v","duration":1,"aspect":1,"blocks":1}', {}),
    Payload(b'["block","x","v",0]', b"not a block", {}),
    Payload(b'["codebooks"]', b"not a codebook", {"catalog-id": b"other"}),
]


def payloads(cluster, topic="catalog"):
    return [Payload(record.key, record.value, dict(record.headers)) for record in cluster.records(topic)]


def copied(cluster, data):
    asyncio.run(update_copy(cluster.settings, data))
    return read_copy(data)


def warned(stderr, topic):
    return [int(offset) for offset in re.findall(rf"passed over offset (\d+) of the topic {topic}:", stderr)]


def test_a_worker_passes_over_junk_and_says_what_it_lacks_until_that_is_mended(cluster, start, footage_folder):
    def launch():
        worker = start("worker", "--metrics-port", 0, "--processes", 1, *cluster.options)
        worker.says("monitoring partitions")
        return worker

    asyncio.run(prepare_topics(cluster.settings))
    cluster.send("catalog", JUNK)
    cluster.run("add", clip(footage_folder, 1), "--id", "one")
    origin, block, reference = payloads(cluster)[len(JUNK) :]
    worker = launch()
    cluster.send("catalog", [*JUNK, replace(origin, headers={"catalog-id": b"second"})])
    worker.until(lambda: worker.metrics()["reelwatch_catalog_passed_over_records_total"] == 19)
    assert warned(worker.stderr, cluster.topic("catalog")) == [*range(9), *range(12, 22)]
    assert probe(worker, "/readyz") == (200, "ok") and worker.metrics()["reelwatch_catalog_whole"] == 1
    worker.until(lambda: payloads(cluster)[-1] == origin)  # so that compaction keeps the true codebooks

    def renamed(payload, **changes):
        key, value = payload.key.replace(b'"one"', b'"two"'), payload.value.replace(b'"one"', b'"two"')
        return replace(payload, **{"key": key, "value": value} | changes)

    later = Payload(b'["manifest","later"]', b"\x00", {"format": b"99"})
    cluster.send("catalog", [renamed(block, value=block.value[:2000]), renamed(reference), later])
    worker.until(lambda: "lacks 'later', 'two'" in probe(worker, "/readyz")[1])
    assert worker.stop() == 0

    worker = launch()
    status, reason = probe(worker, "/readyz")
    assert status == 503 and "lacks 'later', 'two'" in reason and "format 99" in reason
    assert probe(worker, "/healthz")[0] == 200 and worker.metrics()["reelwatch_catalog_whole"] == 0
    air(cluster, footage_folder, "meanwhile")
    events = outcome(cluster, worker, "meanwhile")
    assert {event["data"]["reason"] for event in events if event["type"].endswith(".gap")} == {"catalog"}
    assert [match["reference"] for match in ended(events)] == ["one"]
    cluster.run("remove", "later")
    worker.until(lambda: "lacks 'two' (block 0 is damaged or missing)" in probe(worker, "/readyz")[1])
    cluster.run("add", clip(footage_folder, 2), "--id", "two")
    worker.until(lambda: probe(worker, "/readyz") == (200, "ok"))
    air(cluster, footage_folder, "tv")
    assert matched(cluster, worker, "tv") == ["one", "two"]


@pytest.mark.parametrize("damage", ["block", "tombstone", "reference", "format", "codebook"])
def test_a_reference_that_was_overwritten_is_lacking_until_it_is_added_again(
    cluster, footage_folder, tmp_path, monkeypatch, damage
):
    monkeypatch.setattr(catalog_topic, "LISTING_EVERY_BYTES", 1)
    video = clip(footage_folder, 1)
    cluster.run("add", video, "--id", "one", "--authorized", "tv")
    before = cluster.run("list", "--json")
    _, block, reference = payloads(cluster)
    bad = {
        "block": replace(block, value=b"junk"),
        "tombstone": replace(block, value=None),
        "reference": replace(reference, value=b"junk"),
        "format": replace(reference, headers={"format": b"99"}),
        "codebook": replace(reference, headers={"codebook": b"0123"}),
    }
    cluster.send("catalog", [bad[damage]])
    assert "the catalog lacks 'one'" in invoke("list", *cluster.options).stderr
    assert copied(cluster, tmp_path).position.unfinished.faults.keys() == {"one"}

    assert objects(cluster.run("add", video, "--id", "one", "--json"))[0]["outcome"] == "added"
    result = invoke("list", "--json", *cluster.options)
    assert (result.stdout, result.stderr) == (before, "")
    copy = copied(cluster, tmp_path)
    assert copy.references[0].policy.authorized and copy.position.unfinished == Unfinished()


def test_a_null_key_from_before_the_topic_was_compacted_is_passed_over(cluster, footage_folder):
    cluster.create("catalog", 1, {"cleanup.policy": "delete"})
    cluster.send("catalog", [Payload(None, b"junk", {})])
    configure(cluster, "catalog", {"cleanup.policy": "compact"})
    result = invoke("add", clip(footage_folder, 1), "--id", "one", *cluster.options)
    assert warned(result.stderr, cluster.topic("catalog")) == [0] and listed(cluster) == ["one"]


def test_unknown_fields_and_headers_are_read(cluster, footage_folder, tmp_path):
    cluster.run("add", clip(footage_folder, 1), "--id", "one")
    reference = payloads(cluster)[-1]
    fields = json.loads(reference.value) | {"sound": [1], "policy": {"min_seconds": 3, "mood": "calm"}}
    cluster.send("catalog", [Payload(reference.key, json.dumps(fields).encode(), {"format": b"1", "new": b"\xff"})])
    result = invoke("list", "--json", *cluster.options)
    assert objects(result.stdout)[0]["policy"]["min_seconds"] == 3 and not result.stderr
    assert copied(cluster, tmp_path).references[0].policy.min_seconds == 3


def test_junk_in_the_listing_topic_costs_only_time(cluster, footage_folder, monkeypatch):
    monkeypatch.setattr(catalog_topic, "LISTING_EVERY_BYTES", 1)
    cluster.run("add", clip(footage_folder, 1), "--id", "one")
    (listing,) = payloads(cluster, "catalog-listing")
    texts = b"[]", b'{"offset":3,"references":[{}]}', b'{"offset":99,"references":[]}'
    for junk in JUNK[0], *(replace(listing, value=value) for value in (None, b"x", *map(zlib.compress, texts))):
        cluster.send("catalog-listing", [junk])
        assert listed(cluster) == ["one"]


def test_a_copy_with_the_short_position_reads_the_topic_again_to_learn_what_it_lacks(cluster, footage_folder):
    video = clip(footage_folder, 1)
    cluster.run("add", video, "--id", "one")
    asyncio.run(update_copy(cluster.settings, Path("copy")))
    origin, _, reference = payloads(cluster)
    cluster.send("catalog", [Payload(b'["manifest","two"]', reference.value.replace(b'"one"', b'"two"'), {})])
    with Catalog("copy") as catalog, catalog.writer() as writer:
        writer.advance(origin.headers["catalog-id"] + b"@4")
    result = invoke("search", video, "--data", "copy", "--json", *cluster.options)
    assert "lacks 'two'" in result.stderr and "building it again" not in result.stderr
    assert objects(result.stdout)[0]["reference"] == "one"
