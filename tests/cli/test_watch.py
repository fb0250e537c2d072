"""The agents, embedded."""

import shutil
import signal
import socket
from datetime import datetime
from pathlib import Path

import pytest

from reelwatch import Catalog, Monitor
from reelwatch_streams.wire.events import to_event
from tests.harness import ended, findings, invoke, objects


def test_watch_reports_each_airing_once_as_cloudevents(demo, demo_events):
    matches = sorted(ended(demo_events), key=lambda match: (match["stream"], match["stream_start"]))
    assert [(m["stream"], m["reference"]) for m in matches] == [(a.stream, a.reference) for a in demo.airings]
    for match, airing in zip(matches, demo.airings, strict=True):
        for edge in ("stream_start", "stream_end", "reference_start", "reference_end"):
            assert match[edge] == pytest.approx(getattr(airing, edge), abs=1)
        assert {"match_id", "reference_version", "detected_at", "coverage", "score", "edits"} <= match.keys()
        assert match["reason"]
    assert len({event["id"] for event in demo_events}) == len(demo_events)
    for event in demo_events:
        assert (event["specversion"], event["source"]) == ("1.0", f"/reelwatch/streams/{event['data']['stream']}")


def test_watch_says_what_the_library_says(demo, demo_catalog, demo_events):
    with Catalog(demo_catalog) as catalog:
        alerts = [alert for stream in demo.streams for alert in Monitor(catalog).watch(str(stream))]
    assert findings(demo_events) == findings(map(to_event, alerts))


def test_a_bad_segment_and_a_bad_source_each_get_one_line_and_the_rest_goes_on(demo, demo_catalog, tmp_path):
    shutil.copytree(demo.streams[0].parent, tmp_path / "copy")
    (tmp_path / "copy" / "channel-one-00009.ts").write_bytes(b"not video" * 1000)
    result = invoke("watch", "copy/channel-one.m3u8", "missing.mp4", "--data", demo_catalog, "--json", "--no-metrics")
    assert result.exit_code == 1
    source, segment = sorted(result.stderr.splitlines())
    assert source.startswith("Error: missing.mp4: ")
    assert segment.startswith("Warning: channel-one: skipped segment 9: ")
    assert [match["reference"] for match in ended(objects(result.stdout))] == ["balloon-advert", "kite-trailer"]


def test_a_stream_with_no_usable_segment_fails_the_command(demo_catalog, tmp_path):
    (tmp_path / "0.ts").write_bytes(b"not video" * 1000)
    (tmp_path / "noise.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n0.ts\n#EXT-X-ENDLIST\n")
    result = invoke("watch", "noise.m3u8", "--data", demo_catalog, "--no-metrics")
    assert result.exit_code == 1 and "noise: none of its segments" in result.stderr


def test_live_watches_share_a_machine_serve_metrics_and_end_their_matches_when_interrupted(demo, demo_catalog, start):
    arguments = "watch", f"advert={demo.references[1]}", "--data", demo_catalog, "--realtime", "--processes", "4"
    first, second = start(*arguments, "--json"), start(*arguments)
    assert first.metrics_url.startswith("http://127.0.0.1:") and first.metrics_url != second.metrics_url
    first.until(lambda: "reelwatch.match.started" in first.stdout)
    assert len(first.children()) == 1
    metrics = first.metrics()
    first.process.send_signal(signal.SIGINT)

    assert metrics["reelwatch_catalog_references"] == 3
    assert metrics["reelwatch_video_seconds_total"] > 0 and metrics["reelwatch_stage_seconds_total", "decode"] > 0
    assert ("reelwatch_stream_last_segment_timestamp_seconds", "advert") in metrics
    assert first.wait() == 0
    (match,) = ended(objects(first.stdout))
    assert match["reason"] in ("stream_interrupted", "reference_ended")
    aired = datetime.fromisoformat(match["wall_end"]) - datetime.fromisoformat(match["wall_start"])
    assert aired.total_seconds() == pytest.approx(match["stream_end"] - match["stream_start"], abs=0.01)
    second.until(
        lambda: second.stdout.startswith("up       advert 0:00.0") and "\nstarted  advert 0:0" in second.stdout
    )


def test_a_chosen_metrics_port_that_is_taken_is_one_line(demo, demo_catalog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = invoke("watch", demo.streams[0], "--data", demo_catalog, "--metrics-port", taken.getsockname()[1])
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "--metrics-port" in line


def test_the_demo_finds_what_aired():
    result = invoke("demo")
    assert result.exit_code == 0
    assert result.stdout.endswith("Found 4 of 4 airings, with 0 false alerts.\n")
    page = Path(result.stderr.rpartition("The report is at ")[2].strip())
    assert page.read_text().count('<img src="data:image/jpeg') == 4
    page.unlink()
