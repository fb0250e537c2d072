"""Whatever happens to workers or the broker, a group says what an undisturbed one says of the same segments.

KILL_RUNS=50 sets how many times a worker is killed, and KILL_SEED at which moments.
"""

import asyncio
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from reelwatch_streams.app.faust_hooks import EmbeddedApp
from reelwatch_streams.delivery.kafka_transport import KafkaTransport
from tests.app.groups import Group, by_id, monitored, partitions, told, troubled
from tests.harness import until

STREAMS = "s0", "s1", "s2", "s3"
MID_MATCH = 8
"""This many records into a troubled stream, its first match is open."""


@pytest.fixture
def calm(cluster, start, demo):
    cluster.run("add", *demo.references)
    group = Group(cluster, start, "calm")
    group.running = group.worker()
    return group


@pytest.fixture
def group(cluster, start, calm):
    return Group(cluster, start, "disturbed")


@pytest.fixture
def air(cluster, channel_one):
    def air(streams, part=slice(None)):
        for partition, stream in enumerate(streams):
            cluster.send("segments", troubled(channel_one, stream)[part], partition)

    return air


def undisturbed(calm, streams):
    events = calm.until("ended", *streams)
    assert {told(event)[0] for event in events} >= {"up", "down", "gap", "started", "ended"}
    return by_id(events)


def test_a_worker_killed_at_random_moments_changes_no_event(calm, group, air, channel_one):
    runs, chance = int(os.environ.get("KILL_RUNS", 3)), random.Random(os.environ.get("KILL_SEED", "1"))
    worker, failed = group.worker(), []
    for run in range(runs):
        streams = f"a{run}", f"b{run}"
        moment = monitored(worker) + chance.randrange(2 * (len(channel_one) - 3))
        with ThreadPoolExecutor() as threads:
            sending = threads.submit(air, streams)
            until(lambda: monitored(worker) >= moment)  # noqa: B023
            time.sleep(chance.uniform(0, 0.05))
            worker.process.kill()
            worker.wait()
            sending.result()
        before = len(group.events(*streams))
        worker = group.worker()
        if chance.random() < 0.25:  # again, while it takes the streams over
            time.sleep(chance.uniform(0, 0.7))
            worker.process.kill()
            worker.wait()
            worker = group.worker()
        events, expected = group.until("ended", *streams), undisturbed(calm, streams)
        same = {event["id"] for event in events} == expected.keys() and all(e == expected[e["id"]] for e in events)
        print(f"run {run}: killed after {before} of {len(expected)} events, {len(events)} in all, same: {same}")
        failed += [] if same else [run]
    assert failed == []


def test_a_rebalance_and_a_drain_in_mid_match_change_no_event_and_repeat_none(calm, group, air):
    first = group.worker("first")
    air(STREAMS, slice(MID_MATCH))
    until(lambda: [told(event)[0] for event in group.events(*STREAMS)].count("started") == 4)
    second = group.worker("second")
    until(lambda: len(partitions(first)) == len(partitions(second)) == 2)
    air(STREAMS, slice(MID_MATCH, 17))
    until(lambda: monitored(second) >= 2)
    assert second.stop() == 0
    air(STREAMS, slice(17, None))
    events = group.until("ended", *STREAMS)
    assert by_id(events) == undisturbed(calm, STREAMS)
    assert len(events) == len(by_id(events))


def test_a_broker_restart_in_mid_match_changes_no_event_and_fails_no_read(broker, cluster, calm, group, air, caplog):
    async def read_while_it_is_away():
        transport = KafkaTransport(EmbeddedApp("test"), replace(cluster.settings, group=cluster.topic("calm")))
        assert await transport.unread(0, 0) is None
        reads = asyncio.gather(transport.load(), transport.recall("s0", 0, [1]), transport.expired(0, -1))
        await asyncio.to_thread(until, lambda: caplog.text.count("waiting for Kafka") == 3 or reads.done())
        await asyncio.to_thread(broker.start)
        return await reads

    streams = STREAMS[:2]
    worker = group.worker()
    air(streams, slice(MID_MATCH))
    until(lambda: monitored(worker) >= 6)
    worker.process.send_signal(signal.SIGSTOP)  # it meets the outage with work in hand, and the calm group never does
    air(streams, slice(MID_MATCH, None))
    expected = undisturbed(calm, streams)
    assert calm.running.stop() == 0
    try:
        broker.stop()
        worker.process.send_signal(signal.SIGCONT)
        states, recalled, expired = asyncio.run(read_while_it_is_away())
    finally:
        broker.start()
    assert (states.keys(), list(recalled), expired) == (set(streams), [1], True)
    assert by_id(group.until("ended", *streams)) == expected
    assert worker.process.poll() is None


def test_a_worker_that_wakes_after_it_was_replaced_changes_no_event(calm, group, air):
    streams = STREAMS[:2]
    zombie = group.worker("zombie")
    air(streams, slice(MID_MATCH))
    until(lambda: monitored(zombie) >= 4)
    zombie.process.send_signal(signal.SIGSTOP)
    successor = group.worker("successor")
    air(streams, slice(MID_MATCH, 17))
    until(lambda: monitored(successor) >= 14)
    assert successor.stop() == 0
    zombie.process.send_signal(signal.SIGCONT)
    air(streams, slice(17, None))
    assert by_id(group.until("ended", *streams)) == undisturbed(calm, streams)
