"""Prometheus metrics."""

import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reelwatch.model.errors import CatalogError
from reelwatch.store.reader import Store
from reelwatch_streams.delivery.protocol import Reply
from reelwatch_streams.delivery.state import StreamState
from reelwatch_streams.ops.health import Health
from reelwatch_streams.settings import STUCK_SECONDS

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
        self._alerts = counter("alerts", "Alerts delivered.", "kind")
        self._dead_letters = counter("dead_letters", "Records that could not be used.")
        self._last_segment = gauge(
            "stream_last_segment_timestamp_seconds", "When a segment of the stream was last monitored.", "stream"
        )
        self._lag = Histogram(
            "reelwatch_lag_seconds",
            "From a record's timestamp to the delivery of what came of it.",
            buckets=_LAG_BUCKETS,
            registry=registry,
        )
        for kind in ("started", "updated", "ended"):
            self._alerts.labels(kind)

    def observe(self, reply: Reply, state: StreamState | None, lag: float) -> None:
        self._lag.observe(max(0.0, lag))
        if reply.stats:  # a monitor process has answered, so it is warm
            self.health.monitoring()
        for name, counter in self._counts.items():
            if count := reply.stats.get(name):
                counter.inc(count)
        for stage, seconds in reply.stats.get("stage_seconds", {}).items():
            self._stages.labels(stage).inc(seconds)
        for alert in reply.alerts:
            self._alerts.labels(alert.kind).inc()
        if reply.error:
            self._dead_letters.inc()
        if state and state.last is None:
            self.forget(state.stream)
        elif state and not reply.error:
            self._last_segment.labels(state.stream).set(time.time())

    def forget(self, stream: str) -> None:
        self._last_segment.remove(stream)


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
