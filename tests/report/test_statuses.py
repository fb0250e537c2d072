"""What the report and the lines for people say of an airing that is not simply whole."""

import re

import pytest

from reelwatch import Alternative, Difference, Part
from reelwatch_streams.cli.output import print_event
from tests.report.events import MARKUP, airing, report, rows, timelines

LOGO, PRICE = Difference(0, 10, (0.86, 0.04, 0.1, 0.1)), Difference(2, 4.5, (0.1, 0.4, 0.2, 0.1))
ALSO = Alternative("north", {"town": "Perth"}, True), Alternative("south", {}, False)
EAST, WEST = Alternative("east", {}, False, tied=True), Alternative("west", {}, False, tied=True)


def spot(*shown, length=10, **fields):
    """An airing from stream time 0, in which these seconds of the reference were seen in their places."""
    parts = tuple(Part(*times, *times) for times in shown or [(0, length)])
    known = {"parts": parts, "sound": "same", "differences": (), "reference_start": parts[0].reference_start}
    known["coverage"] = sum(part.stream_end - part.stream_start for part in parts) / length
    return airing(0, parts[-1].stream_end, **known | fields)


def row(event):
    (found,) = rows(report([event]).stdout)
    return found


@pytest.mark.parametrize(
    ("event", "status", "missing", "seconds"),
    [
        (spot(), "full", "", 10),
        (spot((0.15, 4.85), length=5), "full", "", 4.7),
        (spot((0.16, 599.84), length=600), "full", "", 599.68),
        (spot((0, 59), length=60, missing=((59, 60),)), "cut short", "0:59.0-1:00.0", 59),
        (spot((0, 7199), length=7200, missing=((7199, 7200),)), "cut short", "1:59:59.0-2:00:00.0", 7199),
        (spot((0, 30), (30.5, 60), length=60, missing=((30, 30.5),)), "cut short", "0:30.0-0:30.5", 59.5),
        (spot((0, 30.1), (30.3, 60), length=60), "cut short", "0:30.1-0:30.3", 59.8),
        (spot((1, 4), (6, 10), missing=((0, 1), (4, 6))), "cut short", "0:00.0-0:01.0; 0:04.0-0:06.0", 7),
        (spot((0, 4), kind="started", missing=((4, 10),)), "open", "", 4),
    ],
)
def test_only_a_whole_airing_is_full(event, status, missing, seconds):
    found = row(event)
    assert (found["status"], found["missing"], float(found["seconds"])) == (status, missing, seconds)


def test_a_bar_spans_the_holes_that_seconds_leave_out():
    (line,) = timelines([spot((0, 4), (6, 10), wall=None)])
    assert (line.span(line.airings[0]), line.airings[0].seconds) == ((0, 10), 8)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"differences": (LOGO,)}, "full"),
        ({"differences": None, "sound": None}, "full"),
        ({"also": ALSO}, "full"),
        ({"differences": (LOGO, PRICE)}, "altered"),
        ({"differences": (PRICE,), "sound": "different"}, "other sound"),
        ({"differences": (PRICE,), "sound": "silent"}, "silent"),
        ({"sound": "silent", "missing": ((9, 10),)}, "cut short"),
        ({"missing": ((9, 10),), "also": (*ALSO, WEST), "ambiguous": True}, "ambiguous"),
    ],
)
def test_the_status_is_the_first_that_holds(fields, status):
    assert row(spot(**fields))["status"] == status


EVERYTHING = spot(
    (0, 5), (6, 10), missing=((5, 6),), sound="silent", differences=(LOGO, PRICE), also=(*ALSO, WEST), ambiguous=True
)


def test_the_others_have_columns_after_the_released_ones():
    assert list(row(EVERYTHING).items())[16:] == [
        *{"edits": "", "whole": "no", "missing": "0:05.0-0:06.0", "parts": "2", "sound": "silent"}.items(),
        *{"altered": "yes", "differences": "0:02.0-0:04.5 left", "ambiguous": "yes"}.items(),
        *{"also": "north; south; west", "also_authorized": "north", "also_tied": "west"}.items(),
    ]


def test_the_page_tells_them_all_and_keeps_names_as_text(tmp_path):
    hostile = spot(match_id="other", stream="two", also=[Alternative(MARKUP, {MARKUP: MARKUP}, False)] * 6)
    assert report([EVERYTHING, hostile], "--html", tmp_path / "log.html").exit_code == 0
    page = (tmp_path / "log.html").read_text()
    for words in ("missing 0:05.0-0:06.0", "in 2 parts", "sound: silent", "0:02.0-0:04.5, left", "2 more"):
        assert words in page
    assert page.count('<span class="status">') == 4 + 1
    assert '<bdi>north</bdi> <span class="note">authorized' in page and "<script" not in page
    assert re.findall(r"Ambiguous with:|Others:|(?<=<bdi>)(?:north|south|west)", page) == [
        *("Ambiguous with:", "west", "Others:", "north", "south")
    ]
    assert row(spot(also=[Alternative("=1+1", {}, True)]))["also"] == "'=1+1"


def test_an_overtaken_match_has_no_row_and_no_evidence_even_if_its_start_comes_again(tmp_path):
    started, overtaken = spot((0, 4), kind="started"), spot((0, 6), better_fit="north")
    overtaken["data"]["reason"] = "overtaken"
    events = [started, overtaken, spot(match_id="winner", reference="north"), started]
    assert [found["reference"] for found in rows(report(events).stdout)] == ["north"]
    report(events, "--evidence", tmp_path / "pictures")
    assert [path.name for path in (tmp_path / "pictures").iterdir()] == ["winner.jpg"]


@pytest.mark.parametrize(
    ("event", "notes"),
    [
        (spot(differences=(LOGO,), also=ALSO), ""),
        (spot(sound="different", also=(EAST,), ambiguous=True), "other sound, ambiguous with east, "),
        (spot(also=(EAST, *ALSO, WEST), ambiguous=True), "ambiguous with (east, west), "),
        (EVERYTHING, "in 2 parts, silent, altered at 0:02-0:04.5, ambiguous with west, "),
    ],
)
def test_a_line_says_only_what_is_news(event, notes, capsys):
    print_event(event)
    assert capsys.readouterr().out.endswith(f"%, {notes}copy ended\n")
