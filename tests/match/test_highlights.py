"""Slow motion, fast motion, reverse, and compilations: each is one match whose parts place it."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from pytest import approx

from reelwatch import Monitor
from reelwatch.match.close import twins
from reelwatch.sources.follow import read_segments
from tests.airing import FPS, SIZE, Studio, at_speed, branded, crop, cut, footage, hold

EVENT = [frame for seed in range(11, 17) for frame in footage(seed, 5)]
BEFORE, AFTER = footage(2, 3.4), footage(3, 5)
ORDER = 22.0, 6.5, 26.2, 11.4, 1.5, 17.3, 29.0


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("event"))
    with studio.catalog:
        studio.add(event=EVENT, other=footage(5, 4))
        yield studio


@pytest.fixture(params=["short reference", "long reference"])
def either(request, event, monkeypatch):
    if request.param == "long reference":
        monkeypatch.setattr(twins, "SHORT_SECONDS", 0)
    return event


def shown_at(match, time):
    (part,) = [part for part in match.parts if part.stream_start <= time < part.stream_end]
    return np.interp(time, (part.stream_start, part.stream_end), (part.reference_start, part.reference_end))


def compilation(seconds, starts=ORDER):
    return [frame for start in starts for frame in cut(EVENT, start, start + seconds)]


@pytest.mark.parametrize(
    ("speed", "start", "end"),
    [(0.25, 6, 8), (0.5, 11, 15), (2, 3, 15), (3, 8, 26), (-1, 12, 18), (-0.5, 21, 24), (-2, 4, 16)],
)
def test_any_speed_is_found_and_named(either, speed, start, end):
    copy = at_speed(cut(EVENT, start, end), abs(speed))[:: 1 if speed > 0 else -1]
    (match,) = either.matches(BEFORE + copy + AFTER)
    (part,) = match.parts
    assert match.edits.speed == approx(speed, rel=0.05)
    assert (part.stream_start, part.stream_end) == approx((3.4, 3.4 + len(copy) / FPS), abs=0.3)
    assert (part.reference_start, part.reference_end) == approx((start, end)[:: 1 if speed > 0 else -1], abs=0.4)
    assert match.coverage == approx((end - start) / 30, abs=0.02)
    assert (match.differences, match.sound) == ((), None)


def test_a_speed_that_varies_is_followed(either):
    times = np.arange(12 * FPS) / FPS
    positions = 2 + np.cumsum(1.5 + np.cos(times * np.pi / 5)) / FPS
    (match,) = either.matches(BEFORE + [EVENT[round(position * FPS)] for position in positions] + AFTER)
    assert [shown_at(match, 3.4 + time) for time in times[12:-12:25]] == approx(positions[12:-12:25], abs=0.6)
    assert match.edits.speed == approx((positions[-1] - positions[0]) / 12, rel=0.1)


@pytest.mark.parametrize("gop", [2, 6])
def test_cuts_of_a_second_in_any_order_are_one_match(either, gop):
    (match,) = either.matches(BEFORE + compilation(1) + AFTER, gop)
    expected = [(3.4 + number, 4.4 + number, start, start + 1) for number, start in enumerate(ORDER)]
    assert [astuple(part) for part in match.parts] == [approx(part, abs=0.2) for part in expected]
    assert (match.coverage, match.edits.speed) == (approx(7 / 30, abs=0.02), 1)


def test_a_disguised_compilation_that_opens_with_the_end_and_goes_on_to_the_start(either):
    starts = 27, 11, 0, 16
    frames = [branded(cv2.flip(crop(frame, 0.05, 0.05, 0.9), 1)) for frame in compilation(3, starts)]
    (match,) = either.matches(BEFORE + frames + AFTER)
    assert [part.reference_start for part in match.parts] == approx(starts, abs=0.3)
    assert match.edits.mirrored


def test_a_moment_and_its_replay_in_slow_motion_are_one_match(event):
    (match,) = event.matches(BEFORE + cut(EVENT, 10.5, 14.5) + at_speed(cut(EVENT, 11, 14), 0.5) + AFTER)
    assert [astuple(part) for part in match.parts] == [
        approx(part, abs=0.3) for part in ((3.4, 7.4, 10.5, 14.5), (7.4, 13.4, 11, 14))
    ]


def test_the_same_moment_twice_is_two_matches(event):
    assert len(event.matches(BEFORE + cut(EVENT, 10.5, 14.5) * 2 + AFTER)) == 2


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_brief_cuts_are_no_match(event, count):
    assert event.matches(BEFORE + compilation(1, ORDER[:count]) + AFTER) == []


def test_other_footage_between_cuts_is_in_no_part(event):
    (match,) = event.matches(
        BEFORE + compilation(2, ORDER[:1]) + cut(AFTER, 0, 1.5) + compilation(1, ORDER[1:3]) + BEFORE
    )
    assert [(part.stream_start, part.stream_end) for part in match.parts] == [
        approx(ends, abs=0.2) for ends in ((3.4, 5.4), (6.9, 7.9), (7.9, 8.9))
    ]


@pytest.mark.parametrize("speed", [0.3, 2.5, -1])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_same_fixed_camera_at_another_moment_is_no_copy_at_any_speed(studio, seed, speed):
    studio.add(morning=footage(seed, 12, fixed_camera=True))
    later = at_speed(footage(seed, 10 * abs(speed), fixed_camera=True, start=100), abs(speed))
    assert studio.matches(later[:: 1 if speed > 0 else -1]) == []


def test_another_monitor_takes_over_in_mid_compilation(event):
    segments = list(read_segments(str(event.record(BEFORE + compilation(1) + AFTER))))
    one, other = Monitor(event.catalog), Monitor(event.catalog)
    for segment in segments[:4]:
        one.process(segment)
    other.restore("channel", one.snapshot("channel"), segments[:4])
    alerts = [
        [alert for segment in segments[4:] for alert in monitor.process(segment)] + monitor.end("channel")
        for monitor in (one, other)
    ]
    assert alerts[0] == alerts[1] and len(alerts[0][-1].match.parts) == len(ORDER)


def test_a_frame_that_slow_motion_holds_is_no_freeze(event):
    """It lasts a fifth of a second of the reference, as after dropped frames."""
    frames = cut(EVENT, 1, 2.4) + hold(EVENT[60], 0.24) + cut(EVENT, 2.64, 3.6)
    (match,) = event.matches(BEFORE + at_speed(frames, 0.25) + AFTER)
    assert [astuple(part) for part in match.parts] == [approx((3.4, 13.8, 1, 3.6), abs=0.4)]


@pytest.mark.parametrize("speed", [0.3, 0.5])
def test_a_slowed_pan_is_not_taken_for_a_shaking_camera(studio, speed):
    wide = cv2.resize(EVENT[0], None, fx=2, fy=2)
    pan = [cv2.warpAffine(wide, np.float32([[1, 0, -1.2 * at], [0, 1, -0.5 * at]]), SIZE) for at in range(8 * FPS)]
    studio.add(pan=pan + cut(EVENT, 5, 8))
    copy = [crop(frame, 0.08, 0.03, 0.9) for frame in at_speed(cut(pan, 2, 2 + 8 * speed), speed)]
    (match,) = studio.matches(BEFORE + copy + AFTER)
    assert match.edits.speed == approx(speed, rel=0.1)
