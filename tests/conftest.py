"""Fixtures that tests of any part may use."""

import pytest

from reelwatch.synthetic import write_demo
from tests.web import WebServer
from tools.broker import Broker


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
