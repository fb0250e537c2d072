"""Compares a cluster with the topics, settings and ACLs that reelwatch needs. It writes nothing."""

from collections.abc import Collection
from dataclasses import dataclass, field

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.kafka.clients import SEE_CHECK, administering
from reelwatch_streams.kafka.rights import accepts_session_timeout, group_access, needed, topic_access
from reelwatch_streams.kafka.topics import COPIES, MIB, configurations, dangers, wanted
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import plural

LEAST_RECORD_BYTES = 4 * MIB
"""Enough for 2 s of video at 16 Mbit/s. Hosted clusters allow about twice this."""


@dataclass(slots=True)
class Finding:
    kind: str
    name: str
    operations: list[str]
    partitions: int | None = None
    config: dict[str, int | str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Differences that are the operator's to choose."""

    def require(self, allowed: Collection[str]) -> None:
        if denied := [operation for operation in self.operations if operation not in allowed]:
            self.problems.append(f"not allowed: {', '.join(denied)}")

    def compare(self, actual: dict[str, str]) -> None:
        for key, value in self.config.items():
            if key not in actual or set(actual[key].split(",")) == set(str(value).split(",")):
                continue
            if key != "max.message.bytes":
                self.notes.append(f"has {key}={actual[key]}")
            elif int(actual[key]) < (least := min(int(value), LEAST_RECORD_BYTES)):
                self.problems.append(f"has {key}={actual[key]} and must have at least {least}")
            elif int(actual[key]) < int(value):
                self.notes.append(f"has {key}={actual[key]}")


async def check_cluster(settings: KafkaSettings, roles: Collection[str]) -> list[Finding]:
    operations = needed(settings, roles)
    findings = [Finding("topic", name, operations[name], *rest) for name, rest in wanted(settings).items()]
    async with administering(settings) as admin:
        access = await topic_access(admin, operations)
        configs = await configurations(admin, operations)
        for topic in findings:
            if found := access.get(topic.name):
                topic.require(found.allowed)
                if found.partitions:
                    topic.problems += dangers(settings, topic.name, found.partitions, configs.get(topic.name, {}))
                    topic.compare(configs.get(topic.name, {}))
                    if found.copies < (copies := max(2, settings.replication or COPIES)):
                        held = plural(found.copies, "replica")
                        topic.notes.append(f"has {held}; with fewer than {copies}, a lost broker can lose records")
            else:
                topic.problems.append("does not exist")
        if "worker" in roles:
            findings.append(group := Finding("group", settings.group, ["Read"]))
            group.require(await group_access(admin, settings.group))
    return findings


async def require_worker_rights(settings: KafkaSettings, session_timeout: int) -> None:
    """Faust waits for good on a group that it may not join, and the first alert to write may be days away."""
    operations = needed(settings, ["worker"])
    async with administering(settings) as admin:
        denied = [
            f"{operation} on the topic {name}"
            for name, access in (await topic_access(admin, operations)).items()
            for operation in operations[name]
            if operation not in access.allowed
        ]
        if "Read" not in await group_access(admin, settings.group):
            denied.append(f"Read on the group {settings.group}")
        if denied:
            raise ReelwatchError(f"this worker is not allowed {', '.join(denied)}; {SEE_CHECK}")
        if not await accepts_session_timeout(admin, settings.group, session_timeout):
            raise ReelwatchError(
                f"Kafka refuses --session-timeout {session_timeout}: it must lie between the broker's "
                "group.min.session.timeout.ms, which is 6 s by default, and its group.max.session.timeout.ms"
            )
