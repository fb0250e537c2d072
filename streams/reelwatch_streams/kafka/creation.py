"""Creates a topic with as many of its settings as the cluster accepts. Hosted clusters forbid or cap some."""

import logging
from collections.abc import Mapping

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.kafka.clients import SEE_CHECK

log = logging.getLogger(__name__)

Config = Mapping[str, int | str]

_REFUSALS = InvalidConfigurationError.errno, InvalidRequestError.errno, PolicyViolationError.errno
_ACCEPTED = 0, TopicAlreadyExistsError.errno
_RECORD_CAPS = 32 << 20, 20 << 20, 16 << 20, 10 << 20, 8 << 20, 8_000_000, 4 << 20, 2 << 20
"""The values of max.message.bytes to try after a larger one was refused."""


async def create_topics(admin: AIOKafkaAdminClient, topics: Mapping[str, tuple[int, Config]], copies: int) -> None:
    """`topics` gives each one's partition count and settings."""
    requests = [_request(name, partitions, copies, config) for name, (partitions, config) in topics.items()]
    for name, code, message in (await admin.create_topics(requests)).topic_errors:
        if code in _REFUSALS:
            partitions, config = topics[name]
            accepted = await _accepted(admin, name, partitions, copies, config)
            ((_, code, message),) = (
                await admin.create_topics([_request(name, partitions, copies, accepted)])
            ).topic_errors
            if not code:
                refused = ", ".join(f"{key}={value}" for key, value in config.items() if accepted.get(key) != value)
                log.warning("the cluster refused %s for the topic %s; see `reelwatch check`", refused, name)
        if code not in _ACCEPTED:
            cause = (message or for_code(code).__name__).rstrip(".")
            raise ReelwatchError(f"cannot create the topic {name}: {cause}; {SEE_CHECK}")


async def _accepted(admin: AIOKafkaAdminClient, name: str, partitions: int, copies: int, config: Config) -> Config:
    """Asks about one more setting at a time. The cleanup policy is never left out: it decides what is lost."""
    accepted = {"cleanup.policy": config["cleanup.policy"]}
    for key, wish in config.items():
        for value in _choices(key, wish):
            request = _request(name, partitions, copies, accepted | {key: value})
            ((_, code, _),) = (await admin.create_topics([request], validate_only=True)).topic_errors
            if code in _ACCEPTED:
                accepted[key] = value
                break
    return accepted


def _choices(key: str, wish: int | str) -> list[int | str]:
    if key == "max.message.bytes":
        return [wish, *(cap for cap in _RECORD_CAPS if cap < int(wish))]
    return [wish, "compact"] if wish == "compact,delete" else [wish]


def _request(name: str, partitions: int, copies: int, config: Config) -> NewTopic:
    return NewTopic(name, partitions, copies, topic_configs={key: str(value) for key, value in config.items()})
