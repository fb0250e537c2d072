"""A catalog topic that Kafka has really compacted."""

import json

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reelwatch import Catalog
from reelwatch.synthetic import write_video
from tests.airing import footage
from tests.harness import Cluster, Running, until
from tools.broker import Broker

EAGER = {
    "cleanup.policy": "compact",
    "segment.ms": "100",
    "delete.retention.ms": "1",
    "min.cleanable.dirty.ratio": "0.0001",
    "min.compaction.lag.ms": "0",
}


@pytest.fixture
def cluster(tmp_path):
    with Broker(tmp_path / "kafka", properties={"log.cleaner.backoff.ms": "100"}) as broker:
        yield Cluster(broker.address)


def test_workers_that_were_away_or_have_an_empty_disk_end_with_the_right_references(cluster, tmp_path):
    clips = {name: write_video(tmp_path / f"{name}.mp4", footage(n, 4, (192, 108))) for n, name in enumerate("abcde")}

    def held(data):
        worker = Running(tmp_path, "worker", "--data", data, "--no-metrics", "--processes", 1, *cluster.options)
        try:
            worker.says("monitoring partitions")
        finally:
            worker.stop()
        with Catalog(tmp_path / data) as catalog:
            found = {name: catalog.search(clip, top=1) for name, clip in clips.items()}
        return {name: best[0].reference for name, best in found.items() if best and best[0].verified}

    cluster.run("add", clips["a"], clips["b"], clips["c"])
    assert held("away") == {"a": "a", "b": "b", "c": "c"}
    topic = ConfigResource(ConfigResourceType.TOPIC, cluster.topic("catalog"), EAGER)
    cluster.administer(lambda admin: admin.alter_configs([topic]))
    cluster.run("remove", "a")
    cluster.run("add", clips["d"], "--id", "b", "--replace")

    def compacted():
        cluster.run("add", clips["e"])  # the newest log segment is never compacted, so keep starting others
        cluster.run("remove", "e")
        blocks = [
            key[1] for key in (json.loads(record.key) for record in cluster.records("catalog")) if key[0] == "block"
        ]
        return "a" not in blocks and blocks.count("b") == 1

    until(compacted)
    assert held("away") == held("empty") == {"c": "c", "d": "b"}
