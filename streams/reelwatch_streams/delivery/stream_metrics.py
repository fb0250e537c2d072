"""The Prometheus gauges that have a line for each stream. They are read off the streams when scraped."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reelwatch_streams.delivery.streams import Streams


class StreamMetrics(Collector):
    def __init__(self, streams: Streams) -> None:
        self._streams = streams

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, text: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"reelwatch_stream_{name}", text, labels=["stream"])

        up = gauge("up", "1 while the stream is watched, 0 while it is not.")
        last = gauge("last_segment_timestamp_seconds", "When a segment of the stream was last monitored.")
        for stream in self._streams:
            state, monitored_at = stream.state, stream.monitored_at
            log = state.watch_log
            if self._streams.owns(state.partition) and log.status not in ("new", "ended"):
                watched = log.status == "up" and not log.catalog_fault and log.loss != "set_aside"
                up.add_metric([stream.name], float(watched))
            if monitored_at is not None:
                last.add_metric([stream.name], monitored_at)
        yield from (up, last)
