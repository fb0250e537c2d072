import pytest

from reelwatch.model.errors import ReelwatchError
from reelwatch.model.segment import End, Segment
from reelwatch_streams.inputs.sources import name_sources
from reelwatch_streams.wire.records import Payload, Record, RecordError, decode, encode
from reelwatch_streams.wire.stream_state import StreamState


def record(payload, offset=7, timestamp=1_700_000_000.5, partition=0):
    return Record(payload, partition, offset, timestamp)


@pytest.mark.parametrize(
    "item",
    [
        Segment("télé 1", 3, b"video", start=0.1 + 0.2, epoch="e", wall_time=1_700_000_000.123, discontinuity=True),
        Segment("one", 0, b"video", epoch="e"),
        Segment("one", 0, b"video", epoch="e", learn=300, originals=("one", "télé, 2")),
        End("one", "e", "stream_ended"),
        End("one", None, "stream_interrupted"),
    ],
)
def test_a_record_carries_its_item_exactly(item):
    assert decode(record(encode(item)), ("other", 9)) == item


def test_bare_messages_are_numbered_without_gaps_and_aired_at_their_record_time():
    bare = Payload.of(b"one", b"video", None)
    first = decode(record(bare, offset=7), None)
    second = decode(record(bare, offset=19, timestamp=1_700_000_002.5), (first.epoch, first.sequence))
    assert (first.sequence, second.sequence, second.epoch) == (0, 1, first.epoch)
    assert (second.start, second.wall_time) == (None, 1_700_000_002.5)
    assert decode(record(bare, offset=40), None).epoch != first.epoch


@pytest.mark.parametrize(
    ("key", "headers", "cause"),
    [
        (None, {}, "name"),
        (b"\xff", {}, "name"),
        (b"\x1b[2J", {}, "name"),
        (b"x" * 256, {}, "name"),
        (b"one", {"sequence": b"first"}, "header sequence"),
        (b"one", {"sequence": None}, "header sequence"),
        (b"one", {"start": b"nan"}, "header start"),
        (b"one", {"start": b"-1"}, "header start"),
        (b"one", {"wall-time": b"1700000000000"}, "header wall-time"),
        (b"one", {"originals": b"one\n\xff"}, "header originals"),
        (b"one", {"control": b"pause"}, "header control"),
    ],
)
def test_a_malformed_record_is_refused_with_its_cause(key, headers, cause):
    with pytest.raises(RecordError, match=cause):
        decode(record(Payload.of(key, b"video", headers)), None)


def test_a_state_tells_a_replay_from_the_same_offset_elsewhere():
    state, payload = StreamState("one", partition=0, offset=7, timestamp=100.0), Payload(b"one", b"", {})
    assert state.covers(record(payload, 7, 100.0))
    assert not state.covers(record(payload, 8, 100.0))
    assert not state.covers(record(payload, 3, 200.0))
    assert not state.covers(record(payload, 3, 50.0, partition=1))


def test_sources_are_named_by_their_stem_or_by_the_user(tmp_path):
    (tmp_path / "a=b.mp4").touch()
    url = "http://127.0.0.1/live/news.m3u8?token=x"
    named = name_sources(["x/one.m3u8", "two=x/one.m3u8", "a=b.mp4", url, f"three={url}"])
    assert {name: source.location for name, source in named.items()} == {
        "one": "x/one.m3u8",
        "two": "x/one.m3u8",
        "a=b": "a=b.mp4",
        "news": url,
        "three": url,
    }


def test_two_sources_never_become_one_stream():
    with pytest.raises(ReelwatchError, match=r"'index'.*NAME=SOURCE"):
        name_sources(["a/index.m3u8", "b/index.m3u8"])
