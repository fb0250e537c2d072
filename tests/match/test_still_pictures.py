"""A picture in which little moves is a match only if its sharp detail agrees."""

import numpy as np
import pytest
from pytest import approx

from reelwatch import Monitor
from tests.adverts import card, desk_with, noisy
from tests.airing import cut, fade_in, fade_out, footage, hold, slide, times

FILLER = footage(2, 2)
BEFORE, AFTER = cut(FILLER, 0, 1), cut(FILLER, 1, 2)


def held(town):
    return hold(card(f"Visit us in {town}"), 5)


def faded(room):
    return fade_out(fade_in(hold(slide("Agenda for today", f"Meet in room {room}", "Coffee at ten"), 5), 1.5), 1.5)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with desk_with(tmp_path_factory, held=held("Leeds"), faded=faded(14)) as made:
        yield made


@pytest.mark.parametrize("noise", [0, 3])
def test_the_same_card_matches(desk, noise):
    (match,) = desk.matches(noisy(BEFORE + held("Leeds") + AFTER, noise))
    assert (match.reference, match.differences) == ("held", ())
    assert times(match) == approx((1, 6, 0, 5), abs=0.14)


def test_a_card_with_other_words_does_not(desk):
    assert desk.alerts(BEFORE + held("Truro") + AFTER) == []


def test_the_same_card_matches_through_its_fades(desk):
    (match,) = desk.matches(BEFORE + faded(14) + AFTER)
    assert (match.reference, match.differences) == ("faded", ())
    assert match.stream_start - match.reference_start == approx(1, abs=0.14)
    assert (match.coverage, match.missing, match.edits.region) == (1, (), (0, 0, 1, 1))


def test_a_fade_is_no_movement_so_other_words_still_refuse_a_card(desk):
    assert desk.alerts(BEFORE + faded(63) + AFTER) == []


@pytest.mark.parametrize("moving", [0, 4], ids=["from the start", "after a pan"])
def test_a_learned_camera_that_stands_still_does_not_repeat_itself(studio, moving):
    pan = footage(5, 4)
    playlist = studio.record(noisy(cut(pan, 0, moving) + hold(pan[-1], 14), 3))
    assert list(Monitor(studio.catalog).watch(playlist, learn=600)) == []


def test_colours_that_cycle_on_a_card_do_not_excuse_other_words(studio):
    def cycling(town):
        frames, levels = [], np.random.default_rng(1).integers(60, 240, 64)
        for number, frame in enumerate(held(town)):
            frames.append(frame := frame.copy())
            for band in range(8):
                frame[20 + 8 * band : 26 + 8 * band, 172:212] = levels[band + number // 3]
        return frames

    studio.add(cycling=cycling("Leeds"))
    assert [match.reference for match in studio.matches(BEFORE + cycling("Leeds") + AFTER)] == ["cycling"]
    assert studio.alerts(BEFORE + cycling("Truro") + AFTER) == []
