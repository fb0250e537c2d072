"""A feed and its relays on two workers, which lag and are killed."""

from dataclasses import replace

from reelwatch.sources.follow import read_segments
from tests.airing import cut
from tests.app.groups import Group, aired, partitions
from tests.harness import until
from tests.learn.relaying import credited, disguised, feed, record, relay, repeats

LAGS = {"a": -25, "b": 0, "c": 15}


def test_relays_are_credited_once_though_the_feed_lags_and_both_workers_are_killed(cluster, start, tmp_path):
    relays = {name: relay(lag, 27, 53, disguised if name == "b" else list) for name, lag in LAGS.items()}
    paths = record(tmp_path, feed=cut(feed(), 0, 60), **relays)
    records = {}
    for path in paths:
        segments = (replace(one, learn=300, originals=("feed",)) for one in read_segments(str(path)))
        records[path.stem] = aired(segments, path.stem, end=True)
    group = Group(cluster, start, "group")
    workers = [group.worker("one"), group.worker("two")]
    until(lambda: [len(partitions(worker)) for worker in workers] == [2, 2])
    own, other = (partitions(worker)[0] for worker in workers)

    def seen(kind):
        return {event["data"]["stream"] for event in group.events(*LAGS) if event["type"] == f"reelwatch.{kind}"}

    # Every relay has ended before any of the feed is learned.
    cluster.send("segments", [payload for name in LAGS for payload in records[name]], other)
    group.until("ended", *LAGS)
    cluster.send("segments", records["feed"][:19], own)
    until(lambda: seen("repeat.started") == set(LAGS))
    for worker in workers:
        worker.process.kill()
    cluster.send("segments", records["feed"][19:], own)
    successor = group.worker("three")
    successor.until(lambda: seen("repeat.ended") == set(LAGS))
    events = {event["id"]: event for event in group.until("ended", "feed", *LAGS)}
    assert repeats(events.values()) == [credited(name, lag, 27, 53) for name, lag in LAGS.items()]
    assert successor.stop() == 0


def test_a_relay_that_is_published_first_waits_for_the_original_that_it_names(cluster, start, tmp_path):
    group = Group(cluster, start, "group")
    workers = [group.worker("one"), group.worker("two")]
    until(lambda: [len(partitions(worker)) for worker in workers] == [2, 2])
    original, copy = record(tmp_path, feed=cut(feed(), 0, 30), a=relay(-10, 10, 24))
    cluster.run("publish", "--learn", "5m", "--original", "feed", copy)
    group.until("ended", "a")
    cluster.run("publish", "--learn", "5m", "--original", "feed", original)
    until(lambda: any(event["type"] == "reelwatch.repeat.ended" for event in group.events("a")))
    assert repeats(group.until("ended", "feed", "a")) == [credited("a", -10, 10, 24)]
