"""Silence, backlogs and deadly records, on the real broker."""

import asyncio
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete

from tests import harness
from tests.app.groups import Group, aired, by_id, monitored, partitions, told
from tests.harness import ended, until


@pytest.fixture
def group(cluster, start, demo):
    cluster.run("add", *demo.references)
    return lambda *options: Group(cluster, start, "group", *options)


def notices(events):
    return [told(event) for event in by_id(events).values() if ".stream." in event["type"]]


def gaps(events):
    found = (event["data"] for event in by_id(events).values() if told(event)[0] == "gap")
    return [(gap["reason"], round(gap["stream_start"], 1), round(gap["stream_end"], 1)) for gap in found]


def sabotage(monkeypatch, action, setup=""):
    """Have workers started from here on run a statement before they hand each `segment` to a monitor process."""
    script = f"""
import os, time
from reelwatch_streams.cli import main
from reelwatch_streams.delivery.process import MonitorProcess
{setup}
honest = MonitorProcess._round_trip
def round_trip(self, segment):
    if hasattr(segment, "data"):
        {action}
    return honest(self, segment)
MonitorProcess._round_trip = round_trip
main()
"""
    monkeypatch.setattr(harness, "COMMAND", [sys.executable, "-c", script])


def test_an_inherited_stream_that_never_speaks_goes_down_but_one_behind_a_backlog_does_not(
    cluster, group, channel_one, monkeypatch
):
    first = group().worker()
    cluster.send("segments", aired(channel_one[:5], "dead"), 0)
    cluster.send("segments", aired(channel_one[:5], "alive"), 1)
    until(lambda: monitored(first) == 10)
    assert first.stop() == 0
    cluster.send("segments", aired(channel_one[:10], "slow", end=True) + aired(channel_one[5:], "alive", end=True), 1)

    sabotage(monkeypatch, "time.sleep(segment.stream == 'slow')")  # 10 s, where three segments' silence is 6 s
    hasty = group("--silence-timeout", 1)
    second = hasty.worker()
    dead = hasty.until("silence", "dead")
    assert [told(event) for event in dead[-2:]] == [("ended", "stream_interrupted"), ("down", "silence")]
    assert notices(hasty.until("ended", "alive")) == [("up", None), ("down", "ended")]
    assert second.metrics()["reelwatch_stream_up", "dead"] == 0


def test_segments_that_expired_or_were_skipped_are_gaps(cluster, group, channel_one):
    first = group().worker()
    cluster.send("segments", aired(channel_one[:2], "expired"), 0)
    cluster.send("segments", aired(channel_one[:2], "skipped"), 1)
    until(lambda: monitored(first) == 4)
    assert first.stop() == 0

    async def send_an_hour_late():
        async with AIOKafkaProducer(bootstrap_servers=cluster.address) as producer:
            for item in aired(channel_one[2:8], "skipped"):
                stamp, headers = int(time.time() - 3600) * 1000, list(item.headers.items())
                await producer.send_and_wait(cluster.topic("segments"), item.value, item.key, 1, stamp, headers)

    asyncio.run(send_an_hour_late())
    cluster.send("segments", aired(channel_one[8:10], "skipped", end=True), 1)
    cluster.send("segments", aired(channel_one[2:10], "expired", end=True), 0)
    expiry = {TopicPartition(cluster.topic("segments"), 0): RecordsToDelete(before_offset=7)}
    cluster.administer(lambda admin: admin.delete_records(expiry))

    impatient = group("--max-lag", 1800)
    second = impatient.worker()
    assert gaps(impatient.until("ended", "expired")) == [("expired", 4, 14)]
    assert gaps(impatient.until("ended", "skipped")) == [("skipped", 4, 16)]
    assert second.metrics()["reelwatch_skipped_segments_total"] == 6


def test_a_large_backlog_is_read_in_bounded_memory_and_nothing_is_skipped(cluster, group, channel_one):
    def peak(worker):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1]) * 1024

    padding = (b"\x47\x1f\xff\x10" + b"\xff" * 184) * 16_000  # 3 MB of null packets
    heavy = replace(channel_one[0], data=channel_one[0].data + padding)
    count, patient = 200, group()
    cluster.send("segments", aired([replace(heavy, sequence=n, start=2.0 * n) for n in range(count)], "s", end=True))
    worker = patient.worker()
    assert notices(patient.until("ended", "s")) == [("up", None), ("down", "ended")]
    assert monitored(worker) == count
    assert peak(worker) < 0.7 * count * len(padding)


def test_a_segment_that_kills_whole_workers_or_hangs_is_given_up_on_and_no_other_is(
    cluster, group, channel_one, monkeypatch
):
    pairs = zip(aired(channel_one[:3], "deadly", end=True), aired(channel_one[:3], "other", end=True), strict=True)
    cluster.send("segments", [payload for pair in pairs for payload in pair], 0)
    cluster.send("segments", aired(channel_one[:3], "hung", end=True), 0)
    kill = "(segment.stream, segment.sequence) == ('deadly', 1) and os.kill(os.getpid(), 9)"
    hang = "(segment.stream, segment.sequence) == ('hung', 1) and self._child.send_signal(19)"
    sabotage(monkeypatch, f"{kill}; {hang}")
    doomed = group("--segment-timeout", 5)
    for _ in range(10):
        worker = doomed.launch()
        until(lambda: worker.process.poll() or "4 workers in a row died" in worker.stderr)  # noqa: B023
        if worker.process.poll() is None:
            break
    for stream, expected in {"deadly": [("undecodable", 2, 4)], "other": [], "hung": [("undecodable", 2, 4)]}.items():
        assert gaps(doomed.until("ended", stream)) == expected
    assert [letter.key for letter in cluster.records("dead-letters")] == [b"deadly", b"hung"]


def test_a_hanging_stream_holds_back_its_partitions_commit_but_no_alert_rebalance_or_stop(
    cluster, group, channel_one, monkeypatch
):
    def committed():
        offsets = cluster.administer(lambda admin: admin.list_consumer_group_offsets(cluster.topic("group")))
        return [offset.offset for partition, offset in offsets.items() if partition.partition == 0]

    async def join_and_leave():
        options = {
            "bootstrap_servers": cluster.address,
            "group_id": cluster.topic("group"),
            "enable_auto_commit": False,
        }
        async with AIOKafkaConsumer(cluster.topic("segments"), **options) as member:
            assert member.assignment()

    def references(events):
        return [match["reference"] for match in ended(events)]

    pairs = zip(aired(channel_one, "hung", end=True), aired(channel_one, "other", end=True), strict=True)
    cluster.send("segments", [payload for pair in pairs for payload in pair], 0)
    patient, command = group("--segment-timeout", 600), harness.COMMAND
    hang = "(segment.stream, segment.sequence) == ('hung', 1) and self._child.send_signal(19)"
    setup = "from reelwatch_streams.delivery import pool, window; pool.SLOW_SHARE = window.PARKED_BYTES = 0"
    sabotage(monkeypatch, hang, setup)
    first = patient.worker()
    assert references(patient.until("ended", "other")) == ["balloon-advert", "kite-trailer"]
    until(committed)
    assert committed() in ([1], [2])

    asyncio.run(join_and_leave())
    first.until(lambda: first.stderr.count("monitoring partitions") > 1 and len(partitions(first)) == 4)
    cluster.send("segments", aired(channel_one[:1], "later", end=True), 0)
    patient.until("ended", "later")
    assert first.stop() == 0
    assert committed() == [2]

    monkeypatch.setattr(harness, "COMMAND", command)
    patient.worker()
    events = patient.until("ended", "hung", "other")
    assert sorted(references(events)) == ["balloon-advert"] * 2 + ["kite-trailer"] * 2
    assert gaps(events) == [] and len(events) == len(by_id(events))
