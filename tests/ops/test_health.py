"""The health and readiness endpoints and the JSON log, of real commands."""

import json
import os
import re
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from reelwatch_streams.ops import health as health_module
from reelwatch_streams.ops.health import Health
from tests.harness import invoke, objects
from tests.ops.probing import probe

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
    worker = start("worker", "--metrics-port", 0, *cluster.options)
    worker.until(lambda: probe(worker, "/readyz") == OK)
    broker.stop(kill=True)
    try:
        worker.until(lambda: probe(worker, "/readyz") == (503, "Kafka does not answer"))
        assert probe(worker, "/healthz") == OK
    finally:
        broker.start()
    worker.until(lambda: probe(worker, "/readyz") == OK)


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
