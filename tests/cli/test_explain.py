"""`watch --explain`."""

from itertools import pairwise

import pytest

from reelwatch.model.explanation import Explanation, Refused
from reelwatch.synthetic import scene, write_video
from reelwatch.synthetic.demo import SIZE
from reelwatch_streams.cli.output import print_event
from reelwatch_streams.delivery.unmatched import TYPE, Unmatched
from tests.harness import ended, findings, invoke, objects


def test_the_stretches_between_matches_are_explained_and_the_alerts_stay_the_same(demo, demo_catalog, demo_events):
    events = objects(
        invoke("watch", *demo.streams, "--data", demo_catalog, "--json", "--no-metrics", "--explain").stdout
    )
    assert findings(event for event in events if event["type"] != TYPE) == findings(demo_events)
    assert all(event["type"] != TYPE for event in demo_events)

    stream = demo.airings[0].stream
    stretches = [event["data"] for event in events if event["type"] == TYPE and event["data"]["stream"] == stream]
    matches = [match for match in ended(events) if match["stream"] == stream]
    assert len(stretches) == len(matches) + 1
    timeline = sorted((part["stream_start"], part["stream_end"]) for part in stretches + matches)
    for (_, end), (start, _) in pairwise(timeline):
        assert start - end == pytest.approx(1, abs=1.01)  # apart by at most the segment that they share


def test_a_flash_of_a_reference_is_explained_by_its_length(demo_catalog, tmp_path):
    frames = [*scene(9101, 3.88, SIZE), *scene(9002, 0.4, SIZE, start=4), *scene(9102, 3.72, SIZE)]
    stream = write_video(tmp_path / "air" / "flash.m3u8", frames, gop_seconds=2)
    _up, event, _down = objects(
        invoke("watch", stream, "--data", demo_catalog, "--json", "--no-metrics", "--explain").stdout
    )
    assert (event["data"]["stream_start"], event["data"]["stream_end"]) == pytest.approx((0, 8), abs=0.1)
    furthest = event["data"]["candidates"][0]
    assert (furthest["reference"], furthest["gate"]) == ("kite-trailer", "length")
    assert furthest["stream_time"] == pytest.approx(4, abs=0.1)


def test_a_long_stretch_comes_in_parts_with_the_furthest_gate_first(capsys):
    events = []
    unmatched = Unmatched(events.append)
    for start in range(0, 70, 2):
        weak = [Refused(start, f"weak-{number}", 0, "words", "search", "too weak") for number in range(7)]
        near = [Refused(start, "studio\x1b", 3, "frame", "changes", "other movement")] * (start in (10, 12))
        unmatched.take("one", Explanation("one", start, start + 2, (*weak, *near)), [])
    unmatched.take("one", None, [])
    assert [(event["data"]["stream_start"], event["data"]["stream_end"]) for event in events] == [(0, 60), (60, 70)]

    print_event(events[0])
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "nothing  one 0:00.0-1:00.0  212 candidates"
    assert lines[1] == "0:10.0  studio\\x1b 0:03.0 (and 1 more)  changes: other movement"
    assert lines[7:] == ["the rest by gate: search 60"]
