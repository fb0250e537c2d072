"""What a reference's policy does to its alerts."""

import time
from dataclasses import replace

import pytest
from pytest import approx

from reelwatch import CatalogError, Monitor, Policy
from reelwatch.sources.follow import read_segments
from tests.airing import at_speed, cut, footage, times

SIZE = 256, 144
ADVERT, FILLER = footage(1, 12, SIZE), footage(2, 8, SIZE)


@pytest.fixture
def studio(studio):
    studio.add(advert=ADVERT)
    return studio


def test_alerts_carry_metadata_and_mark_authorized_streams(studio):
    studio.catalog.set_policy("advert", Policy({"title": "Kites"}, authorized=("partner",)))
    playlist = studio.record(cut(ADVERT, 0, 4))
    for stream in ("partner", "pirate"):
        alerts = list(Monitor(studio.catalog).watch(playlist, stream))
        assert [(a.match.metadata, a.match.authorized) for a in alerts] == [
            ({"title": "Kites"}, stream == "partner")
        ] * 2


def test_a_match_is_reported_only_once_it_is_long_enough(studio):
    studio.catalog.set_policy("advert", Policy(min_seconds=7))
    assert studio.alerts(cut(ADVERT, 0, 6) + FILLER) == []
    for after in (FILLER, []):
        started, ended = studio.alerts(cut(ADVERT, 0, 7.6) + after)
        assert (started.kind, ended.kind) == ("started", "ended")
        assert times(ended.match) == approx((0, 7.6, 0, 7.6), abs=0.3)


def test_an_excluded_intro_alone_raises_nothing_but_belongs_to_a_full_airing(studio):
    studio.catalog.set_policy("advert", Policy(excluded=((0, 3), (2, 5))))
    assert studio.alerts(cut(ADVERT, 0, 5) + FILLER) == []
    (match,) = studio.matches(ADVERT)
    assert times(match) == approx((0, 12, 0, 12), abs=0.3)


@pytest.mark.parametrize(
    ("copy", "shown"),
    [
        (at_speed(cut(ADVERT, 4, 8), 0.5), 4),
        (at_speed(cut(ADVERT, 1, 11), 2), 10),
        (cut(ADVERT, 4, 9)[::-1], 5),
        (cut(ADVERT, 9, 11.5) + cut(ADVERT, 1, 3.5), 5),
    ],
    ids=["slowed", "sped up", "reversed", "out of order"],
)
def test_a_minimum_length_counts_the_seconds_of_the_reference_that_the_parts_show(studio, copy, shown):
    playlist = studio.record(copy + cut(FILLER, 0, 2))
    for least, kinds in ((shown - 1, {"started", "ended"}), (shown + 1, set())):
        studio.catalog.set_policy("advert", Policy(min_seconds=least))
        assert {alert.kind for alert in Monitor(studio.catalog).watch(playlist)} == kinds


@pytest.mark.parametrize(
    ("copy", "shown", "not_shown"),
    [
        (cut(ADVERT, 4, 9)[::-1], ((4, 9),), ((0, 4), (9, 12))),
        (cut(ADVERT, 9, 11.5) + cut(ADVERT, 1, 3.5), ((1, 3.5), (9, 11.5)), ((3.5, 9),)),
    ],
    ids=["reversed", "out of order"],
)
def test_excluded_ranges_count_only_where_the_parts_show_them(studio, copy, shown, not_shown):
    playlist = studio.record(copy + cut(FILLER, 0, 2))
    for excluded, kinds in ((not_shown, {"started", "ended"}), (shown, set())):
        studio.catalog.set_policy("advert", Policy(min_seconds=4, excluded=excluded))
        assert {alert.kind for alert in Monitor(studio.catalog).watch(playlist)} == kinds


def test_expiry_goes_by_when_the_stream_aired(studio):
    expires = time.time() - 1000
    studio.catalog.set_policy("advert", Policy(expires=expires))
    segments = list(read_segments(str(studio.record(ADVERT))))

    def reasons(began):
        monitor = Monitor(studio.catalog)
        aired = (replace(segment, wall_time=began and began + segment.start) for segment in segments)
        alerts = [alert for segment in aired for alert in monitor.process(segment)] + monitor.end("channel")
        return [alert.reason for alert in alerts if alert.kind == "ended"]

    assert reasons(expires - 100) == ["reference_ended"]
    assert reasons(expires - 5) == ["reference_removed"]
    assert reasons(expires + 1) == reasons(None) == []


def test_a_change_reaches_an_open_match(studio):
    monitor, (first, *rest) = Monitor(studio.catalog), read_segments(str(studio.record(cut(ADVERT, 0, 6))))
    (started,) = monitor.process(first)
    studio.catalog.set_policy("advert", Policy({"owner": "Kite Ltd"}))
    (ended,) = [alert for segment in rest for alert in monitor.process(segment)] + monitor.end("channel")
    assert (started.match.metadata, ended.match.metadata) == ({}, {"owner": "Kite Ltd"})
    assert started.match.match_id == ended.match.match_id


@pytest.mark.parametrize("fields", [{"min_seconds": -1}, {"excluded": ((5, 5),)}, {"metadata": {"a": "x" * 20_000}}])
def test_a_senseless_policy_is_refused(fields):
    with pytest.raises(CatalogError):
        Policy(**fields)


def test_metadata_that_is_not_valid_unicode_survives_a_move_to_another_monitor(studio):
    studio.catalog.set_policy("advert", Policy({"title": "caf\udce9"}))
    first, second = Monitor(studio.catalog), Monitor(studio.catalog)
    assert first.process(next(read_segments(str(studio.record(ADVERT)))))
    second.restore("channel", first.snapshot("channel"), [])
    assert [alert.match.metadata for alert in second.end("channel")] == [{"title": "caf\udce9"}]
