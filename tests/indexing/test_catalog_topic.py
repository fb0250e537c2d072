"""add, remove, list and search on the real broker."""

import asyncio
import json

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reelwatch_streams.indexing import catalog_topic, ledger
from reelwatch_streams.indexing.follower import update_copy
from reelwatch_streams.kafka.topics import wanted
from reelwatch_streams.wire.records import Payload
from tests.harness import Cluster, invoke, objects


def copied(cluster, data):
    asyncio.run(update_copy(cluster.settings, data))
    return objects(invoke("list", "--data", data, "--json").stdout)


def test_the_topic_holds_codebooks_blocks_references_and_tombstones_in_order(cluster, demo, tmp_path):
    first, second = demo.references[2], demo.references[0]
    assert cluster.topic("catalog") in cluster.run("add", first, "--id", "advert")
    assert "unchanged" in cluster.run("add", first, "--id", "advert")
    (old,) = copied(cluster, tmp_path / "copy")
    assert invoke("add", second, "--id", "advert", *cluster.options).exit_code == 1
    cluster.run("add", second, "--id", "advert", "--replace")
    (new,) = objects(cluster.run("list", "--json"))
    assert copied(cluster, tmp_path / "copy") == [new] != [old]
    cluster.run("remove", "advert")
    assert invoke("remove", "advert", *cluster.options).exit_code == 1
    assert objects(cluster.run("list", "--json")) == copied(cluster, tmp_path / "copy") == []

    records = cluster.records("catalog")
    old_block, new_block = (["block", "advert", reference["version"], 0] for reference in (old, new))
    manifest = ["manifest", "advert"]
    assert [(json.loads(record.key), record.value is not None) for record in records] == [
        (["codebooks"], True),
        *[(old_block, True), (manifest, True)],
        *[(new_block, True), (manifest, True), (old_block, False)],
        *[(manifest, True), (new_block, False)],
    ]
    assert [int(dict(record.headers)["format"]) for record in records] == [1, 2, 2, 2, 2, 1, 1, 1]


def test_topics_are_created_with_their_settings(cluster, demo):
    cluster.run("publish", demo.references[2])
    topics = {topic["topic"]: topic for topic in cluster.administer(lambda admin: admin.describe_topics())}
    for name, (partitions, config) in wanted(cluster.settings).items():
        resource = ConfigResource(ConfigResourceType.TOPIC, name, dict.fromkeys(config))
        (response,) = cluster.administer(lambda admin, resource=resource: admin.describe_configs([resource]))
        assert {entry[0]: entry[1] for entry in response.resources[0][4]} == {k: str(v) for k, v in config.items()}
        assert len(topics[name]["partitions"]) == partitions


@pytest.mark.parametrize(("partitions", "policy", "cause"), [(2, "compact", "2 partitions"), (1, "delete", "=delete")])
def test_a_catalog_topic_that_would_lose_references_is_refused(cluster, demo, partitions, policy, cause):
    cluster.create("catalog", partitions, {"cleanup.policy": policy})
    result = invoke("add", demo.references[2], *cluster.options)
    assert result.exit_code == 1 and cause in result.stderr


def test_listing_a_mistyped_topic_is_an_error_and_creates_nothing(cluster):
    result = invoke("list", *cluster.options)
    assert result.exit_code == 1 and "there is no catalog topic" in result.stderr
    assert not [name for name in cluster.administer(lambda admin: admin.list_topics()) if cluster.prefix in name]


def test_a_listing_spares_readers_the_blocks_before_it(cluster, demo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(catalog_topic, "LISTING_EVERY_BYTES", 1)
        cluster.run("add", *demo.references[1:])
    listed = len(cluster.records("catalog"))
    cluster.run("remove", "kite-trailer")

    offsets, decode = [], ledger.decode
    monkeypatch.setattr(ledger, "decode", lambda one, origin: offsets.append(one.offset) or decode(one, origin))
    assert [reference["id"] for reference in objects(cluster.run("list", "--json"))] == ["valley-promo"]
    assert offsets == [listed, listed + 1]


def test_codebooks_of_another_format_are_refused_and_not_replaced(cluster, demo):
    cluster.create("catalog", 1, {"cleanup.policy": "compact"})
    cluster.send("catalog", [Payload(b'["codebooks"]', b"{}", {"format": b"99"})])
    result = invoke("add", demo.references[2], *cluster.options)
    assert result.exit_code == 1 and "format 99" in result.stderr and len(cluster.records("catalog")) == 1


def test_a_copy_follows_one_topic_and_never_overwrites_a_local_catalog(cluster, demo, demo_catalog, tmp_path):
    other = Cluster(cluster.address)
    cluster.run("add", demo.references[2])
    other.run("add", demo.references[0])
    best = objects(cluster.run("search", demo.references[2], "--data", tmp_path / "copy", "--json"))[0]
    assert best["reference"] == "valley-promo"
    assert [reference["id"] for reference in copied(other, tmp_path / "copy")] == ["balloon-advert"]
    assert "--broker" in invoke("remove", "balloon-advert", "--data", tmp_path / "copy").stderr

    refused = invoke("search", demo.references[2], "--data", demo_catalog, *cluster.options)
    assert refused.exit_code == 1 and "added locally" in refused.stderr
    assert len(objects(invoke("list", "--data", demo_catalog, "--json").stdout)) == 3
