"""What a reference's policy does to its alerts."""

import time
from dataclasses import replace

import pytest
from pytest import approx

from reelwatch import CatalogError, Monitor, Policy
from reelwatch.sources.follow import read_segments
from tests.airing import cut, footage, times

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
