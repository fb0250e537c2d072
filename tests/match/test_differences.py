"""The smallest differences that are reported, and what a faithful copy may do to a picture without any."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from reelwatch.match.close.detail import other_words
from reelwatch.match.close.differences import compare
from reelwatch.match.close.moments import out_of_reach
from reelwatch.match.close.overlay import lay
from reelwatch.match.options.close import DetailOptions, StillOptions
from reelwatch.video.picture import WHOLE, box_transform, project
from reelwatch.video.sharp import from_bgr
from tests.adverts import BLUE, WHITE, card, noisy
from tests.airing import FPS, HEIGHT, SIZE, WIDTH, cut, footage, slide

ADVERT, FILLER = footage(11, 5), footage(2, 1)
STAGE = footage(7, 2, fixed_camera=True)
OPTIONS = StillOptions()


def sharp(frame, time=0.0):
    return from_bgr(frame, WIDTH / HEIGHT, time)


def laid(reference, aired):
    """The overlay of one frame on a still, and the places that differ."""
    overlay = lay(still := sharp(reference), [aired], np.eye(3), WHOLE)
    return overlay, compare(overlay, overlay.soften(still), OPTIONS).patches


def with_price(frames, price):
    """In bold print, where other digits differ least. Each has a place of its own, so that none moves the rest."""
    tag = np.full((32, 150, 3), BLUE, np.uint8)
    for number, letter in enumerate(f"Only ${price}"):
        cv2.putText(tag, letter, (8 + 12 * number, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, WHITE, 2, cv2.LINE_AA)
    frames = [frame.copy() for frame in frames]
    for frame in frames:
        frame[60:92, 40:190] = tag
    return frames


def test_one_stroke_of_one_digit_is_a_difference(studio):
    studio.add(advert=with_price(ADVERT, "58.99"))
    (same,) = studio.matches(FILLER + with_price(ADVERT, "58.99"))
    (other,) = studio.matches(FILLER + with_price(ADVERT, "50.99"))
    assert same.differences == ()
    (difference,) = other.differences
    left, top, width, height = difference.region
    assert (WIDTH * (left + width / 2), HEIGHT * (top + height / 2)) == approx((138, 76), abs=8)
    assert (difference.stream_start, difference.stream_end) == approx((1, 6), abs=0.6)


@pytest.mark.parametrize("blur", [0, 1.3, 2])
def test_a_few_sharp_lines_on_a_grainy_ground_tell_how_soft_the_copy_is(blur):
    road = np.full((HEIGHT, WIDTH, 3), 110, np.uint8)
    for left in (30, 170, 300):
        cv2.line(road, (left, 50), (left + 30, 25), WHITE, 2, cv2.LINE_AA)
    (grainy,) = noisy([road], 3)
    overlay, patches = laid(grainy, sharp(cv2.GaussianBlur(road, (0, 0), blur) if blur else road))
    assert (overlay.blur, patches) == (blur, [])


def test_white_print_on_a_plain_card_stays_white():
    still = sharp(frame := card("Visit us in Leeds"))
    overlay, _ = laid(
        frame, replace(still, luma=cv2.convertScaleAbs(still.luma, alpha=219 / 255, beta=16), narrow=True)
    )
    assert np.abs(overlay.image[..., 0] - still.luma).max() < 5


def test_a_sky_that_a_grade_burns_out_is_no_difference_but_a_white_caption_is():
    frame = cv2.cvtColor(cv2.cvtColor(ADVERT[0], cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    frame = cv2.normalize(frame, None, 20, 150, cv2.NORM_MINMAX)
    frame[:40, :150] = 255
    graded = cv2.convertScaleAbs(frame, alpha=1.2, beta=60)
    assert laid(frame, sharp(graded))[1] == []
    graded[150:180, 200:300] = 255
    (patch,) = laid(frame, sharp(graded))[1]
    assert patch.box == approx((200 / WIDTH, 150 / HEIGHT, 300 / WIDTH, 180 / HEIGHT), abs=0.04)


def test_a_card_is_laid_exactly_though_the_match_has_its_scale_wrong():
    still = sharp(card("Visit us in Leeds"))
    overlay = lay(still, [still], box_transform((0, 0.02, 1, 0.98)), WHOLE)
    printed = np.array([[0.5, 0.1], [0.5, 0.7]])
    assert project(overlay.transform, printed) == approx(printed, abs=0.3 / HEIGHT)


def test_a_short_word_that_became_a_long_one_is_other_words():
    def titled(word):
        frame = card("")
        (width, _), _ = cv2.getTextSize(word, font := cv2.FONT_HERSHEY_SIMPLEX, 0.7, 2)
        return sharp(cv2.putText(frame, word, ((WIDTH - width) // 2, 190), font, 0.7, WHITE, 2, cv2.LINE_AA))

    overlay = lay(still := titled("QIX"), [titled("THE LONG VANGUARD")], np.eye(3), WHOLE)
    assert other_words(overlay, compare(overlay, overlay.soften(still), OPTIONS), DetailOptions())


def test_the_edge_of_a_bar_is_no_difference():
    aired = (frame := slide("     Only $58.99")).copy()
    aired[:, :43] = 0
    overlay = lay(still := sharp(frame), [sharp(aired)], np.eye(3), (38 / WIDTH, 0, 1, 1))
    assert compare(overlay, overlay.soften(still), OPTIONS).patches == []


def test_the_sway_of_a_camera_does_not_choose_the_frame():
    def filmed(number):
        sway = np.float32([[1, 0, 0.4 * (number - 19)], [0, 1, 0.3 * (number - 19)]])
        return sharp(cv2.warpAffine(STAGE[number], sway, SIZE, borderMode=cv2.BORDER_REFLECT), number / FPS)

    overlay = lay(sharp(STAGE[25]), [filmed(number) for number in range(19, 30)], np.eye(3), WHOLE, shaky=True)
    assert (overlay.frame.time, overlay.lean) == (1, 0)


@pytest.mark.parametrize(("shown", "beyond"), [(0.2, False), (0.64, True)])
def test_a_frame_at_the_end_of_the_search_is_not_the_stills_own(shown, beyond):
    frames = [sharp(frame, number / FPS) for number, frame in enumerate(cut(STAGE, 0, OPTIONS.far_reach))]
    overlay = lay(sharp(STAGE[round(shown * FPS)]), frames, np.eye(3), WHOLE)
    assert out_of_reach(overlay, 0, OPTIONS) == beyond
