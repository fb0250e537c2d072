"""Prometheus metrics."""

import logging
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reelwatch.model.alert import AlertKind
from reelwatch.model.errors import CatalogError
from reelwatch.store.reader import Store
from reelwatch_streams.ops.health import Health
from reelwatch_streams.settings import STUCK_SECONDS
from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.notices import DownReason, GapReason

log = logging.getLogger(__name__)

_COUNTS = {
    "segments": "Segments monitored.",
    "video_seconds": "Seconds of video monitored.",
    "gap_seconds": "Seconds of stream time for which no usable video came.",
    "candidates": "Candidates that search proposed.",
    "matches": "Matches found.",
    "models": "Models that the top-K search could have scored.",
    "models_scored": "Models that it scored in full; it pruned the rest.",
}
_LAG_BUCKETS = 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800


class Metrics:
    def __init__(self, data: Path, stuck_after: float = STUCK_SECONDS) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.health = health = Health(stuck_after)
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_CatalogSize(data))

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"reelwatch_{name}", text, labels, registry=registry)

        def counter_by(label: str, values: object, name: str, text: str) -> Counter:
            made = counter(name, text, label)
            for value in get_args(values):
                made.labels(value)
            return made

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"reelwatch_{name}", text, labels, registry=registry)

        gauge("ready", "1 while /readyz succeeds.").set_function(lambda: not health.why_not_ready())
        gauge("healthy", "1 while /healthz succeeds.").set_function(lambda: not health.why_unhealthy())
        gauge("partitions", "Partitions that this worker monitors.").set_function(lambda: len(health.partitions or ()))
        self.backlog = gauge("backlog_records", "Records in this worker's partitions that are not yet committed.")
        self.restarts = counter("monitor_restarts", "Monitor processes that died or hung.")
        self.catalog_lag = gauge("catalog_lag_records", "Offsets of the catalog topic not yet read.")
        self._counts = {name: counter(name, text) for name, text in _COUNTS.items()}
        self._stages = counter("stage_seconds", "Time spent in each stage of monitoring.", "stage")
        self._alerts = counter_by("kind", AlertKind, "alerts", "Alerts delivered.")
        self._downs = counter_by("reason", DownReason, "stream_downs", "Times that a stream went down.")
        self._gaps = counter_by("reason", GapReason, "stream_gaps", "Gaps reported.")
        self._gap_seconds = counter_by("reason", GapReason, "stream_gap_seconds", "Their length in stream time.")
        self.dead_letters = counter("dead_letters", "Records that could not be used.")
        self.skipped = counter("skipped_segments", "Segments skipped for their lag.")
        self.lag = Histogram(
            "reelwatch_lag_seconds",
            "From a record's timestamp to the delivery of what came of it.",
            buckets=_LAG_BUCKETS,
            registry=registry,
        )

    def count_work(self, stats: Mapping[str, Any]) -> None:
        """Add the fields of the library's Stats."""
        if stats:  # a monitor process has answered, so it is warm
            self.health.monitoring()
        for name, counter in self._counts.items():
            if count := stats.get(name):
                counter.inc(count)
        for stage, seconds in stats.get("stage_seconds", {}).items():
            self._stages.labels(stage).inc(seconds)

    def count_event(self, event: Event) -> None:
        kind, data = event["type"].rpartition(".")[2], event["data"]
        if kind == "down":
            self._downs.labels(data["reason"]).inc()
        elif kind == "gap":
            self._gaps.labels(data["reason"]).inc()
            self._gap_seconds.labels(data["reason"]).inc(data["stream_end"] - data["stream_start"])
        elif kind != "up":
            self._alerts.labels(kind).inc()


class _CatalogSize(Collector):
    """Reads the catalog when scraped, and counts again only after it has changed."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._store: Store | None = None
        self._lock = threading.Lock()
        self._references, self._seconds = 0, 0.0

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._lock:
            try:
                if self._store is None or self._store.refresh():
                    self._store = self._store or Store(self._data)
                    references = self._store.references()
                    self._references, self._seconds = len(references), sum(item.duration for item in references)
            except CatalogError as error:  # a new worker has not made it yet
                log.debug("%s", error)
        yield GaugeMetricFamily("reelwatch_catalog_references", "References in the catalog.", self._references)
        yield GaugeMetricFamily("reelwatch_catalog_video_seconds", "Their total duration.", self._seconds)
