"""A cluster that caps records and forbids settings, as hosted ones do."""

import asyncio
import json

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from reelwatch.sources.follow import read_segments
from reelwatch.sources.splitting import split
from reelwatch.synthetic import write_video
from reelwatch.video.footage import screen
from reelwatch_streams.indexing import catalog_topic
from reelwatch_streams.kafka.topics import RECORD_OVERHEAD, configurations, prepare_topics
from reelwatch_streams.publish import publisher
from reelwatch_streams.wire.records import Payload
from tests.airing import footage
from tests.harness import ended, invoke, objects
from tests.indexing.topics import SIZE, clip, listed, outcome

CAP = 8 * 2**20


def forbid(monkeypatch, is_forbidden):
    """A broker's topic policy is a Java class. So this spoils forbidden values, and the real broker refuses them."""
    create = AIOKafkaAdminClient.create_topics

    def spoiled(topic):
        config = {key: "forbidden" if is_forbidden(key, value) else value for key, value in topic.topic_configs.items()}
        return NewTopic(topic.name, topic.num_partitions, topic.replication_factor, topic_configs=config)

    monkeypatch.setattr(
        AIOKafkaAdminClient, "create_topics", lambda admin, new, **rest: create(admin, [*map(spoiled, new)], **rest)
    )


def test_topics_get_all_that_the_cluster_accepts_and_check_passes(cluster, tmp_path, monkeypatch):
    forbid(monkeypatch, lambda key, value: key == "segment.bytes" or (key == "max.message.bytes" and int(value) > CAP))
    result = invoke("add", clip(tmp_path, 1), *cluster.options)
    assert result.exit_code == 0 and "refused segment.bytes=268435456, max.message.bytes=" in result.stderr
    names = cluster.topic("segments"), cluster.topic("state")
    segments, state = map(cluster.administer(lambda admin: configurations(admin, names)).get, names)
    assert (segments["max.message.bytes"], segments["retention.ms"]) == (str(CAP), "21600000")
    assert (state["max.message.bytes"], state["cleanup.policy"]) == (str(CAP), "compact,delete")

    notes = objects(cluster.run("check", "--json"))[0]["notes"]
    assert f"has max.message.bytes={CAP}" in notes
    assert "has 1 replica; with fewer than 3, a lost broker can lose records" in notes


def test_the_catalog_topic_is_never_made_without_compaction(cluster, tmp_path, monkeypatch):
    forbid(monkeypatch, lambda key, value: value == "compact")
    result = invoke("add", clip(tmp_path, 1), *cluster.options)
    assert result.exit_code == 1 and f"cannot create the topic {cluster.topic('catalog')}" in result.stderr
    assert cluster.topic("catalog") not in cluster.administer(lambda admin: admin.list_topics())


def test_a_listing_that_is_too_large_is_left_out(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(catalog_topic, "LISTING_EVERY_BYTES", 1)
    cluster.create("catalog-listing", 1, {"cleanup.policy": "compact", "max.message.bytes": "100"})
    cluster.run("add", clip(tmp_path, 1))
    assert listed(cluster) == ["clip-1"] and not cluster.records("catalog-listing")


@pytest.mark.parametrize("container", ["ts", "mp4", "mkv"])
def test_pieces_of_a_segment_follow_each_other_and_show_every_frame(tmp_path, container):
    video = write_video(tmp_path / f"a.{container}", footage(1, 4, SIZE), gop_seconds=0.4)
    (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXTINF:4,\n{video.name}\n#EXT-X-ENDLIST\n")
    (segment,) = read_segments(str(tmp_path / "a.m3u8"))
    pieces, seconds = split(segment, limit := len(segment.data) // 3)
    assert seconds == pytest.approx(4) and 4 <= len(pieces) <= 5 and all(len(one.data) <= limit for one in pieces)
    ends = [piece.start + screen(piece.data).duration for piece in pieces]
    assert [piece.start for piece in pieces] + [4] == pytest.approx([0, *ends])


@pytest.fixture
def sources(tmp_path):
    """A record limit, and recordings of 2 s segments: over it but with more I-frames, over it in parts, and under."""
    light, heavy = footage(5, 2, (64, 36)), footage(1, 4, SIZE)
    write_video(tmp_path / "split.mp4", heavy, gop_seconds=0.2, crf=20)
    write_video(tmp_path / "small.mp4", light * 3)
    write_video(tmp_path / "light.ts", light)
    write_video(tmp_path / "heavy.ts", heavy[:75], gop_seconds=3, crf=5)
    for name, files in {"holes": ["light", "heavy", "light", "heavy"], "only": ["heavy"]}.items():
        entries = (f"#EXT-X-DISCONTINUITY\n#EXTINF:{2 + (file == 'heavy')},\n{file}.ts\n" for file in files)
        (tmp_path / f"{name}.m3u8").write_text(f"#EXTM3U\n{''.join(entries)}#EXT-X-ENDLIST\n")
    limit = min(len(segment.data) for segment in read_segments(str(tmp_path / "split.mp4"))) // 2
    assert (
        (tmp_path / "light.ts").stat().st_size
        < limit - RECORD_OVERHEAD
        < limit
        < (tmp_path / "heavy.ts").stat().st_size
    )
    return limit, ["split.mp4", "holes.m3u8", "only.m3u8", "small.mp4"]


def test_a_segment_over_the_limit_is_split_or_is_a_gap(cluster, start, sources, tmp_path):
    limit, names = sources
    cluster.create("segments", 1, {"max.message.bytes": str(limit)})
    cluster.create("dead-letters", 1, {"max.message.bytes": str(RECORD_OVERHEAD + 100)})
    cluster.run("add", clip(tmp_path, 1))
    worker = start("worker", "--no-metrics", "--processes", 1, *cluster.options)
    result = invoke("publish", *names, *cluster.options)
    assert result.exit_code == 1 and "holes: segment 3 goes unwatched" in result.stderr

    def gaps(stream):
        found = [event["data"] for event in outcome(cluster, worker, stream) if event["type"].endswith(".gap")]
        assert all("cannot be split at an I-frame" in gap["cause"] for gap in found)
        return [(round(gap["stream_start"], 1), round(gap["stream_end"], 1)) for gap in found]

    assert [gaps(stream) for stream in ("split", "small", "holes", "only")] == [[], [], [(2, 5), (7, 10)], [(0, 3)]]
    (match,) = ended(outcome(cluster, worker, "split"))
    assert (match["stream_start"], match["stream_end"]) == pytest.approx((0, 4), abs=0.3)

    cluster.send("segments", [Payload(b"junk", b"x" * 6000, {})])
    (letter,) = worker.until(lambda: [one for one in cluster.records("dead-letters") if one.key == b"junk"])
    assert letter.value == b"" and dict(letter.headers)["dead-letter-omitted-bytes"] == b"6000"
    assert worker.stop() == 0


def test_publish_finds_a_limit_that_the_cluster_does_not_tell(cluster, sources, monkeypatch):
    limit, names = sources
    cluster.create("segments", 1, {"max.message.bytes": str(limit)})
    asyncio.run(prepare_topics(cluster.settings))
    monkeypatch.setattr(publisher, "record_room", lambda *_: asyncio.sleep(0, 2**26))
    result = invoke("publish", *names, "--json", *cluster.options)
    sent = {line["stream"]: line["segments"] for line in map(json.loads, result.stdout.splitlines())}
    assert sent.pop("split") >= 6 and sent == {"holes": 2, "only": 0, "small": 3}
    for stream in b"split", b"holes", b"only", b"small":
        *segments, end = (dict(one.headers) for one in cluster.records("segments") if one.key == stream)
        assert [int(headers["sequence"]) for headers in segments] == list(range(len(segments)))
        assert end["control"] == b"end"
