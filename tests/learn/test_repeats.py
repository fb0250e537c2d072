"""Streams that are learned as they arrive."""

import time
from dataclasses import replace
from itertools import zip_longest

import cv2
from pytest import approx

from reelwatch import Monitor
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import write_video
from tests.airing import cut, footage, hold, slide, times

SIZE = 256, 144


def filler(seed, seconds):
    return footage(seed, seconds, SIZE)


def repeats(studio, learn, *, skip=(), **streams):
    """Air the streams side by side, and return the repeats that end."""
    monitor, alerts = Monitor(studio.catalog), []
    playlists = [write_video(studio.folder / name / f"{name}.m3u8", frames) for name, frames in streams.items()]
    for segments in zip_longest(*(read_segments(str(playlist)) for playlist in playlists)):
        for segment in filter(None, segments):
            if (segment.stream, segment.sequence) not in skip:
                alerts += monitor.process(replace(segment, learn=learn))
        studio.catalog.learn(monitor.take_lessons())
    alerts += [alert for name in streams for alert in monitor.end(name)]
    assert all(alert.repeat for alert in alerts)
    return [alert.match for alert in alerts if alert.kind == "ended"]


def test_a_disguised_relay_ten_seconds_behind_is_one_repeat_though_its_start_is_forgotten(studio):
    event = filler(1, 50)
    relayed = [cv2.resize(cv2.flip(frame, 1)[12:132, 20:234], SIZE) for frame in cut(event, 0, 40)]
    (match,) = repeats(studio, 20, stadium=event, pirate=filler(2, 10) + relayed)
    assert (match.stream, match.reference, match.edits.mirrored) == ("pirate", "stadium", True)
    assert times(match) == approx((10, 50, 0, 40), abs=1)


def test_a_stream_never_matches_its_own_present(studio):
    card = hold(cv2.resize(slide("", "We will be right back"), SIZE), 24)
    assert repeats(studio, 60, camera=footage(1, 30, SIZE, fixed_camera=True), card=card) == []


def test_each_airing_of_an_advert_after_the_first_is_one_repeat(studio):
    advert = filler(1, 6)
    matches = repeats(studio, 600, channel=[frame for n in range(10) for frame in advert + filler(10 + n, 7)])
    assert [(match.stream_start, match.stream_end) for match in matches] == [
        approx((13 * n, 13 * n + 6), abs=1) for n in range(1, 10)
    ]
    assert [match.reference_start for match in matches] == approx([0] * 9, abs=1)


def test_an_advert_seen_on_two_channels_is_one_repeat_on_a_third(studio):
    advert = filler(1, 6)
    channels = {name: filler(10 + n, 1 + 14 * n) + advert + filler(20 + n, 4) for n, name in enumerate("abc")}
    assert [(one.stream, one.reference) for one in repeats(studio, 600, **channels)] == [("b", "a"), ("c", "a")]


def test_footage_is_forgotten_after_the_duration_and_a_gap_keeps_its_times(studio):
    first, second = filler(1, 6), filler(2, 6)
    aired = first + filler(3, 30) + second + filler(4, 10) + second + first
    (match,) = repeats(studio, 24, skip={("channel", 14), ("channel", 15)}, channel=aired)
    assert times(match) == approx((52, 58, 36, 42), abs=1)
    (entry,) = studio.catalog.clusters().entries.values()
    assert sum(block.frames for block in entry.blocks) <= 280
    assert studio.catalog.references() == []


def test_a_stream_that_has_stopped_expires(studio, monkeypatch):
    playlist = studio.record(filler(1, 6))
    assert list(Monitor(studio.catalog).watch(playlist, "first", learn=30)) == []
    assert [alert.match.reference for alert in Monitor(studio.catalog).watch(playlist, "second")] == ["first"] * 2
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert list(Monitor(studio.catalog).watch(playlist, "third", learn=30)) == []
    assert [entry.reference.learned.stream for entry in studio.catalog.clusters().entries.values()] == ["third"]


def test_a_second_run_over_the_same_catalog_learns_too(studio):
    for seed in (1, 2):
        playlist = studio.record(filler(seed, 8))
        assert list(Monitor(studio.catalog).watch(playlist, "channel", learn=600)) == []
    assert [alert.match.reference for alert in Monitor(studio.catalog).watch(playlist, "relay")] == ["channel"] * 2
