"""Lets segments through only while the local catalog is current, and shows what that catalog lacks."""

from prometheus_client import Counter, Gauge

from reelwatch_streams.delivery.pipeline import Pipeline
from reelwatch_streams.indexing.currency import Currency
from reelwatch_streams.ops.metrics import Metrics


class CatalogGate:
    """Stands between the catalog's follower and the monitor agent."""

    def __init__(self, pipeline: Pipeline, metrics: Metrics) -> None:
        self.currency = currency = Currency()
        self._pipeline, self._health = pipeline, metrics.health
        health, registry = metrics.health, metrics.registry
        metrics.catalog_lag.set_function(lambda: currency.lag)
        whole = Gauge("reelwatch_catalog_whole", "0 while the catalog lacks a reference.", registry=registry)
        whole.set_function(lambda: health.catalog_fault is None)
        current = Gauge("reelwatch_catalog_current", "0 while segments wait for the catalog.", registry=registry)
        current.set_function(lambda: currency.current)
        self._passed_over = Counter(
            "reelwatch_catalog_passed_over_records", "Catalog records that could not be used.", registry=registry
        )

    async def finish(self) -> None:
        await self._pipeline.finish()

    async def refresh(self) -> None:
        await self._pipeline.pool.refresh()

    def report(self, fault: str | None, passed_over: int) -> None:
        self._health.catalog_fault = fault
        self._passed_over.inc(passed_over)
