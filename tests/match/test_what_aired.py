"""What a match says of its airing: its parts, its sound, its differences and its edits."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from pytest import approx

from reelwatch.model.alert import Edits
from tests.adverts import card, desk_with, noisy, priced, sounding
from tests.airing import HEIGHT, WIDTH, at_speed, black, branded, cut, fade_out, footage, hold, times

ADVERT, OTHER, LEADERED, FILLER = footage(11, 8), footage(12, 4), footage(13, 4), footage(2, 6)
BEFORE, AFTER = cut(FILLER, 0, 1), cut(FILLER, 1, 2)
PLAIN = Edits(mirrored=False, speed=1, rotation=0, perspective=False, region=(0, 0, 1, 1), crop=(0, 0, 1, 1))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    references = {"advert": ADVERT, "other": sounding(OTHER, 1), "leadered": black(1) + LEADERED + black(1)}
    with desk_with(tmp_path_factory, **references) as made:
        yield made


def near(*rows):
    """To within one frame of the strip, and one of the video."""
    return [approx(row, abs=0.14) for row in rows]


def test_a_clean_copy_is_whole_and_unedited(desk):
    (match,) = desk.matches(BEFORE + ADVERT + AFTER)
    assert [astuple(part) for part in match.parts] == near((1, 9, 0, 8))
    assert (match.coverage, match.missing, match.differences) == (1, (), ())
    assert (match.also, match.ambiguous, match.better_fit) == ((), False, None)
    assert match.edits == PLAIN


def test_an_excerpt_at_another_size_is_unedited_and_lacks_both_ends(desk):
    (match,) = desk.matches([cv2.resize(frame, (640, 360)) for frame in BEFORE + cut(ADVERT, 1.32, 6) + AFTER])
    assert (match.edits, match.differences) == (PLAIN, ())
    assert list(match.missing) == near((0, 1.32), (6, 8))


@pytest.mark.parametrize("at", [2.6, 4.8], ids=["inside a segment", "across two segments"])
@pytest.mark.parametrize("fault", ["black", "freeze", "programme"])
def test_a_hole_parts_a_match_in_two(desk, fault, at):
    at -= 2 * (fault == "programme" and at > 4)
    lead = cut(ADVERT, 0, at)
    hole = {"black": black(0.52), "freeze": hold(lead[-1], 0.52), "programme": cut(FILLER, 3, 5.8)}[fault]
    until = at + len(hole) / 25
    (match,) = desk.matches(BEFORE + lead + hole + cut(ADVERT, until, 8) + AFTER)
    assert [astuple(part) for part in match.parts] == near((1, 1 + at, 0, at), (1 + until, 9, until, 8))
    assert list(match.missing) == near((at, until))
    assert match.coverage == approx(1 - (until - at) / 8, abs=0.02)
    assert match.differences == ()


def test_a_freeze_is_found_in_fast_motion(studio):
    studio.add(fast=(fast := footage(21, 6)))
    (match,) = studio.matches(BEFORE + cut(fast, 0, 3.6) + hold(fast[89], 0.52) + cut(fast, 4.12, 6))
    assert list(match.missing) == near((3.6, 4.12))


@pytest.mark.parametrize("held", [2, 5])
def test_a_lower_frame_rate_is_no_freeze(desk, held):
    (match,) = desk.matches([OTHER[number - number % held] for number in range(len(OTHER))])
    assert (len(match.parts), match.missing) == (1, ())


def test_an_advert_that_lacks_its_last_second_says_so(desk):
    (match,) = desk.matches(BEFORE + cut(ADVERT, 0, 7) + AFTER)
    assert list(match.missing) == near((7, 8))
    assert match.coverage == approx(7 / 8, abs=0.015)


@pytest.mark.parametrize("blank", [1, 0], ids=["with its black", "without"])
def test_a_master_with_black_at_both_ends_is_whole(desk, blank):
    (match,) = desk.matches(BEFORE + black(blank) + LEADERED + black(blank) + AFTER)
    assert (match.coverage, match.missing) == (1, ())
    assert [astuple(part) for part in match.parts] == near((1 + blank, 5 + blank, 1, 5))


def test_adverts_back_to_back_do_not_overlap(desk):
    matches = desk.matches(BEFORE + OTHER + OTHER + ADVERT + AFTER)
    assert [(match.reference, match.coverage) for match in matches] == [("other", 1), ("other", 1), ("advert", 1)]
    assert [times(match) for match in matches] == near((1, 5, 0, 4), (5, 9, 0, 4), (9, 17, 0, 8))
    assert matches[0].stream_end <= matches[1].stream_start and matches[1].stream_end <= matches[2].stream_start
    assert len({match.match_id for match in matches}) == 3


SOUNDS = {
    "its own": (lambda: sounding(OTHER, 1), "same"),
    "its own, 20 dB down": (lambda: sounding(OTHER, 1, gain=0.1), "same"),
    "its own on the second track": (lambda: sounding(OTHER, 2, 1), "same"),
    "other sound": (lambda: sounding(OTHER, 2), "different"),
    "other sound on both tracks": (lambda: sounding(OTHER, 2, 3), "different"),
    "other sound from halfway": (lambda: cut(sounding(OTHER, 1), 0, 2) + cut(sounding(OTHER, 2), 2, 4), "different"),
    "silence": (lambda: sounding(OTHER, 1, gain=0), "silent"),
}


@pytest.mark.parametrize("name", SOUNDS)
def test_sound_is_compared_and_never_costs_a_moving_copy_its_match(desk, name):
    make, expected = SOUNDS[name]
    seeds = range(90, 90 + len((clip := make())[0].sound))
    (match,) = desk.matches(sounding(BEFORE, *seeds) + clip + sounding(AFTER, *seeds))
    assert (match.sound, match.coverage) == (expected, 1)


@pytest.mark.parametrize("lag", [-0.4, 0.4])
def test_sound_that_runs_apart_from_the_picture_is_the_same(desk, lag):
    heard = sounding(black(1 + lag), 90) + sounding(OTHER, 1) + sounding(black(1 - lag), 91)
    (match,) = desk.matches(
        [beat._replace(frame=frame) for beat, frame in zip(heard, BEFORE + OTHER + AFTER, strict=True)]
    )
    assert match.sound == "same"


def test_sound_is_unknown_if_either_side_has_no_track(desk):
    assert [match.sound for match in desk.matches(OTHER)] == [None]
    assert [match.sound for match in desk.matches(sounding(LEADERED, 1))] == [None]


def test_a_pasted_caption_is_a_difference_with_its_time_and_place(desk):
    copy = cut(ADVERT, 0, 3) + priced(cut(ADVERT, 3, 6), "19.99") + cut(ADVERT, 6, 8)
    (match,) = desk.matches(BEFORE + copy + AFTER)
    (difference,) = match.differences
    assert (difference.stream_start, difference.stream_end) == approx((4, 7), abs=0.3)  # stills lie 0.5 s apart
    assert difference.region == approx((40 / WIDTH, 60 / HEIGHT, 130 / WIDTH, 32 / HEIGHT), abs=0.04)
    assert (match.coverage, len(match.parts), match.edits) == (1, 1, PLAIN)


@pytest.mark.parametrize("speed", [0.95, 1.05, 1.25])
def test_a_change_of_speed_is_measured(desk, speed):
    (match,) = desk.matches(BEFORE + at_speed(ADVERT, speed) + AFTER)
    assert match.edits.speed == approx(speed, abs=0.02)
    assert [astuple(part) for part in match.parts] == near((1, 1 + 8 / speed, 0, 8))
    assert (match.coverage, match.differences) == (1, ())


def test_a_still_ending_has_no_freeze_where_the_strip_begins_a_chunk(studio):
    detailed = cv2.addWeighted(ADVERT[0], 0.5, card("Visit us in Leeds"), 0.5, 0)
    studio.add(ending=(clip := cut(OTHER, 0, 2) + hold(detailed, 7)))
    (match,) = studio.matches(BEFORE + clip + AFTER)
    assert ([astuple(part) for part in match.parts], match.missing) == (near((1, 10, 0, 9)), ())


def test_a_moment_of_flat_colour_is_part_of_the_advert_and_black_is_not(studio):
    clip = hold(np.full_like(OTHER[0], 90), 0.6) + OTHER
    studio.add(coloured=black(1) + clip)
    (match,) = studio.matches(BEFORE + clip + AFTER)
    assert [astuple(part) for part in match.parts] == near((1, 5.6, 1, 5.6))


def test_a_banner_is_no_slant_and_a_logo_does_not_grow_over_a_hole(desk):
    copy = cut(ADVERT, 0, 4.48) + cut(FILLER, 3, 4) + cut(ADVERT, 5.48, 8)
    (match,) = desk.matches([branded(frame) for frame in BEFORE + copy + AFTER])
    assert (match.edits, len(match.parts)) == (PLAIN, 2)
    assert match.differences and all(one.region[2] * one.region[3] < 0.3 for one in match.differences)


def test_a_poor_copy_holds_through_a_fade(studio):
    studio.add(fading=(clip := cut(ADVERT, 0, 3) + fade_out(hold(ADVERT[74], 5), 4)))
    poor = [cv2.resize(cv2.resize(frame, (128, 72)), (WIDTH, HEIGHT)) for frame in noisy(BEFORE + clip, 12)]
    (match,) = studio.matches(poor)
    assert len(match.parts) == 1 and match.coverage > 0.9


@pytest.mark.parametrize("lead", [0.4, 1])
@pytest.mark.parametrize("slowness", [25, 100, 400])
def test_a_freeze_on_the_last_frame_of_a_slow_shot_is_a_hole_and_no_step_back(studio, lead, slowness):
    shots = [footage(seed, 4 / slowness, fps=25 * slowness, fixed_camera=True) for seed in (7, 8)]
    studio.add(slow=(film := cut(OTHER, 0, 3) + shots[0] + shots[1] + cut(ADVERT, 0, 2)))
    (match,) = studio.matches(cut(BEFORE, 0, lead) + cut(film, 0, 7) + hold(film[174], 1.6) + cut(film, 8.6, 13))
    expected = [(lead, lead + 7, 0, 7), (lead + 8.6, lead + 13, 8.6, 13)]
    assert [astuple(part) for part in match.parts] == [approx(part, abs=0.25) for part in expected]
