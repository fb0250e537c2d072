"""A stream is not watched while the catalog lacks something."""

from dataclasses import replace

import pytest

from reelwatch.model.segment import End
from tests.delivery.running import Run, named, story, undisturbed

FAULT = "1 reference lacks a block"


@pytest.fixture(scope="module")
def run(demo_catalog, channel_one):
    async def script(run):
        long, holed = named(channel_one, "long", end=True), named(channel_one, "holed")
        await run.play(long[:1])
        run.metrics.health.catalog_fault = FAULT
        await run.play([*long[1:18], *holed[:2], replace(holed[2], data=b"not video"), *holed[3:5]])
        run.meanwhile = story(run.events, "long")
        run.up = run.metrics.registry.get_sample_value("reelwatch_stream_up", {"stream": "long"})
        await run.play([End("holed", "e", "stream_ended")])
        run.metrics.health.catalog_fault = None
        await run.play(long[18:])

    return Run(demo_catalog, script)


def test_the_fault_is_told_at_once_then_in_pieces_and_segments_are_still_matched(run, demo_catalog, channel_one):
    told = [("up", 0), ("gap", "catalog", 2, 4), "reference_ended", ("gap", "catalog", 4, 34)]
    assert (run.meanwhile[:4], run.up) == (told, 0)
    notices = [line for line in story(run.events, "long") if isinstance(line, tuple)]
    assert notices[3:] == [("gap", "catalog", 34, 36), ("down", "ended", 40)]
    assert run.alerts("long") == undisturbed(demo_catalog, named(channel_one, "long", end=True))


def test_other_gaps_keep_their_reasons_and_the_rest_is_told_before_the_down(run):
    assert [line for line in story(run.events, "holed") if isinstance(line, tuple)] == [
        ("up", 0),
        ("gap", "catalog", 0, 2),
        ("gap", "catalog", 2, 4),
        ("gap", "undecodable", 4, 6),
        ("gap", "catalog", 6, 8),
        ("gap", "catalog", 8, 10),
        ("down", "ended", 10),
    ]


def test_gaps_give_the_cause_and_metrics_count_them(run):
    assert {event["data"]["cause"] for event in run.events if event["data"].get("reason") == "catalog"} == {FAULT}
    assert len({event["id"] for event in run.events}) == len(run.events)
    seconds = run.metrics.registry.get_sample_value("reelwatch_stream_gap_seconds_total", {"reason": "catalog"})
    assert seconds == pytest.approx(34 + 8)
