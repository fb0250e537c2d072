"""Footage that has something in common with a reference, and is no copy of it."""

import cv2
import numpy as np
import pytest

from reelwatch import Monitor
from tests.airing import HEIGHT, WIDTH, bars, black, branded, cut, fade_in, footage, hold, place, slide


@pytest.mark.parametrize("opening", [black(6), bars(6), bars(3) + black(3)], ids=["black", "bars", "both"])
def test_clips_that_open_alike(studio, opening):
    studio.add(advert=opening + fade_in(footage(1, 6), 2))
    assert studio.matches(opening + fade_in(footage(2, 6), 2)) == []


def test_clips_that_fade_in_from_white(studio):
    def from_white(seed):
        return [255 - frame for frame in black(3) + fade_in(footage(seed, 6), 3)]

    studio.add(advert=from_white(1))
    assert studio.matches(from_white(2)) == []


def test_portrait_clips_padded_alike(studio):
    def padded(seed):
        return [place(frame, (0.34, 0, 0.32, 1)) for frame in footage(seed, 8, (124, 216))]

    studio.add(advert=padded(1))
    assert studio.matches(padded(2) + padded(3)) == []
    assert len(studio.matches(padded(2) + padded(1))) == 1


def test_other_footage_under_the_same_graphics(studio):
    sky = hold(np.full((HEIGHT, WIDTH, 3), 150, np.uint8), 6)
    studio.add(news=[branded(frame) for frame in footage(1, 6) + black(6) + sky])
    assert studio.matches([branded(frame) for frame in footage(2, 6) + sky + black(6)]) == []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_same_fixed_camera_at_another_moment(studio, seed):
    studio.add(morning=footage(seed, 12, fixed_camera=True))
    assert studio.matches(footage(seed, 16, fixed_camera=True, start=100)) == []


def test_other_slides_of_the_same_design(studio):
    studio.add(talk=hold(slide("Quarterly results", "Sales rose", "Costs fell"), 8))
    assert studio.matches(hold(slide("Quarterly results", "Hiring is paused", "Offices close"), 8)) == []


def test_a_copy_does_not_run_on_into_the_same_scene_live(studio):
    recorded = footage(1, 20, fixed_camera=True)
    studio.add(morning=recorded)
    (match,) = studio.matches(cut(recorded, 0, 6) + footage(1, 12, fixed_camera=True, start=100))
    assert match.stream_end == pytest.approx(6, abs=1.1)


def test_explain_names_the_gate(studio):
    studio.add(morning=footage(1, 12, fixed_camera=True))
    later = [cv2.flip(frame, 1) for frame in footage(1, 6, fixed_camera=True, start=100)]
    explanations = []
    assert list(Monitor(studio.catalog, explain=explanations.append).watch(studio.record(black(2) + later))) == []
    assert [(found.stream_start, found.stream_end) for found in explanations] == [(0, 2), (2, 4), (4, 6), (6, 8)]
    assert explanations[0].candidates == ()
    assert {(found.candidates[0].reference, found.candidates[0].gate) for found in explanations[1:]} == {
        ("morning", "changes")
    }
