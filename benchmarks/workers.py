"""A real broker, and a `reelwatch worker` to measure on it."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from urllib.request import ProxyHandler, build_opener

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measuring import COMMAND, run
from benchmarks.media import Media, Stream
from reelwatch import Catalog
from reelwatch_streams.indexing.catalog_topic import read_origin
from reelwatch_streams.indexing.local_copy import Position
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.settings import KafkaSettings
from tools.broker import Broker

PATIENCE = 300
T = TypeVar("T")


@contextmanager
def running_broker(work: Path) -> Iterator[str]:
    with TemporaryDirectory(dir=work) as folder, Broker(Path(folder)) as broker:
        yield broker.address


class Topics:
    def __init__(self, broker: str, prefix: str) -> None:
        names = [f"{prefix}.{name}" for name in ("segments", "catalog", "alerts", "dead-letters", "state")]
        segments, catalog, alerts, dead_letters, state = names
        self.settings = KafkaSettings((broker,), prefix, segments, catalog, alerts, dead_letters, state, 12, None)
        self.options = ["--broker", broker, "--topic-prefix", prefix]

    def adopt(self, data: Path) -> None:
        """Mark a catalog as a worker's up-to-date copy of the catalog topic, which spares sending it through."""
        with Catalog(data) as catalog, catalog.writer() as writer:
            asyncio.run(prepare_topics(self.settings))
            origin = asyncio.run(read_origin(self.settings, create=True, codebooks=catalog.codebooks))
            writer.advance(Position.of(origin, 0).to_bytes())


class Worker:
    """Returns once it has its partitions."""

    def __init__(self, topics: Topics, process: psutil.Popen, log: Path) -> None:
        self._topics, self._process, self._log = topics, process, log
        self._url = self._says(r"metrics at (\S+)\n")[1]
        self._says("monitoring partitions")

    def _until(self, condition: Callable[[], T | None], pause: float) -> T:
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"the worker got no further: {self._log.read_text()}")
            time.sleep(pause)
        return result

    def _says(self, pattern: str) -> re.Match[str]:
        return self._until(lambda: re.search(pattern, self._log.read_text()), 0.02)

    def metric(self, name: str, **labels: str) -> float:
        with build_opener(ProxyHandler({})).open(self._url) as response:
            families = text_string_to_metric_families(response.read().decode())
        wanted = f"reelwatch_{name}", labels
        return next(one.value for family in families for one in family.samples if (one.name, one.labels) == wanted)

    def wait_for(self, segments: float) -> None:
        """Wait until it has monitored this many since it started."""
        self._until(lambda: self.metric("segments_total") >= segments, 0.5)

    def monitor(self, media: Media, streams: list[Stream], name: str) -> float:
        """Publish the streams, and return the CPU seconds that the worker took over them."""
        segments, before = self.metric("segments_total"), self.cpu()
        run("publish", *media.sources(streams, name), *self._topics.options)
        self.wait_for(segments + sum(len(stream.segments) for stream in streams))
        return self.cpu() - before

    def processes(self) -> list[psutil.Process]:
        return [self._process, *self._process.children()]

    def cpu(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


@contextmanager
def running_worker(topics: Topics, data: Path, *options: str) -> Iterator[Worker]:
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as stderr:
        process = psutil.Popen([*COMMAND, "worker", "--data", str(data), *topics.options, *options], stderr=stderr)
        try:
            yield Worker(topics, process, log)
        finally:
            process.terminate()
            process.wait()
