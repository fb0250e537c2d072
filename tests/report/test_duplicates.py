"""Several runs that saw the same wall-clock time."""

import random
from datetime import UTC, datetime

import pytest

from reelwatch.model.alert import Part
from reelwatch_streams.wire.notices import Down, Gap, Up
from tests.report.events import NOON, airing, notice, report, rows, timelines


def run(epoch, start, end, airs, *, seconds=10, skew=0.0, killed=False):
    """The events of a run that watched from `start` to `end`, of an advert that begins at each of `airs`."""
    wall = NOON + start + skew
    events = [notice(Up("one", epoch, 0, wall))]
    for at in airs:
        first, last = max(at, start), min(at + seconds, end)
        if last - first >= 1:
            shown, cut = (first - at, last - at), last < at + seconds
            event = airing(
                first - start,
                last - first,
                kind="started" if cut and killed else "ended",
                wall=wall,
                match_id=f"{epoch}-{round(at * 10)}",
                reference_start=shown[0],
                reference_end=shown[1],
                coverage=round((last - first) / seconds, 3),
                parts=(Part(first - start, last - start, *shown),),
                missing=tuple(hole for hole in ((0, shown[0]), (shown[1], seconds)) if hole[1] - hole[0] > 0.25),
            )
            event["data"] |= {"reason": "stream_interrupted"} if cut and not killed else {}
            events.append(event)
    down = notice(Down("one", epoch, end - start, wall + end - start, "outage", "told to stop"))
    return events if killed else [*events, down]


def billed(events):
    return [(row["status"], float(row["seconds"])) for row in rows(report(events).stdout)]


def unseen(events):
    (line,) = timelines(events)
    return [(part.start - NOON, part.end and part.end - NOON) for part in line.unseen]


@pytest.mark.parametrize("skew", [0, 3, -3])
def test_a_window_that_is_read_again_is_billed_once(skew):
    assert billed(run("a", 0, 40, [5, 15]) + run("b", 0, 60, [5, 15, 45], skew=skew)) == [("full", 10)] * 3


def test_the_more_complete_sighting_is_kept_whichever_came_first():
    cut, whole = run("a", 0, 11, [5]), run("b", 2, 30, [5], skew=1)
    for events in cut + whole, whole + cut:
        assert [(row["match_id"], row["status"]) for row in rows(report(events).stdout)] == [("b-50", "full")]


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("skew", [0, 2.5, -2.5])
def test_an_advert_across_a_restart_is_one_full_airing(killed, skew):
    (row,) = rows(report(run("a", 0, 9, [5], killed=killed) + run("b", 9, 30, [5], skew=skew)).stdout)
    assert (row["status"], row["seconds"], row["coverage"], row["parts"]) == ("full", "10.0", "1.0", "1")
    assert (row["wall_start"], row["wall_end"]) == ("2026-03-01T12:00:05.000Z", "2026-03-01T12:00:15.000Z")


def test_what_aired_between_two_runs_stays_missing():
    (row,) = rows(report(run("a", 0, 8, [5]) + run("b", 12, 30, [5])).stdout)
    assert (row["status"], row["seconds"], row["missing"]) == ("cut short", "6.0", "0:03.0-0:07.0")


def test_airings_back_to_back_stay_apart_wherever_the_restart_falls():
    chance = random.Random(11)
    for _ in range(300):
        seconds = chance.choice([3, 6, 10, 30])
        airs, stop = [10 + number * seconds for number in range(3)], chance.randint(10, 10 + 3 * seconds)
        again, skew = chance.choice([stop, stop - 2, 0]), chance.uniform(-1, 1) * min(4.5, 0.45 * seconds)
        events = run("a", 0, stop, airs, seconds=seconds) + run("b", again, 200, airs, seconds=seconds, skew=skew)
        (line,) = timelines(events)
        assert [(one.status, one.seconds) for one in line.airings] == [("full", seconds)] * 3, (stop, again, skew)


def test_a_false_start_is_not_taken_for_the_airing_after_it():
    false_start = airing(5, 3, parts=(Part(5, 8, 0, 3),), missing=((3, 10),))
    assert len(billed([notice(Up("one", "a", 0, NOON)), false_start, *run("b", 8, 30, [8])])) == 2


def test_other_streams_and_references_are_not_merged():
    others = airing(5, match_id="x", stream="two"), airing(5, match_id="y", reference="trailer")
    assert len(billed([airing(5), *others])) == 3


def test_an_airing_at_the_edge_of_a_range_is_in_one_range_only():
    events, edge = run("a", 0, 40, [5]) + run("b", 0, 40, [5], skew=2), datetime.fromtimestamp(NOON + 6, UTC)
    assert sum(len(line.airings) for side in ("since", "until") for line in timelines(events, **{side: edge})) == 1


def gap(epoch, start, end):
    return notice(Gap("one", epoch, 0, end - start, NOON + start, NOON + end, "missing", None))


def test_time_is_unwatched_once_and_only_if_no_run_watched_it():
    first, second = run("a", 0, 60, []), run("b", 0, 40, [])
    first[1:1], second[1:1] = [gap("a", 10, 20), gap("a", 30, 34)], [gap("b", 16, 24)]
    assert unseen(first + second) == unseen(second + first) == [(16, 20), (60, None)]
    assert unseen([*run("a", 0, 20, []), gap("b", 20, 50), *run("b", 50, 70, [])]) == [(20, 50), (70, None)]
    assert unseen(run("a", 0, 20, []) + run("b", 20, 30, [])) == [(30, None)]
