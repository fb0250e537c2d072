"""What other people's producers and administrators do to the topics."""

import asyncio
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewPartitions

from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.ops.backlog import watch_backlog
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.wire.records import Payload
from tests.app.groups import aired, partitions
from tests.harness import PATIENCE, Cluster, objects
from tests.indexing.topics import broadcast, clip, matched

CODECS = "gzip", "lz4", "snappy", "zstd"
SOURCES = Path(__file__).parents[2] / "docs/sources.md"


def send_compressed(cluster, name, payloads, codec):
    async def send():
        async with AIOKafkaProducer(bootstrap_servers=cluster.address, compression_type=codec) as producer:
            for item in payloads:
                await producer.send_and_wait(cluster.topic(name), item.value, item.key, headers=[*item.headers.items()])

    asyncio.run(send())


def test_every_topic_may_be_compressed_in_any_way(cluster, start, tmp_path):
    plain = Cluster(cluster.address)
    plain.run("add", *(clip(tmp_path, seed) for seed in (1, 2, 3, 4)))
    for name, codec in {"alerts": "snappy", "state": "lz4", "dead-letters": "zstd"}.items():
        cluster.create(name, 1, {"compression.type": codec})
    asyncio.run(prepare_topics(cluster.settings))
    records = [Payload(record.key, record.value, dict(record.headers)) for record in plain.records("catalog")]
    for number, record in enumerate(records):
        send_compressed(cluster, "catalog", [record], CODECS[-number % 4])
    assert cluster.run("list", "--json") == plain.run("list", "--json")

    worker = start("worker", "--no-metrics", "--processes", 1, *cluster.options)
    for codec in CODECS:
        send_compressed(cluster, "segments", aired(broadcast(tmp_path), codec, end=True), codec)
    for codec in CODECS:
        assert matched(cluster, worker, codec) == ["clip-1", "clip-2", "clip-3", "clip-4"]
    assert objects(cluster.run("alerts", "--from-start", "--no-follow", "--json")) == cluster.events()


def test_added_partitions_count_in_the_backlog_until_a_worker_takes_them(cluster, start, tmp_path):
    async def backlog_of_a_worker_with_the_old_partitions():
        metrics = Metrics(tmp_path)
        metrics.health.joined([0, 1, 2, 3])
        watching = asyncio.create_task(watch_backlog(cluster.settings, metrics))
        async with asyncio.timeout(PATIENCE):
            while not (records := metrics.registry.get_sample_value("reelwatch_backlog_records")):
                await asyncio.sleep(0.05)
        watching.cancel()
        return records

    cluster.run("add", clip(tmp_path, 1))
    segments = broadcast(tmp_path)
    worker = start("worker", "--metrics-port", 0, "--processes", 1, *cluster.options)
    cluster.send("segments", aired(segments[:2], "tv"), partition=0)
    worker.until(lambda: any(event["type"] == "reelwatch.match.started" for event in cluster.events()))
    worker.process.send_signal(signal.SIGSTOP)
    cluster.administer(lambda admin: admin.create_partitions({cluster.topic("segments"): NewPartitions(6)}))
    cluster.send("segments", aired(segments[2:], "tv", end=True), partition=5)
    assert asyncio.run(backlog_of_a_worker_with_the_old_partitions()) in (11, 13)  # the first two may be uncommitted
    worker.process.send_signal(signal.SIGCONT)
    assert matched(cluster, worker, "tv") == ["clip-1"]  # aiokafka's default of 5 minutes is past the test's patience
    assert partitions(worker) == [0, 1, 2, 3, 4, 5]
    worker.until(lambda: worker.metrics()["reelwatch_backlog_records"] == 0)


@pytest.mark.tools
def test_kcat_as_the_docs_show_it_picks_the_partition_that_publish_does(cluster, tmp_path):
    video, streams = clip(tmp_path, 1), ["news", "sport", "one", "two", "télé", "channel-5"]
    cluster.run("publish", *(f"{stream}={video}" for stream in streams))
    settings = [word for setting in re.findall(r"-X (\S+)", SOURCES.read_text()) for word in ("-X", setting)]
    kcat = ["kcat", "-b", cluster.address, "-t", cluster.topic("segments")]
    for stream in streams:
        subprocess.run([*kcat, "-P", "-k", stream, *settings, video], check=True)
    places = subprocess.run([*kcat, "-C", "-e", "-q", "-f", r"%k %p\n"], capture_output=True, check=True).stdout
    assert sorted(Counter(places.splitlines()).values()) == [4] * len(streams)
