"""The health and readiness endpoints and the JSON log, of real commands."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from reelwatch.model.updates import ReferenceUpdate
from reelwatch_streams.indexing import currency as currency_module
from reelwatch_streams.indexing.catalog_topic import read_origin
from reelwatch_streams.indexing.follower import CatalogFollower
from reelwatch_streams.indexing.indexer import Indexer
from reelwatch_streams.indexing.local_copy import claiming_copy
from reelwatch_streams.indexing.sharing import LearnedWriter
from reelwatch_streams.kafka.identity import Look
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.ops import health as health_module
from reelwatch_streams.ops.health import Health
from reelwatch_streams.support.tasks import race
from tests.harness import PATIENCE, invoke, objects
from tests.ops.probing import probe
from tools.broker import free_ports

OK = 200, "ok"


def passes_the_images_health_check(worker):
    dockerfile = (Path(__file__).parents[2] / "deploy/Dockerfile").read_text()
    _, *arguments = json.loads(re.search(r"HEALTHCHECK .*\n +CMD (.*)", dockerfile)[1])
    port = worker.says(r"metrics at \S+:(\d+)")[1]
    return not subprocess.run(
        [sys.executable, *arguments], env=os.environ | {"REELWATCH_METRICS_PORT": port}
    ).returncode


def test_a_worker_is_ready_only_when_warm_and_unhealthy_only_while_stuck(cluster, demo, start):
    cluster.run("add", demo.references[0])
    patience = "--segment-timeout", 600, "--stuck-after", 2
    worker = start("worker", "--metrics-port", 0, "--processes", 1, *patience, "--log-format", "json", *cluster.options)
    worker.until(lambda: probe(worker, "/readyz") == (503, "warming up"))
    assert probe(worker, "/healthz") == OK
    worker.until(lambda: probe(worker, "/readyz") == OK)
    assert worker.children() and probe(worker, "/other")[0] == 404
    assert passes_the_images_health_check(worker)

    (child,) = worker.children()
    os.kill(child, signal.SIGSTOP)
    try:
        cluster.run("publish", demo.streams[0])
        worker.until(lambda: "records are waiting" in probe(worker, "/healthz")[1])
        assert probe(worker, "/healthz")[0] == probe(worker, "/readyz")[0] == 503
        assert not passes_the_images_health_check(worker)
        worker.until(lambda: "reelwatch_backlog_records 0.0" not in probe(worker, "/metrics")[1])
    finally:
        os.kill(child, signal.SIGCONT)
    worker.until(lambda: "reelwatch_backlog_records 0.0" in probe(worker, "/metrics")[1])
    worker.until(lambda: probe(worker, "/healthz") == probe(worker, "/readyz") == OK)

    assert worker.stop() == 0
    entries = objects(worker.stderr)
    assert any(entry["level"] == "info" and "monitoring partitions" in entry["message"] for entry in entries)
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)


def test_a_worker_without_its_broker_is_healthy_but_not_ready(broker, cluster, start):
    """One is monitoring when the broker dies, and one has yet to join. A first write of what is learned waits too."""
    worker = start("worker", "--metrics-port", 0, *cluster.options)
    worker.until(lambda: probe(worker, "/readyz") == OK)
    late = start("worker", "--data", "late", "--metrics-port", 0, *cluster.options)
    (child,) = late.until(late.children)
    os.kill(child, signal.SIGSTOP)
    broker.stop(kill=True)

    async def share():
        async with aclosing(LearnedWriter(cluster.settings)) as writer:
            await writer.write([ReferenceUpdate("learned:gone", None)])

    with ThreadPoolExecutor(1) as pool:
        try:
            os.kill(child, signal.SIGCONT)
            shared = pool.submit(asyncio.run, share())
            late.until(lambda: probe(late, "/readyz") == (503, "joining the group"))
            worker.until(lambda: probe(worker, "/readyz") == (503, "Kafka does not answer"))
            assert probe(worker, "/healthz") == probe(late, "/healthz") == OK
        finally:
            broker.start()
        shared.result()
    for running in worker, late:
        running.until(lambda running=running: probe(running, "/readyz") == OK)
    assert cluster.records("catalog")[-1].key == b'["manifest","learned:gone"]'


def test_a_follower_that_starts_while_the_broker_is_away_waits_for_it(cluster, tmp_path, caplog):
    async def follow():
        await prepare_topics(cluster.settings)
        origin, indexer = await read_origin(cluster.settings, create=True), Indexer(tmp_path)
        host, port = cluster.address.split(":")
        (door,) = free_ports(1)

        async def relay(reader, writer):
            async def pipe(source, sink):
                with closing(sink):
                    while data := await source.read(2**16):
                        sink.write(data)

            answers, requests = await asyncio.open_connection(host, port)
            await asyncio.gather(pipe(reader, requests), pipe(answers, writer), return_exceptions=True)

        async def come_back():
            while "waiting for Kafka" not in caplog.text:
                await asyncio.sleep(0.05)
            async with await asyncio.start_server(relay, host, door):
                await follower.currency.wait()

        with claiming_copy(tmp_path, origin):
            settings = replace(cluster.settings, brokers=(f"{host}:{door}",))
            follower = CatalogFollower(settings, tmp_path, origin, indexer.apply)
            await asyncio.wait_for(race(follower.follow(), come_back()), PATIENCE)
            await indexer.close()
        return follower.currency.offset

    assert asyncio.run(follow()) == 1


def test_watch_is_ready_once_it_monitors(demo, start):
    assert invoke("add", demo.references[0]).exit_code == 0
    watch = start("watch", demo.streams[0], "--realtime", "--metrics-port", 0)
    watch.until(lambda: probe(watch, "/readyz") == OK)
    assert watch.metrics()["reelwatch_segments_total"] > 0


def test_the_last_error_is_json_too():
    result = invoke("list", "--data", "no\nwhere", REELWATCH_LOG_FORMAT="json")
    (entry,) = objects(result.stderr)
    assert result.exit_code == 1 and entry["level"] == "error" and "no\nwhere" in entry["message"]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(health_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_a_backlog_that_the_consumer_never_fetches_is_unhealthy_and_idleness_is_not(clock):
    health = Health(60)
    health.joined([0])
    for backlog, healthy in [(0, True), (0, True), (None, True), (5, True), (9, False), (0, True)]:
        clock.now += 61
        health.looked(backlog)
        assert (health.why_unhealthy() is None) == healthy
    clock.now += 100
    assert "event loop" in health.why_unhealthy()


def test_holding_segments_for_the_catalog_is_healthy_until_its_write_is_stuck(clock, monkeypatch):
    monkeypatch.setattr(currency_module, "now", lambda: clock.now)
    health, currency = Health(60), currency_module.Currency()
    health.catalog, currency.topic_id, currency.writing = currency, "topic", True
    health.joined([0])
    health.begun()
    for offset in range(1, 5):
        clock.now += 50
        currency.saw(Look(clock.now, "topic", 100))
        currency.advance(offset)
        health.looked(5)
        assert (health.why_unhealthy(), health.why_not_ready()) == (None, "catching up with the catalog")
    clock.now += 71
    currency.saw(Look(clock.now, "topic", 200))
    health.looked(5)
    assert "none was written in 71 s" in health.why_unhealthy() and currency.lag == 196
