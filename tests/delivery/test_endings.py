"""Every started match ends, also when its monitor cannot end it."""

import asyncio
import dataclasses
import json
from pathlib import Path

import pytest
from jsonschema import validate
from msgspec.structs import replace

from reelwatch import ReelwatchError
from reelwatch.model.segment import End, Segment
from reelwatch.sources.source import Source
from reelwatch_streams.app import embedded
from reelwatch_streams.delivery.protocol import Restore
from reelwatch_streams.delivery.step import MAX_ATTEMPTS
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.publish.feed import Reading
from reelwatch_streams.publish.lineup import fixed
from reelwatch_streams.settings import MonitorSettings
from tests.delivery.running import Run, intercept, named, story

ENDED = json.loads((Path(__file__).parents[2] / "docs/schemas/reelwatch.match.ended.json").read_text())
STREAMS = "end fails", "unreadable", "unreadable at the end", "given up"


@pytest.fixture(scope="module")
def run(demo_catalog, channel_one):
    """Each stream meets its fault 12 s in, with a match open."""

    def fail(child, request):
        return Restore(request.stream, b"junk") if request == End("end fails", None, "stream_ended") else None

    async def script(run):
        await run.play([item for stream in STREAMS for item in named(channel_one[:6], stream)])
        for stream in ("unreadable", "unreadable at the end"):
            await run.take_over(replace(run.state(stream).revised(), snapshot=b"junk"))
        await run.take_over(run.state("given up").revised(attempts=MAX_ATTEMPTS))
        await run.send(named([dataclasses.replace(one, start=None) for one in channel_one[6:]], "unreadable"))
        await run.send([End(stream, "e", "stream_ended") for stream in STREAMS])

    with pytest.MonkeyPatch.context() as monkeypatch:
        intercept(monkeypatch, fail)
        return Run(demo_catalog, script)


@pytest.mark.parametrize("stream", STREAMS)
def test_the_match_ends_as_last_reported_and_the_time_since_is_a_gap(run, stream):
    started, ended, *_ = run.alerts(stream)
    validate(ended, ENDED)
    assert ended["id"] == f"{started['data']['match_id']}.ended"
    assert ended["data"] == started["data"] | {"reason": "stream_interrupted", "detected_at": 12}
    unreported = "gap", "monitor_failed", round(started["data"]["stream_end"], 1), 12
    assert story(run.events, stream)[:3] == [("up", 0), "stream_interrupted", unreported]
    assert run.state(stream).open_matches == {}


def test_a_stream_whose_state_is_unreadable_keeps_its_time_and_loses_no_segment(run):
    assert run.transport.causes == []
    assert run.alerts("unreadable")[-1]["data"]["stream_start"] == pytest.approx(22.6, abs=0.3)
    assert story(run.events, "unreadable")[-1] == ("down", "ended", 40)
    assert len({event["id"] for event in run.events}) == len(run.events)


def test_a_fatal_error_ends_the_matches_and_streams_of_watch(demo, demo_catalog, monkeypatch):
    def fail(child, request):
        if isinstance(request, Segment) and request.sequence == 6:
            raise ReelwatchError("the catalog is gone")

    intercept(monkeypatch, fail)
    events, settings = [], MonitorSettings(demo_catalog, 1)
    watching = embedded.watch(
        fixed({"s": Source(str(demo.streams[0]))}),
        settings,
        Metrics(demo_catalog),
        events.append,
        asyncio.Event(),
        Reading(),
    )
    with pytest.raises(ReelwatchError, match="the catalog is gone"):
        asyncio.run(watching)
    assert [event["type"].rpartition(".")[2] for event in events] == ["up", "started", "ended", "gap", "down"]
    assert story(events, "s")[-1] == ("down", "outage", 12) and events[-1]["data"]["cause"] == "the catalog is gone"
