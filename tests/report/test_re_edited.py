"""Airings that are reversed, slowed or cut together, of a reference of 10 s."""

from dataclasses import replace

import pytest

from reelwatch import Part
from reelwatch.model.ranges import length, union, without
from reelwatch_streams.wire.notices import Up
from tests.report.events import NOON, PLAIN, airing, notice, report, rows


def aired(*times, speed=1.0):
    parts = tuple(Part(*four) for four in times)
    first, last, shown = parts[0], parts[-1], union(part.shown for part in parts)
    ends = {"reference_start": first.reference_start, "reference_end": last.reference_end}
    lacks = {"coverage": length(shown) / 10, "missing": tuple(without([(0, 10)], shown))}
    seconds, edits = last.stream_end - first.stream_start, replace(PLAIN, speed=speed)
    return airing(first.stream_start, seconds, parts=parts, edits=edits, **ends, **lacks)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (aired((0, 10, 10, 0), speed=-1), ("re-edited", "yes", 10, "")),
        (aired((0, 20, 0, 10), speed=0.5), ("re-edited", "yes", 20, "")),
        (aired((0, 8, 0, 10), speed=1.25), ("full", "yes", 8, "")),
        (aired((0, 5, 5, 10), (5, 10, 0, 5)), ("re-edited", "yes", 10, "")),
        (aired((0, 3, 7, 10), (4, 6, 4, 2)), ("re-edited", "no", 5, "0:00.0-0:02.0; 0:04.0-0:07.0")),
        (aired((0, 3, 0, 3), (3, 6, 7, 10)), ("cut short", "no", 6, "0:03.0-0:07.0")),
    ],
    ids=["reversed", "slowed", "fitted to its slot", "halves swapped", "compilation", "abridged"],
)
def test_status_seconds_and_missing_go_by_the_parts(event, expected):
    (row,) = rows(report([event]).stdout)
    assert (row["status"], row["whole"], float(row["seconds"]), row["missing"]) == expected


def test_the_page_lists_the_cuts(tmp_path):
    report([aired((0, 3, 7, 10), (4, 6, 4, 2))], "--html", "page.html")
    assert "(0:07.0-0:10.0, 0:04.0-0:02.0)" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("later", "seconds"),
    [(aired((4, 7, 4, 7)), [4, 3]), (aired((0.2, 2.2, 8, 10), (2.2, 4.2, 1, 3)), [4])],
    ids=["other cuts", "the same cuts"],
)
def test_two_runs_lose_no_cut_and_count_none_twice(later, seconds):
    later["data"]["match_id"] = "later"
    one, two = (notice(Up("one", epoch, 0, NOON)) for epoch in "ab")
    found = rows(report([one, aired((0, 2, 8, 10), (2, 4, 1, 3)), two, later]).stdout)
    assert [float(row["seconds"]) for row in found] == seconds
