"""Up, down and gap events from the embedded agents, and the schemas of all events."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event
from jsonschema import Draft202012Validator, ValidationError

from reelwatch import Catalog, Monitor
from reelwatch.model.segment import End
from reelwatch.synthetic.encoding import write_video
from reelwatch.synthetic.scenes import scene
from reelwatch_streams.cli.output import print_event
from reelwatch_streams.wire.events import CONTENT_TYPE, to_event
from reelwatch_streams.wire.records import Payload, encode
from tests.delivery.running import Run, story
from tests.harness import invoke, objects

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
NOON = 1_772_366_400
SILENCE = object()


def scripts(segments):
    """By stream, what is sent. Segments last 2 s, and a match is open from the fourth to the eighth."""

    def aired(stream, *numbers, epoch="e"):
        chosen = (segments[number] for number in numbers)
        return [encode(replace(one, stream=stream, epoch=epoch, wall_time=NOON + one.start)) for one in chosen]

    def end(stream, epoch="e"):
        return encode(End(stream, epoch, "stream_ended"))

    def outage(stream):
        return encode(End(stream, "e", "stream_interrupted", "connection refused"))

    def garbled(stream, *numbers):
        return [replace(payload, value=b"not video" * 100) for payload in aired(stream, *numbers)]

    def bare(number, seconds):
        return Payload(b"reset", segments[number].data, {"wall-time": str(NOON + seconds).encode()})

    (whole,) = aired("cut", 1)
    return {
        "whole": [*aired("whole", *range(20)), end("whole"), end("whole")],
        "holes": [*aired("holes", 0, 1, 1, 0, 3, 2), *garbled("holes", 4), *aired("holes", 5), end("holes")],
        "tail": [*aired("tail", 0), *garbled("tail", 1, 2), end("tail")],
        "cut": [*aired("cut", 0), replace(whole, value=whole.value[: len(whole.value) // 2]), *aired("cut", 2)],
        "joined": [*aired("joined", 9), end("joined")],
        "back": [*aired("back", *range(6)), outage("back"), outage("back"), *aired("back", 5, 9), end("back")],
        "anew": [*aired("anew", *range(6)), *aired("anew", 0, epoch="f"), end("anew", "f")],
        "never": [outage("never"), outage("never")],
        "reset": [bare(1, 0), bare(0, 100), end("reset", None)],
        "quiet": [*aired("quiet", *range(6)), SILENCE, *aired("quiet", 9), end("quiet")],
    }


@pytest.fixture(scope="module")
def run(demo_catalog, channel_one):
    async def script(run):
        for stream, payloads in scripts(channel_one).items():
            for payload in payloads:
                if payload is SILENCE:
                    await run.until(lambda: ("down", "silence", 12) in story(run.events, stream))  # noqa: B023
                else:
                    await run.transport.send(payload)

    done = Run(demo_catalog, script, silence=1)
    return done.events, done.metrics


def data_of(events, stream, kind):
    return [e["data"] for e in events if (e["data"]["stream"], e["type"]) == (stream, f"reelwatch.stream.{kind}")]


UP, CUT_SHORT = ("up", 0), "stream_interrupted"
STORIES = {
    "whole": [UP, "reference_ended", "reference_ended", ("down", "ended", 40)],
    "tail": [UP, ("gap", "undecodable", 2, 6), ("down", "ended", 2)],
    "joined": [("gap", "missing", 0, 18), ("up", 18), ("down", "ended", 20)],
    "back": [UP, CUT_SHORT, ("down", "outage", 12), ("gap", "down", 12, 18), ("up", 18), ("down", "ended", 20)],
    "quiet": [UP, CUT_SHORT, ("down", "silence", 12), ("gap", "down", 12, 18), ("up", 18), ("down", "ended", 20)],
    "anew": [UP, CUT_SHORT, ("down", "restarted", 12), UP, ("down", "ended", 2)],
    "never": [("down", "outage")],
    "reset": [UP, ("gap", "missing", 2, 2), ("down", "ended", 4)],
}


@pytest.mark.parametrize("stream", STORIES)
def test_the_events_say_what_was_watched(run, stream):
    assert story(run[0], stream) == STORIES[stream]


def test_missing_garbled_and_truncated_segments_are_gaps_and_repeated_or_late_ones_are_not(run):
    events, _ = run
    gaps = [line for line in story(events, "holes") if line[0] == "gap"]
    assert gaps == [("gap", "missing", 4, 6), ("gap", "undecodable", 8, 10)]
    (cut,) = data_of(events, "cut", "gap")
    assert 2 <= cut["stream_start"] < 3.7 and cut["stream_end"] == pytest.approx(4)


def test_notices_give_wall_clock_times_and_causes(run):
    events, _ = run
    missing, garbled = data_of(events, "holes", "gap")
    assert (missing["wall_start"], missing["wall_end"]) == ("2026-03-01T12:00:04.000Z", "2026-03-01T12:00:06.000Z")
    assert missing["cause"] is None and "not a video" in garbled["cause"]
    (reset,) = data_of(events, "reset", "gap")
    assert (reset["wall_start"], reset["wall_end"]) == ("2026-03-01T12:00:02.000Z", "2026-03-01T12:01:40.000Z")
    assert data_of(events, "never", "down")[0]["cause"] == "connection refused"
    assert len({event["id"] for event in events}) == len(events)


def test_metrics_count_them(run):
    sample = run[1].registry.get_sample_value
    assert sample("reelwatch_stream_up", {"stream": "never"}) == 0
    assert sample("reelwatch_stream_up", {"stream": "whole"}) is None
    assert sample("reelwatch_stream_downs_total", {"reason": "outage"}) == 2
    assert sample("reelwatch_stream_gaps_total", {"reason": "down"}) == 2
    assert sample("reelwatch_stream_gap_seconds_total", {"reason": "down"}) == pytest.approx(12)


def test_a_terminal_gets_a_line_for_each(run, capsys):
    for event in run[0]:
        print_event(event)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(run[0])
    assert "down     never  outage: connection refused" in lines
    assert "gap      holes 0:04.0-0:06.0  2026-03-01T12:00:04.000Z to 2026-03-01T12:00:06.000Z  missing" in lines


def test_the_schema_files_are_current():
    printed = {schema["title"]: schema for schema in objects(invoke("schemas").stdout)}
    files = {path.stem: json.loads(path.read_text()) for path in SCHEMAS.iterdir()}
    assert files == printed, "run: reelwatch schemas docs/schemas"


def test_real_events_of_every_type_fit_their_schemas_and_parse_with_the_cloudevents_sdk(run, tmp_path):
    programme = write_video(tmp_path / "programme.mp4", scene(5, 20, (384, 216)))
    assert invoke("add", programme).exit_code == 0
    events = run[0] + objects(invoke("watch", programme, "--json", "--no-metrics").stdout)
    with Catalog(tmp_path / "learned") as catalog:
        monitor = Monitor(catalog)
        events += map(to_event, [*monitor.watch(programme, "first", learn=600), *monitor.watch(programme, "relay")])
    assert {event["type"] for event in events} == {path.stem for path in SCHEMAS.iterdir()}
    for event in events:
        schema, text = json.loads((SCHEMAS / f"{event['type']}.json").read_text()), json.dumps(event)
        validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
        validator.validate(json.loads(text))
        assert event["data"].keys() == schema["properties"]["data"]["properties"].keys()
        with pytest.raises(ValidationError):
            validator.validate(event | {"time": "noon"})
        parsed = from_kafka_event(KafkaMessage({"content-type": CONTENT_TYPE.encode()}, None, text.encode()))
        assert (parsed.get_id(), parsed.get_type(), parsed.get_data()) == (event["id"], event["type"], event["data"])
