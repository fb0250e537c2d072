"""Naming the right one of an advert's versions."""

from base64 import b64decode
from functools import cache

import cv2
import numpy as np
import pytest
from pytest import approx

from reelwatch import Monitor
from reelwatch.match.track.evidence import CAPTION, GUTTER, HEADER
from reelwatch.match.track.shots import PANEL
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_video
from tests.adverts import BLUE, card, desk_with, pictures, priced, sounding, standing
from tests.airing import cut, footage, hold, slide, times

SHOTS, FILLER = footage(1, 8), footage(2, 3)
BEFORE, AFTER = sounding(cut(FILLER, 0, 1), 90), sounding(cut(FILLER, 1, 3), 91)


def advert(price="19.99", end=None):
    """8 s of footage, with a price from 5 to 7 s, and 2 s of an end card."""
    end = card("Visit us in Leeds") if end is None else end
    return sounding(cut(SHOTS, 0, 5) + priced(cut(SHOTS, 5, 7), price) + cut(SHOTS, 7, 8) + hold(end, 2), 1)


MASTER = advert()
VERSIONS = {
    "master": MASTER,
    "dearer": advert(price="47.50"),
    "ending": advert(end=slide("Sale ends", "on Sunday")),
    "voiced": cut(MASTER, 0, 7) + sounding(pictures(cut(MASTER, 7, 10)), 2),
    "cutdown": cut(MASTER, 0, 3) + cut(MASTER, 7, 10),
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with desk_with(tmp_path_factory, **VERSIONS) as made:
        yield made


@pytest.fixture(scope="module")
def aired(desk):
    """The alerts of a version that airs whole, from 1 s on."""
    return cache(lambda name: desk.alerts(BEFORE + VERSIONS[name] + AFTER))


def tied(match):
    return {other.reference for other in match.also if other.tied}


@pytest.mark.parametrize("name", VERSIONS)
def test_the_version_that_aired_is_named_and_the_others_are_listed(aired, name):
    (match,), seconds = standing(aired(name)), len(VERSIONS[name]) / 25
    assert (match.reference, match.better_fit, match.ambiguous, tied(match)) == (name, None, False, set())
    assert [other.reference for other in match.also] == sorted(VERSIONS.keys() - {name})
    assert times(match) == approx((1, 1 + seconds, 0, seconds), abs=0.1)
    assert (match.coverage, match.missing, len(match.parts)) == (1, (), 1)
    assert (match.sound, match.differences) == ("same", ())


@pytest.mark.parametrize("name", VERSIONS)
def test_one_match_is_open_at_a_time_and_a_wrong_guess_ends_as_overtaken(aired, name):
    alerts = [alert for alert in aired(name) if alert.kind != "updated"]
    assert [alert.kind for alert in alerts] in (["started", "ended"], ["started", "ended"] * 2)
    assert [alert.match.match_id for alert in alerts[::2]] == [alert.match.match_id for alert in alerts[1::2]]
    assert alerts[0].match.ambiguous
    *overtaken, last = alerts[1::2]
    assert last.reason == "reference_ended"
    assert len(overtaken) == (alerts[0].match.reference != name)
    assert all((alert.reason, alert.match.better_fit) == ("overtaken", name) for alert in overtaken)


@pytest.mark.parametrize(
    ("seconds", "fitting"),
    [
        (2.8, {"master", "dearer", "ending", "voiced", "cutdown"}),
        (4.6, {"master", "dearer", "ending", "voiced"}),
        (6.8, {"master", "ending", "voiced"}),
    ],
)
def test_an_airing_that_is_cut_before_versions_differ_is_ambiguous_among_those_that_fit(desk, seconds, fitting):
    match = desk.only_match(BEFORE + cut(MASTER, 0, seconds) + AFTER)
    assert match.ambiguous
    assert {match.reference, *tied(match)} == fitting
    assert {match.reference, *(other.reference for other in match.also)} == VERSIONS.keys()
    assert times(match) == approx((1, 1 + seconds, 0, seconds), abs=0.15)


def test_a_stream_without_sound_cannot_tell_versions_that_differ_only_in_sound(desk):
    match = desk.only_match(pictures(BEFORE + MASTER + AFTER))
    assert (match.ambiguous, match.sound) == (True, None)
    assert {match.reference, *tied(match)} == {"master", "voiced"}


def test_two_versions_back_to_back_are_each_named(desk):
    first, second = standing(desk.alerts(BEFORE + VERSIONS["dearer"] + VERSIONS["cutdown"] + AFTER))
    assert [(match.reference, match.ambiguous) for match in (first, second)] == [("dearer", False), ("cutdown", False)]
    assert [times(first), times(second)] == [approx((1, 11, 0, 10), abs=0.1), approx((11, 17, 0, 6), abs=0.1)]
    assert first.stream_end <= second.stream_start


def test_two_encodings_of_one_video_are_ambiguous(studio):
    frames = cut(SHOTS, 0, 5)
    for name, crf in (("fine", 18), ("rough", 28)):
        studio.catalog.add(write_video(studio.folder / f"{name}.mp4", frames, crf=crf))
    started, ended = studio.alerts(pictures(BEFORE) + frames + pictures(AFTER))
    assert started.match.ambiguous and ended.match.ambiguous
    assert {ended.match.reference, *tied(ended.match)} == {"fine", "rough"}


def test_the_right_one_of_sixty_versions_is_named_after_at_most_one_wrong_guess(studio):
    def version(number):
        return cut(SHOTS, 0, 2) + priced(cut(SHOTS, 2, 3), f"{number}.99")

    studio.add(**{f"shop{number}": version(number) for number in range(20, 80)})
    alerts = studio.alerts(version(68) + pictures(AFTER))
    (match,) = standing(alerts)
    assert (match.reference, match.ambiguous, len(match.also)) == ("shop68", False, 59)
    assert sum(alert.kind == "started" for alert in alerts) <= 2


def columns(match):
    """Of the evidence: the stream's frame and the reference's."""
    sheet = cv2.imdecode(np.frombuffer(b64decode(match.evidence.partition(",")[2]), np.uint8), cv2.IMREAD_COLOR)
    halves = (np.vsplit(column, 2) for column in np.hsplit(sheet[HEADER:], sheet.shape[1] // (PANEL[0] + GUTTER)))
    return [[half[CAPTION:-GUTTER, GUTTER // 2 : -GUTTER // 2] for half in column] for column in halves]


def test_evidence_shows_the_start_and_the_end_in_colour(aired):
    (match,) = standing(aired("master"))
    first, _, last, *_ = columns(match)
    opening = [cv2.resize(frame, first[0].shape[1::-1], interpolation=cv2.INTER_AREA) for frame in cut(SHOTS, 0, 1.2)]
    for panel in first:
        assert min(np.abs(panel.astype(int) - frame)[4:-4, 4:-4].mean() for frame in opening) < 8
        assert np.ptp(panel[4:-4, 4:-4], axis=2).mean() > 20
    for panel in last:
        assert np.median(panel, axis=(0, 1)) == approx(BLUE, abs=8)


def test_evidence_gains_a_column_that_shows_where_versions_differ(studio, aired):
    studio.add(alone=cut(SHOTS, 0, 4))
    (alone,), (dearer,) = studio.matches(cut(SHOTS, 0, 4)), standing(aired("dearer"))
    assert (len(columns(alone)), len(columns(dearer))) == (3, 4)
    seen, known = columns(dearer)[3]
    assert np.abs(seen.astype(int) - known).mean() < 10
    for panel in (seen, known):  # the price's box takes a twentieth of the whole picture
        assert (np.abs(panel.astype(int) - BLUE).max(axis=2) < 24).mean() > 0.15


@pytest.mark.parametrize("name", ["dearer", "voiced", "cutdown"])
def test_a_monitor_restored_before_every_segment_gives_the_same_alerts(desk, aired, name):
    unbroken = aired(name)
    segments = list(read_segments(str(desk.record(BEFORE + VERSIONS[name] + AFTER))))
    monitor, alerts = Monitor(desk.catalog), []
    for number, segment in enumerate(segments):
        snapshot, recent = monitor.snapshot("channel"), segments[number - monitor.lookback("channel") : number]
        monitor = Monitor(desk.catalog)
        monitor.restore("channel", snapshot, recent)
        alerts += monitor.process(segment)
    assert len(segments) >= 4
    assert alerts + monitor.end("channel") == unbroken


def test_a_cutdown_that_ends_with_the_opening_shot_does_not_take_the_masters_start(studio):
    opening, rest, end = footage(31, 3), footage(32, 5), hold(card("Visit us in Leeds"), 3)
    studio.add(master=opening + rest + end, cutdown=cut(rest, 0, 3) + opening + end)
    (match,) = standing(studio.alerts(pictures(BEFORE) + opening + rest + end + pictures(AFTER)))
    assert (match.reference, match.ambiguous) == ("master", False)
    assert times(match) == approx((1, 12, 0, 11), abs=0.14)


def test_an_end_card_does_not_run_on_into_the_next_airing(desk):
    matches = standing(desk.alerts(BEFORE + VERSIONS["cutdown"] + MASTER + AFTER))
    assert [(match.reference, match.coverage, match.ambiguous) for match in matches] == [
        ("cutdown", 1, False),
        ("master", 1, False),
    ]
