"""The agents on Kafka."""

import asyncio
import logging
from contextlib import aclosing
from typing import Any

from reelwatch.model.updates import Batch
from reelwatch_streams.app.agents import Agents
from reelwatch_streams.app.catalog_gate import CatalogGate
from reelwatch_streams.app.faust_hooks import KafkaApp
from reelwatch_streams.delivery.kafka_transport import KafkaTransport
from reelwatch_streams.indexing.catalog_topic import read_origin
from reelwatch_streams.indexing.follower import CatalogFollower
from reelwatch_streams.indexing.local_copy import claiming_copy
from reelwatch_streams.indexing.sharing import LearnedWriter
from reelwatch_streams.kafka.check import require_worker_rights
from reelwatch_streams.kafka.clients import MAX_RECORD_BYTES, faust_options
from reelwatch_streams.kafka.outages import patient_connections, patiently
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.ops.backlog import watch_backlog
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import KafkaSettings, MonitorSettings
from reelwatch_streams.support.tasks import race

log = logging.getLogger(__name__)


class WorkerApp(KafkaApp):
    def __init__(self, settings: KafkaSettings, session_timeout: int) -> None:
        super().__init__(
            settings.group,
            **faust_options(settings),
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,  # with no tables, this has Kafka's round-robin assignor share out partitions
            broker_session_timeout=session_timeout,
            broker_heartbeat_interval=min(1, session_timeout / 4),
            broker_commit_interval=1,
            stream_recovery_delay=0,
            broker_check_crcs=False,  # costly on video, and the decoder trusts no segment anyway
            consumer_max_fetch_size=4 * 2**20,  # per partition; a broker sends a larger record on its own
            consumer_metadata_max_age_ms=2000,  # how soon partitions that are added get a worker
            producer_max_request_size=MAX_RECORD_BYTES + 2**20,
        )


async def work(kafka: KafkaSettings, settings: MonitorSettings, metrics: Metrics, stop: asyncio.Event) -> None:
    """Monitor the group's share of the streams until `stop` is set."""
    app = WorkerApp(kafka, settings.session_timeout)
    transport = KafkaTransport(app, kafka)
    sharing = LearnedWriter(kafka)
    agents = Agents(app, app.topic(kafka.segments), transport, settings, metrics, sharing.write)
    gate = CatalogGate(agents.pipeline, metrics)
    running = False

    async def give_up_partitions(*_: Any, **__: Any) -> None:
        await agents.pipeline.release()

    async def take_partitions(*_: Any, **__: Any) -> None:
        partitions = sorted(tp.partition for tp in app.consumer.assignment())
        await agents.pipeline.assign(await transport.load(), partitions)
        metrics.health.joined(partitions)
        log.info("monitoring partitions %s of %s", partitions, kafka.segments)

    async def apply(batch: Batch) -> None:
        """The index agent takes over once the app runs."""
        await (agents.index if running else agents.indexer.apply)(batch)

    async def monitor() -> None:
        nonlocal running
        # Joining the group comes last, so that no stream waits for this worker to get ready.
        await gate.currency.wait()
        log.info("%s is up to date with %s", settings.data, kafka.catalog)
        metrics.health.phase = "warming up"
        await agents.pipeline.pool.start()
        metrics.health.phase = "joining the group"
        with patient_connections():
            await app.start()
        running = True
        await agents.forget_expired()

    async def run() -> None:
        await prepare_topics(kafka)
        await require_worker_rights(kafka, settings.session_timeout)
        # From here on, a broker that goes away is waited for.
        metrics.health.phase = "catching up with the catalog"
        origin = await patiently(lambda: read_origin(kafka, create=True))
        with claiming_copy(settings.data, origin):
            metrics.health.catalog = gate.currency
            follower = CatalogFollower(kafka, settings.data, origin, apply, gate)
            await race(follower.follow(), monitor())

    agents.catalog_current = gate.currency.wait
    app.on_partitions_revoked.connect(give_up_partitions)
    app.on_rebalance_complete.connect(take_partitions)
    async with aclosing(sharing):
        await agents.run(lambda: race(run(), watch_backlog(kafka, metrics), stop.wait()))
