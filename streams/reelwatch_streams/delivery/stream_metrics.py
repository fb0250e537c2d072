"""Prometheus metrics of which streams are watched, and of what was not."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge

from reelwatch_streams.delivery.state import MAX_DOWN_STREAMS, StreamState
from reelwatch_streams.delivery.step import Outcome
from reelwatch_streams.wire.notices import Down, DownReason, Gap, GapReason, Notice


class StreamMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, text: str, reasons: object) -> Counter:
            made = Counter(f"reelwatch_{name}", text, ["reason"], registry=registry)
            for reason in get_args(reasons):
                made.labels(reason)
            return made

        self._up = Gauge(
            "reelwatch_stream_up", "1 while the stream is watched, 0 while it is down.", ["stream"], registry=registry
        )
        self._downs = counter("stream_downs", "Times that a stream went down.", DownReason)
        self._gaps = counter("stream_gaps", "Gaps reported.", GapReason)
        self._gap_seconds = counter("stream_gap_seconds", "Their length in stream time.", GapReason)
        self._skipped = Counter("reelwatch_skipped_segments", "Segments skipped for their lag.", registry=registry)
        self._down: dict[str, None] = {}

    def observe(self, outcome: Outcome) -> None:
        self._skipped.inc(outcome.skipped)
        for data in (item.data for item in outcome.news if isinstance(item, Notice)):
            if isinstance(data, Down):
                self._downs.labels(data.reason).inc()
            elif isinstance(data, Gap):
                self._gaps.labels(data.reason).inc()
                self._gap_seconds.labels(data.reason).inc(data.stream_end - data.stream_start)
        if outcome.state:
            self.show(outcome.state)

    def show(self, state: StreamState) -> None:
        status = state.coverage.status
        if status in ("new", "ended"):
            self.forget(state.stream)
            return
        self._up.labels(state.stream).set(status == "up")
        self._down.pop(state.stream, None)
        if status != "up":
            self._down[state.stream] = None
            if len(self._down) > MAX_DOWN_STREAMS:
                self.forget(next(iter(self._down)))

    def forget(self, stream: str) -> None:
        self._down.pop(stream, None)
        self._up.remove(stream)
