"""The accuracy benchmark's scorers and tables, on planted results."""

from dataclasses import replace

import pytest

from benchmarks.accuracy import billing, highlights, recall, tables
from benchmarks.accuracy.desk import LOGO, Airing
from benchmarks.accuracy.disguises import Truth
from benchmarks.accuracy.watching import Copy, Found, matches
from reelwatch import Difference, Part
from tests.report.events import airing, lines

PRICE = Difference(15, 20, (0.2, 0.4, 0.3, 0.1))
AIRING = Airing("one", 10, 30, "base", ["a"], [(10, 30)], 1.0, "same", None)


def found(start, end, first=0, last=None, reference="a", **fields):
    last = first + end - start if last is None else last
    usual = {"detected_at": start + 2, "parts": (Part(start, end, first, last),), "coverage": 1.0, "sound": "same"}
    return Found("one", start, end, reference, first, last, **usual | fields)


def test_a_match_is_its_last_event_with_the_time_of_its_first():
    events = [airing(5, 2, kind="started"), airing(5, 10), airing(40, repeat=True)]
    (match,) = matches(lines(events).splitlines())
    assert (match.on_air, match.detected_at) == ((5, 15), 7)


def test_recall_false_alerts_lookalikes_placing_and_delay(capsys):
    cases = ["plain", "plain", "mirror", "inset", "inset", "inset"]
    copies = [Copy("one", 100 * number, 100 * number + 8, "a", 0, 8, case) for number, case in enumerate(cases)]
    traps = [Copy("one", start, start + 8, "a", 0, 8, "plain") for start in (700, 800)]
    alerts = [
        found(0, 8),
        found(100, 108, first=2),  # caught, and misplaced
        *(found(200, 202.5, detected_at=205), found(204, 206, first=4)),  # caught by the two together
        found(300, 303),  # too little
        found(400, 412),  # too far beyond the copy
        found(500, 508, reference="b"),
        replace(found(500, 508), stream="two"),
        found(701, 705),
    ]
    score = recall.score(Truth(1800, copies, traps), alerts)
    tables.print_recall({tables.OURS: recall.pooled([score, score]), tables.PEER: recall.Recall(60, missed=copies)})
    assert {
        "| plain | 1.00 | 0.00 | inset: 40 to 60% of the size | 0.00 | 0.00 |",
        "| mirror | 1.00 | 0.00 |  |  |  |",
        "| **all everyday** | **1.00** | 0.00 | **all hard** | **0.00** | 0.00 |",
        "| false alerts for each hour | 6 | 0 |",
        "| lookalikes alerted | 2 of 4 | 0 of 0 |",
        "| caught copies placed within 1 s at both ends of both timelines | 0.33 | n/a |",
        "| matches per copy | 1.33 | n/a |",
        "| median delay from a copy's start to its first alert | 2.0 s | not a live tool |",
    } <= set(capsys.readouterr().out.splitlines())
    assert len(list(tables.mistakes(score))) == 3 + 2 + 3 + 1


@pytest.mark.parametrize(
    ("truth", "match", "faults"),
    [
        ({}, found(10.2, 29.8), []),
        ({}, found(10, 30, reference="b"), ["version"]),
        ({}, found(10.3, 30), ["edges"]),
        ({}, found(10, 30, coverage=0.95), ["parts"]),
        ({"parts": [(10, 20), (21, 30)]}, found(10, 30), ["parts"]),
        ({}, found(10, 30, sound=None), ["sound"]),
        ({}, found(10, 30, differences=(Difference(10, 30, LOGO),)), []),
        ({}, found(10, 30, differences=(PRICE,)), ["differences"]),
        ({"difference": PRICE}, found(10, 30, differences=(PRICE,)), []),
        ({"difference": PRICE}, found(10, 30, differences=(Difference(22, 25, PRICE.region),)), ["differences"]),
        ({"difference": PRICE}, found(10, 30, differences=(Difference(15, 20, (0, 0, 1, 1)),)), ["differences"]),
        ({}, found(10, 30, ambiguous=True), ["ambiguous"]),
        ({"case": "no end card"}, found(10, 30), ["ambiguous"]),
        ({"case": "unknown voice"}, found(10, 30, ambiguous=True), []),
        ({}, found(10, 19), ["missed"]),
    ],
)
def test_each_fault_of_an_airing_is_named(truth, match, faults):
    aired = replace(AIRING, **truth)
    assert billing.score([aired], [match]).faults == [(aired, faults)]


def test_a_sibling_or_a_second_match_is_a_phantom_and_an_overtaken_one_is_not(capsys):
    sibling, missed = (replace(AIRING, stream_start=start, stream_end=start + 8) for start in (40, 60))
    alerts = [found(10, 30), found(10, 25), found(10, 20, better_fit="a"), found(40, 48)]
    tables.print_desk({7: billing.score([AIRING, replace(sibling, accepted=[]), missed], alerts)})
    assert "| 7 | 0.50 | 0.50 | 2 | 2.00 |" in capsys.readouterr().out


def test_highlights_are_scored_moment_by_moment(capsys):
    copies = [
        Copy("one", 0, 8, "a", 10, 14, "half speed"),
        Copy("one", 20, 25, "a", 9, 4, "reversed"),
        Copy("one", 40, 41, "a", 30, 31, "1 s cuts"),
        Copy("one", 41, 42, "a", 2, 3, "1 s cuts"),
    ]
    alerts = [
        found(0, 8, 10, 14.3),
        found(20, 25, 4, 9),  # forwards, so only its middle is right
        found(40, 50, parts=(Part(40, 41, 30, 31), Part(48, 50, 2, 4))),
        found(41, 42, 2, reference="b"),
    ]
    tables.print_highlights({3: highlights.score(copies, alerts)})
    *_, heading, _, row = capsys.readouterr().out.splitlines()
    assert heading == "| seed | half speed | reversed | 1 s cuts | false parts |"
    assert row == "| 3 | 1.00 | 0.33 | 0.50 | 2 |"
