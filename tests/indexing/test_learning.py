"""Streams that are learned as they arrive, embedded and on the real broker."""

import asyncio
import json
from dataclasses import replace

import pytest

from reelwatch import Catalog, Monitor
from reelwatch.sources.follow import read_segments
from reelwatch.store.reader import Store
from reelwatch.synthetic import write_video
from reelwatch_streams.indexing.indexer import Indexer
from tests.airing import footage
from tests.harness import invoke, objects

SIZE = 192, 108


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, event = tmp_path_factory.mktemp("clips"), footage(1, 18, SIZE)
    return write_video(folder / "a.mp4", event), write_video(folder / "b.mp4", footage(2, 10, SIZE) + event[:200])


def learned(data):
    with Store(data) as store:
        return store.learned_streams()


def repeats(events):
    found = [event["data"] for event in events if event["type"] == "reelwatch.repeat.ended"]
    return [(data["stream"], data["reference"], data["stream_start"], data["stream_end"]) for data in found]


RELAY = [("b", "a", pytest.approx(10, abs=1), pytest.approx(18, abs=1))]


@pytest.mark.parametrize("duration", ["10", "0s", "25h", "-1m", "soon"])
def test_a_bad_duration_is_refused(duration):
    result = invoke("watch", "a.mp4", f"--learn={duration}")
    assert result.exit_code == 2 and "such as 90s, 10m or 2h, up to 24h" in result.stderr


def test_watch_finds_a_relay_among_recordings_with_no_catalog_and_leaves_nothing(clips):
    result = invoke("watch", "--learn", "1m", *reversed(clips), "--json", "--no-metrics", "--processes", 1)
    assert result.exit_code == 0, result.stderr
    assert repeats(objects(result.stdout)) == RELAY
    assert learned("reelwatch-data") == []


def test_learning_outlives_a_lost_block_and_the_next_watch_clears_what_a_crash_left(clips, tmp_path):
    with Catalog(tmp_path / "data") as catalog:
        monitor = Monitor(catalog)
        for segment in read_segments(str(clips[0])):
            monitor.process(replace(segment, learn=600))
        block, reference, _lost, _, *rest = monitor.take_lessons()

    async def index():
        indexer = Indexer(tmp_path / "data")
        await indexer.apply([(update, None) for update in (block, reference, *rest)])
        await indexer.close()

    asyncio.run(index())
    assert [reference.numbers for reference in learned("data")] == [range(2, 4)]
    invoke("watch", "missing.mp4", "--data", "data", "--no-metrics")
    assert learned("data") == []


def test_a_stream_is_learned_through_the_topic_and_leaves_it_when_it_expires(clips, cluster, start):
    worker = start("worker", "--data", "copy", "--no-metrics", "--processes", 1, *cluster.options)
    worker.says("monitoring partitions")
    cluster.run("publish", "--learn", "1h", clips[0])
    (kept,) = worker.until(lambda: [item for item in learned("copy") if item.learned.stream == "a" and item.blocks > 3])
    cluster.run("publish", "--learn", "1s", clips[1])
    assert worker.until(lambda: repeats(cluster.events())) == RELAY
    assert objects(cluster.run("list", "--json")) == []

    def compacted():
        latest = {record.key: record.value for record in cluster.records("catalog")}
        return [(json.loads(key)[1], value) for key, value in latest.items() if key != b'["codebooks"]']

    worker.until(
        lambda: {(id == kept.id, value is None) for id, value in compacted()} == {(True, False), (False, True)}
    )
    worker.until(lambda: [item.id for item in learned("copy")] == [kept.id])
    assert worker.stop() == 0
