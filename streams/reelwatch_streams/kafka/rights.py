"""The ACLs that each role needs, and the operations that the cluster says this client is allowed."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    InvalidSessionTimeoutError,
    KafkaError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.protocol.admin import DescribeGroupsRequest_v3, DescribeGroupsResponse_v3
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.group import JoinGroupRequest
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from reelwatch_streams.kafka.clients import REQUEST_SECONDS
from reelwatch_streams.settings import KafkaSettings

_BITS = {"Read": 3, "Write": 4, "Describe": 8, "DescribeConfigs": 10}
"""Each operation's code in Kafka's protocol, which is also its bit in a set of authorized operations."""
_TEXT, _NODES = String("utf-8"), Array(Int32)


def needed(settings: KafkaSettings, roles: Collection[str]) -> dict[str, list[str]]:
    """The operations on each topic. A worker also needs Read on its group."""
    s = settings
    reads = {
        "worker": [s.segments, s.catalog, s.state],
        "catalog": [s.catalog, s.listing],
        "search": [s.catalog],
        "alerts": [s.alerts],
    }
    writes = {
        "worker": [s.alerts, s.dead_letters, s.state],
        "learn": [s.catalog],
        "catalog": [s.catalog, s.listing],
        "publish": [s.segments],
    }
    return {
        topic: ["Describe", "DescribeConfigs"]
        + [
            operation
            for operation, topics in (("Read", reads), ("Write", writes))
            if any(topic in topics.get(role, ()) for role in roles)
        ]
        for topic in (s.segments, s.catalog, s.listing, s.alerts, s.dead_letters, s.state)
    }


@dataclass(frozen=True, slots=True)
class Access:
    partitions: int
    allowed: frozenset[str]
    copies: int
    """The fewest replicas that any partition has."""


async def topic_access(admin: AIOKafkaAdminClient, topics: Collection[str]) -> dict[str, Access]:
    """Leaves out the topics that do not exist. Of one that the client may not describe, Kafka does not say."""
    response = await admin._send_request(_Metadata(list(topics)))
    return {
        name: Access(
            len(partitions),
            _operations(0 if code == TopicAuthorizationFailedError.errno else bits),
            min((len(replicas) for *_, replicas, _, _ in partitions), default=0),
        )
        for code, name, _, partitions, bits in response.topics
        if code != UnknownTopicOrPartitionError.errno
    }


async def group_access(admin: AIOKafkaAdminClient, group: str) -> frozenset[str]:
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            coordinator = await admin.find_coordinator(group)
            ((code, *_, bits),) = (await admin._send_request(_DescribeGroup(group), coordinator)).groups
            if code:
                raise for_code(code)
            return _operations(bits)
        except GroupAuthorizationFailedError:
            return frozenset()
        except KafkaError as error:  # a new cluster takes a moment to choose its first coordinator
            if not error.retriable or time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.2)


async def accepts_session_timeout(admin: AIOKafkaAdminClient, group: str, seconds: int) -> bool:
    """Asks to join as a member that does not exist. The broker checks the timeout first, and the group is untouched.

    Reading the broker's limits would take a cluster ACL.
    """
    request = JoinGroupRequest(group, seconds * 1000, seconds * 1000, "probe", None, "consumer", [("probe", b"")])
    response = await admin._send_request(request, await admin.find_coordinator(group))
    return bool(response.error_code != InvalidSessionTimeoutError.errno)


async def assigned_partitions(admin: AIOKafkaAdminClient, group: str, topic: str) -> set[int]:
    """The partitions that the group's members have. There are none during a rebalance."""
    response = await admin._send_request(_DescribeGroup(group), await admin.find_coordinator(group))
    ((*_, members, _),) = response.groups
    shares = (ConsumerProtocolMemberAssignment.decode(share) for *_, share in members if share)
    return {partition.partition for share in shares for partition in share.partitions() if partition.topic == topic}


def _operations(bits: int) -> frozenset[str]:
    """A broker that does not tell them sends a negative number, and is taken to allow all."""
    return frozenset(name for name, bit in _BITS.items() if bits < 0 or bits >> bit & 1)


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            Array(
                ("error_code", Int16),
                ("topic", _TEXT),
                ("is_internal", Boolean),
                (
                    "partitions",
                    Array(
                        ("error_code", Int16),
                        ("partition", Int32),
                        ("leader", Int32),
                        ("leader_epoch", Int32),
                        ("replicas", _NODES),
                        ("isr", _NODES),
                        ("offline_replicas", _NODES),
                    ),
                ),
                ("authorized_operations", Int32),
            ),
        ),
        ("cluster_authorized_operations", Int32),
    )


class _MetadataStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponse
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
    )


class _Metadata(Request[_MetadataStruct]):  # type: ignore[misc]
    """Version 8, the first to tell authorized operations. aiokafka stops at version 5."""

    API_KEY = 3

    def __init__(self, topics: list[str]) -> None:
        self._topics = topics

    def build(self, struct: Any) -> Any:
        return struct(self._topics, False, False, True)


class _DescribeGroupStruct(DescribeGroupsRequest_v3):  # type: ignore[misc]
    RESPONSE_TYPE = DescribeGroupsResponse_v3  # aiokafka reads the answer as version 2, which drops the operations


class _DescribeGroup(Request[_DescribeGroupStruct]):  # type: ignore[misc]
    API_KEY = 15

    def __init__(self, group: str) -> None:
        self._group = group

    def build(self, struct: Any) -> Any:
        return struct([self._group], True)
