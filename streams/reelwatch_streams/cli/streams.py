"""watch, publish, worker and alerts: the commands that run for as long as their streams do."""

import logging
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from reelwatch_streams.cli import options
from reelwatch_streams.cli.catalog import open_store
from reelwatch_streams.cli.output import print_event, print_json, report_client_errors, say
from reelwatch_streams.cli.sourcing import Sourcing, sourcing
from reelwatch_streams.settings import SESSION_TIMEOUT, KafkaSettings, MonitorSettings
from reelwatch_streams.support.text import plural

if TYPE_CHECKING:
    import asyncio

    from reelwatch_streams.ops.metrics import Metrics

log = logging.getLogger(__name__)

T = TypeVar("T")


@click.command()
@sourcing
@options.monitoring(options.data())
@options.as_json
@options.option(
    "--explain", is_flag=True, help="Say of each stretch that did not match what turned its candidates down."
)
@options.metrics
def watch(
    sourcing: Sourcing,
    settings: MonitorSettings,
    as_json: bool,
    explain: bool,
    serve_metrics: bool,
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Watch files and live streams with no broker, and print alerts.

    Each source is a stream, named after the source's stem unless NAME= says otherwise.
    """
    from reelwatch_streams.app import embedded
    from reelwatch_streams.indexing.scratch import clear_learned, learning_for_a_run

    if sourcing.absent:
        raise click.UsageError(f"--original {sourcing.absent[0]!r} is not the name of any of the streams")
    settings, reading = replace(settings, explain=explain), sourcing.reading(settings.data)
    if not reading.learn:
        clear_learned(settings.data)
        with open_store(settings.data) as store:
            if store.empty:
                log.warning("the catalog at %s is empty; nothing will match until references are added", settings.data)
    metrics = _metrics(settings, serve_metrics, metrics_host, metrics_port)
    on_event = print_json if as_json else print_event
    with learning_for_a_run(settings.data) if reading.learn else nullcontext():
        whole = run_until_stopped(
            lambda stop: embedded.watch(sourcing.steer, settings, metrics, on_event, stop, reading)
        )
    if not (whole and sourcing.all_listed()):
        sys.exit(1)


@click.command()
@sourcing
@options.as_json
@options.kafka(required=True)
def publish(sourcing: Sourcing, as_json: bool, kafka: KafkaSettings) -> None:
    """Send files and live streams to Kafka, as segments for workers."""
    from reelwatch_streams.publish import publisher

    for name in sourcing.absent:
        log.info("the original %r is none of these streams, so another publisher must send it with --learn", name)
    home = os.path.expanduser("~")  # noqa: PTH111 - Path raises for a user with no home
    state = Path(os.environ.get("XDG_STATE_HOME") or f"{home}/.local/state", "reelwatch")
    reading = sourcing.reading(state, scope=" ".join([*sorted(kafka.brokers), kafka.segments]))
    counts, whole = run_until_stopped(lambda stop: publisher.publish(kafka, sourcing.steer, stop, reading), kafka)
    for stream in counts:
        if as_json:
            print_json({"stream": stream, "segments": counts[stream], "topic": kafka.segments})
        else:
            say(f"{stream}: {plural(counts[stream], 'segment')} sent to {kafka.segments}")
    if not (whole and sourcing.all_listed()):
        sys.exit(1)


@click.command()
@options.monitoring(options.data(options.WORKER_DATA, "The folder for this worker's own copy of the catalog."))
@options.option(
    "--session-timeout",
    type=click.IntRange(1, 55),
    default=SESSION_TIMEOUT,
    metavar="SECONDS",
    help="How long after this worker dies its streams move to another.",
)
@options.option("--json", is_flag=True, expose_value=False, hidden=True)  # a worker prints nothing on stdout
@options.metrics
@options.kafka(required=True)
def worker(
    settings: MonitorSettings, serve_metrics: bool, metrics_host: str, metrics_port: int | None, kafka: KafkaSettings
) -> None:
    """Monitor segments from Kafka, sharing the streams with other workers."""
    from reelwatch_streams.app.worker import work

    report_client_errors()
    metrics = _metrics(settings, serve_metrics, metrics_host, metrics_port)
    run_until_stopped(lambda stop: work(kafka, settings, metrics, stop), kafka)


@click.command()
@options.option("--from-start", is_flag=True, help="Begin with the oldest alert that the topic holds.")
@options.option("--follow/--no-follow", default=True, help="Wait for more alerts at the end of the topic.")
@options.as_json
@options.kafka(required=True)
def alerts(from_start: bool, follow: bool, as_json: bool, kafka: KafkaSettings) -> None:
    """Print the alerts that workers raise."""
    from reelwatch_streams.kafka.alerts import read_alerts
    from reelwatch_streams.support.tasks import race

    on_event = print_json if as_json else print_event
    run_until_stopped(
        lambda stop: race(read_alerts(kafka, on_event, from_start=from_start, follow=follow), stop.wait()), kafka
    )


def run_until_stopped(job: Callable[["asyncio.Event"], Awaitable[T]], kafka: KafkaSettings | None = None) -> T:
    """Run a job, giving it the event that SIGINT and SIGTERM set."""
    import asyncio

    from reelwatch_streams.kafka.clients import plain_errors
    from reelwatch_streams.support.tasks import stop_on_signal

    async def run() -> T:
        return await job(stop_on_signal())

    with plain_errors(kafka) if kafka else nullcontext():
        return asyncio.run(run())


def _metrics(settings: MonitorSettings, serve: bool, host: str, port: int | None) -> "Metrics":
    from reelwatch_streams.ops import endpoints
    from reelwatch_streams.ops.metrics import Metrics

    metrics = Metrics(settings.data, settings.stuck_after)
    if serve:
        log.info("metrics at %s", endpoints.serve(metrics.registry, metrics.health, host, port))
    return metrics
