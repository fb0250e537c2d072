"""The agents on the real broker."""

import json
import random
import re
from dataclasses import replace

import pytest

from reelwatch import Catalog, Monitor
from reelwatch.model.segment import End
from reelwatch_streams.wire.events import to_event
from reelwatch_streams.wire.records import Payload, encode
from tests.harness import ended, findings, invoke, objects, until


@pytest.fixture
def worker(cluster, start):
    def worker(data):
        running = start("worker", "--data", data, "--metrics-port", 0, *cluster.options)
        running.says("monitoring partitions")
        return running

    return worker


def partitions(worker):
    return json.loads(re.findall(r"monitoring partitions (\[.*?\])", worker.stderr)[-1])


def aired(segments, stream, *, end=True):
    items = [replace(segment, stream=stream, epoch="e") for segment in segments]
    return [encode(item) for item in items + [End(stream, "e", "stream_ended")] * end]


def finished(cluster, stream):
    """Wait for a stream's end to be saved, which comes after all of its alerts, and return those."""

    def saved():
        states = [json.loads(record.value.partition(b"\n")[0]) for record in cluster.records("state")]
        return any(state["coverage"]["status"] == "ended" for state in states if state["stream"] == stream)

    until(saved)
    return [event for event in cluster.events() if event["data"]["stream"] == stream]


def test_two_workers_find_what_watch_finds(cluster, worker, demo, demo_catalog):
    cluster.run("add", *demo.references)
    workers = worker("first"), worker("second")
    until(lambda: sorted(partitions(workers[0]) + partitions(workers[1])) == [0, 1, 2, 3])
    copies = {f"{copy}-{source.stem}": source for copy in "abc" for source in demo.streams}
    sources = [f"{name}={source}" for name, source in copies.items()]
    sent = objects(cluster.run("publish", *sources, "--json"))
    assert [line["segments"] for line in sent] == [20] * 6

    watched = objects(invoke("watch", *sources, "--data", demo_catalog, "--json", "--no-metrics").stdout)
    for name in copies:  # watched under the same names, which the evidence shows
        expected = [event for event in watched if event["data"]["stream"] == name]
        assert ended(expected) and findings(finished(cluster, name)) == findings(expected)
    shares = [running.metrics()["reelwatch_segments_total"] for running in workers]
    assert sum(shares) == 120 and all(shares)
    assert objects(cluster.run("alerts", "--from-start", "--no-follow", "--json")) == cluster.events()
    assert all(
        record.key.decode() == json.loads(record.value)["data"]["stream"] for record in cluster.records("alerts")
    )

    assert "another worker" in invoke("worker", "--data", "first", "--no-metrics", *cluster.options).stderr
    assert [running.stop() for running in workers] == [0, 0]
    assert [running.stdout for running in workers] == ["", ""]


def test_references_come_and_go_while_a_worker_runs(cluster, worker, start, demo, channel_one):
    running = worker("data")
    follower = start("alerts", "--json", *cluster.options)
    follower.says("waiting for alerts")

    def matched(stream, references):
        until(lambda: running.metrics()["reelwatch_catalog_references"] == references)
        cluster.send("segments", aired(channel_one, stream))
        return [match["reference"] for match in ended(finished(cluster, stream))]

    assert matched("before", 0) == []
    cluster.run("add", *demo.references[:2])
    assert matched("added", 2) == ["balloon-advert", "kite-trailer"]
    cluster.run("remove", "kite-trailer")
    assert matched("removed", 1) == ["balloon-advert"]
    follower.until(lambda: follower.stdout.count("\n") == len(cluster.events()))
    assert follower.stop() == 0 and objects(follower.stdout) == cluster.events()


def test_bad_records_become_dead_letters_and_a_bare_stream_goes_on(cluster, worker, demo, channel_one):
    cluster.run("add", *demo.references)
    running = worker("data")
    bare = [Payload(b"bare", segment.data, {}) for segment in channel_one]
    larger_than_a_fetch = Payload(b"bare", random.Random(1).randbytes(9 * 2**20), {"note": b"kept"})
    bad = [
        larger_than_a_fetch,
        Payload(None, bare[0].value, {}),
        Payload(b"bare", None, {}),
        Payload(b"bare", bare[0].value, {"sequence": b"first"}),
    ]
    cluster.send("segments", [*bare[:9], *bad, *bare[9:], Payload(b"bare", b"", {"control": b"end"})], partition=1)

    matches = ended(finished(cluster, "bare"))
    assert [match["reference"] for match in matches] == ["balloon-advert", "kite-trailer"]
    assert [match["stream_start"] for match in matches] == pytest.approx([5, 22.6], abs=1)
    until(lambda: len(cluster.records("dead-letters")) == len(bad))  # they are in order only within a stream
    letters = sorted(cluster.records("dead-letters"), key=lambda one: int(dict(one.headers)["dead-letter-offset"]))
    headers = [dict(letter.headers) for letter in letters]
    assert [letter.value for letter in letters] == [payload.value or b"" for payload in bad]
    assert [fields["dead-letter-offset"] for fields in headers] == [b"9", b"10", b"11", b"12"]
    assert all(fields["dead-letter-cause"] for fields in headers)
    assert headers[0]["note"] == b"kept" and b"header sequence" in headers[3]["dead-letter-cause"]
    assert running.metrics()["reelwatch_dead_letters_total"] == 4


def test_a_worker_that_cannot_write_an_alert_stops_and_the_next_one_delivers_it(
    cluster, worker, start, demo, demo_events, channel_one
):
    cluster.create("too-small", 1, {"max.message.bytes": "100"})
    cluster.run("add", *demo.references)
    cluster.send("segments", aired(channel_one, "channel-one"))
    failing = start("worker", "--no-metrics", "--alerts-topic", cluster.topic("too-small"), *cluster.options)
    assert failing.wait() == 1
    assert "MessageSizeTooLargeError" in failing.stderr.splitlines()[-1] and "Traceback" not in failing.stderr

    worker("data")
    expected = [event for event in demo_events if event["data"]["stream"] == "channel-one"]
    assert findings(finished(cluster, "channel-one")) == findings(expected)


def test_a_rebalance_and_a_kill_in_mid_match_change_no_event(cluster, worker, demo, demo_catalog, channel_one):
    streams = "s0", "s1", "s2", "s3"
    with Catalog(demo_catalog) as catalog:
        monitor = Monitor(catalog)
        alerts = [a for s in streams for one in channel_one for a in monitor.process(replace(one, stream=s, epoch="e"))]
        alerts += [alert for stream in streams for alert in monitor.end(stream)]

    def air(segments, *, end=False):
        for partition, stream in enumerate(streams):
            cluster.send("segments", aired(segments, stream, end=end), partition)

    def monitored(*workers):
        return sum(running.metrics()["reelwatch_segments_total"] for running in workers)

    cluster.run("add", *demo.references)
    first = worker("first")
    air(channel_one[:5])
    until(lambda: monitored(first) == 20)
    second = worker("second")
    air(channel_one[5:14])
    until(lambda: monitored(second) >= 14)
    second.process.kill()  # most likely with alerts written and their state not yet saved
    air(channel_one[14:], end=True)

    events = [event for stream in streams for event in finished(cluster, stream) if "match_id" in event["data"]]
    expected = {alert.id: to_event(alert) for alert in alerts}
    assert len(ended(expected.values())) == 8
    assert {event["id"] for event in events} == expected.keys()
    assert all(event == expected[event["id"]] for event in events)
