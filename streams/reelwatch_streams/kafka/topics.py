"""The topics, and the settings that they are created with."""

import asyncio
import time
from collections.abc import Iterable, Iterator

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from reelwatch.model.errors import CatalogError, ReelwatchError
from reelwatch_streams.kafka.clients import MAX_RECORD_BYTES, REQUEST_SECONDS, SEE_CHECK, administering
from reelwatch_streams.kafka.creation import create_topics
from reelwatch_streams.settings import KafkaSettings

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
MIB, GIB = 2**20, 2**30
COPIES = 3
RECORD_OVERHEAD = 4096
"""More than a record's key, its headers and its batch take."""


class NoCatalogError(CatalogError):
    """The catalog topic does not exist, or nobody has started a catalog in it."""


def wanted(settings: KafkaSettings) -> dict[str, tuple[int, dict[str, int | str]]]:
    """Each topic's partition count and configuration. Kafka trims and compacts closed log segments only."""
    video: dict[str, int | str] = {
        "cleanup.policy": "delete",
        "compression.type": "producer",
        "segment.bytes": 256 * MIB,
        "segment.ms": 30 * MINUTE,
    }
    latest: dict[str, int | str] = {"segment.bytes": 64 * MIB, "segment.ms": HOUR}
    return {
        settings.segments: (
            settings.partitions,
            video | {"retention.ms": 6 * HOUR, "retention.bytes": 8 * GIB, "max.message.bytes": MAX_RECORD_BYTES},
        ),
        settings.dead_letters: (
            1,
            video | {"retention.ms": 7 * DAY, "retention.bytes": GIB, "max.message.bytes": MAX_RECORD_BYTES + MIB},
        ),
        settings.alerts: (1, {"cleanup.policy": "delete", "retention.ms": 90 * DAY, "retention.bytes": -1}),
        settings.catalog: (1, {"cleanup.policy": "compact", "max.message.bytes": 2 * MIB, "segment.ms": DAY}),
        settings.listing: (1, latest | {"cleanup.policy": "compact", "max.message.bytes": 32 * MIB}),
        settings.state: (
            1,
            latest | {"cleanup.policy": "compact,delete", "retention.ms": 7 * DAY, "max.message.bytes": 16 * MIB},
        ),
    }


async def prepare_topics(settings: KafkaSettings, *, create: bool = True) -> dict[str, int]:
    """Create the topics that are missing, check the others, and return each one's partition count.

    A command that only reads the catalog passes `create=False`, so that a mistyped name is an error.
    """
    async with administering(settings) as admin:
        present = await _partition_counts(admin)
        if not create and settings.catalog not in present:
            raise NoCatalogError(f"there is no catalog topic {settings.catalog} at {','.join(settings.brokers)}")
        if missing := {name: topic for name, topic in wanted(settings).items() if name not in present}:
            copies = settings.replication or min(COPIES, len((await admin.describe_cluster())["brokers"]))
            await create_topics(admin, missing, copies)
            deadline = time.monotonic() + REQUEST_SECONDS
            while unseen := set(missing) - (present := await _partition_counts(admin)).keys():
                if time.monotonic() > deadline:
                    raise ReelwatchError(f"cannot see the topic {min(unseen)}; {SEE_CHECK}")
                await asyncio.sleep(0.05)
        await _check(admin, settings, present)
        return present


async def record_room(settings: KafkaSettings, topic: str) -> int:
    """The largest value that a topic takes. Where the cluster does not tell, the size that was asked for."""
    async with administering(settings) as admin:
        config = (await configurations(admin, [topic])).get(topic, {})
    asked = wanted(settings)[topic][1]["max.message.bytes"]
    return max(0, int(config.get("max.message.bytes") or asked) - RECORD_OVERHEAD)


async def _partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    """Asks for all topics: naming one could have the broker create it, with the wrong settings."""
    return {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics() if topic["partitions"]}


async def _check(admin: AIOKafkaAdminClient, settings: KafkaSettings, partitions: dict[str, int]) -> None:
    configs = await configurations(admin, wanted(settings))
    for name in wanted(settings):
        for danger in dangers(settings, name, partitions[name], configs.get(name, {})):
            raise ReelwatchError(f"the topic {name} {danger}")


async def configurations(admin: AIOKafkaAdminClient, names: Iterable[str]) -> dict[str, dict[str, str]]:
    """A topic's is empty if it does not exist, or if this client may not see it."""
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name) for name in names])
    return {name: {key: value for key, value, *_ in entries} for *_, name, entries in response.resources}


def dangers(settings: KafkaSettings, name: str, partitions: int, config: dict[str, str]) -> Iterator[str]:
    """The settings of a topic that would lose records without a sign."""
    if name in (settings.catalog, settings.listing, settings.state) and partitions != 1:
        yield f"has {partitions} partitions and must have one"
    policy = config.get("cleanup.policy")
    if name == settings.catalog and policy not in (None, "compact"):
        yield f"has cleanup.policy={policy} and must have compact"
    if name in (settings.segments, settings.alerts, settings.dead_letters) and "compact" in (policy or ""):
        yield f"has cleanup.policy={policy} and must have delete"
