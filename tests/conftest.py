"""Fixtures that tests of any part may use."""

import gc
import logging
import os
from logging.handlers import BufferingHandler

import pytest

from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_demo
from tests.airing import Studio
from tests.harness import Cluster, Running, invoke, objects
from tests.web import WebServer
from tools.broker import Broker


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "cluster", "secured"} & set(item.fixturenames):
            item.add_marker("server")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """A real Kafka broker that all tests share: use topic names of your own, and `start` it again after a `stop`."""
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's references and streams, and the truth about what airs in them. Read only."""
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def web(tmp_path):
    """A web server that serves the test's `tmp_path` at `.url`."""
    with WebServer(tmp_path) as server:
        yield server


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in [name for name in os.environ if name.startswith("REELWATCH_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def demo_catalog(demo, tmp_path_factory):
    """A local catalog of the demo's references. Read only."""
    data = tmp_path_factory.mktemp("catalog")
    assert invoke("add", *demo.references, "--data", data).exit_code == 0
    return data


@pytest.fixture(scope="session")
def demo_events(demo, demo_catalog):
    """The alerts of an undisturbed embedded run over the demo's streams."""
    result = invoke("watch", *demo.streams, "--data", demo_catalog, "--json", "--no-metrics")
    assert result.exit_code == 0, result.stderr
    return objects(result.stdout)


@pytest.fixture(scope="session")
def channel_one(demo):
    """The segments of a stream that airs balloon-advert at 5-15 s and kite-trailer at 22.6-34.6 s."""
    return list(read_segments(str(demo.streams[0])))


@pytest.fixture
def start(tmp_path):
    """Starts commands in the background, and ends whichever still run after the test."""
    started = []

    def start(*arguments):
        started.append(Running(tmp_path, *arguments))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()
        command.process.wait()
        print(command.stderr)


@pytest.fixture
def cluster(broker):
    return Cluster(broker.address)


@pytest.fixture
def studio(tmp_path):
    made = Studio(tmp_path)
    with made.catalog:
        yield made


@pytest.fixture(scope="module", autouse=True)
def no_forgotten_failures():
    """asyncio reports a failure that nobody awaited only when it is collected, which could be in any later test."""
    complaints = BufferingHandler(capacity=10_000)
    logging.getLogger("asyncio").addHandler(complaints)
    yield
    gc.collect()
    logging.getLogger("asyncio").removeHandler(complaints)
    assert not [text for record in complaints.buffer if "never retrieved" in (text := record.getMessage())]
