"""Silence, backlogs and deadly records, on the real broker."""

import asyncio
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete

from reelwatch_streams.app.embedded import EmbeddedApp
from reelwatch_streams.delivery.kafka_transport import KafkaTransport
from reelwatch_streams.delivery.state import StreamState
from reelwatch_streams.wire.records import Payload, Record
from tests import harness
from tests.app.groups import Group, aired, by_id, monitored, told
from tests.harness import until


@pytest.fixture
def group(cluster, start, demo):
    cluster.run("add", *demo.references)
    return lambda *options: Group(cluster, start, "group", *options)


def notices(events):
    return [told(event) for event in by_id(events).values() if ".stream." in event["type"]]


def gaps(events):
    found = (event["data"] for event in by_id(events).values() if told(event)[0] == "gap")
    return [(gap["reason"], round(gap["stream_start"], 1), round(gap["stream_end"], 1)) for gap in found]


def sabotage(monkeypatch, action):
    """Have workers started from here on run a statement before they hand each `segment` to a monitor process."""
    script = f"""
import os, time
from reelwatch_streams.cli import main
from reelwatch_streams.delivery.process import MonitorProcess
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


def test_an_older_state_written_later_does_not_replace_a_newer_one(cluster):
    def transport():
        return KafkaTransport(EmbeddedApp("test"), cluster.settings)

    async def write_and_load():
        old = StreamState("s", 0, -1, 5.0).after(Record(Payload(b"s", b"", {}), 0, 0, 5.0))
        new = old.after(Record(Payload(b"s", b"", {}), 0, 1, 5.0))
        payloads = [transport()._encode(new), transport()._encode(old.revised(silent=True))]
        assert payloads[0].key != payloads[1].key, "compaction would keep only the later one"
        await asyncio.to_thread(cluster.send, "state", payloads)
        assert await transport().load() == {"s": new}

    cluster.create("state", 1, {"cleanup.policy": "compact"})
    asyncio.run(write_and_load())
