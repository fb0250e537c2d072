"""Each disguise is seen through, placed in both timelines, and named in the alert's edits."""

import cv2
import numpy as np
import pytest
from pytest import approx

from tests.airing import HEIGHT, SIZE, WIDTH, at_speed, branded, crop, cut, fade_out, footage, hold, place, times

ADVERT, BEFORE, AFTER, BACKDROP = footage(1, 12), footage(2, 3.4), footage(3, 3), footage(4, 12)


def air(studio, copy, gop=2):
    studio.add(advert=ADVERT, other=footage(5, 4))
    (match,) = studio.matches(BEFORE + copy + AFTER, gop)
    assert match.reference == "advert"
    assert times(match) == approx((3.4, 3.4 + len(copy) / 25, 2, 10), abs=0.5)
    assert match.coverage == approx(8 / 12, abs=0.06)
    assert match.score > 0.6
    return match.edits


def edited(edit):
    return [edit(frame) for frame in cut(ADVERT, 2, 10)]


@pytest.mark.parametrize("gop", [1, 2, 6])
def test_a_plain_copy_has_no_edits(studio, gop):
    edits = air(studio, cut(ADVERT, 2, 10), gop)
    assert (edits.mirrored, edits.perspective, edits.rotation) == (False, False, 0)
    assert edits.speed == approx(1, abs=0.03)
    assert edits.region == approx((0, 0, 1, 1), abs=0.03)
    assert edits.crop == approx((0, 0, 1, 1), abs=0.03)


def test_mirrored_and_cropped_under_graphics(studio):
    edits = air(studio, edited(lambda frame: branded(cv2.flip(crop(frame, 0.05, 0.2, 0.75), 1))))
    assert edits.mirrored
    assert edits.crop == approx((0.05, 0.2, 0.75, 0.75), abs=0.04)


def test_heavy_crop(studio):
    edits = air(studio, edited(lambda frame: crop(frame, 0.3, 0.35, 0.6)))
    assert edits.crop == approx((0.3, 0.35, 0.6, 0.6), abs=0.04)


def test_inset(studio):
    box = 0.5, 0.1, 0.45, 0.45
    edits = air(studio, [place(frame, box, under) for frame, under in zip(cut(ADVERT, 2, 10), BACKDROP, strict=False)])
    assert edits.region == approx(box, abs=0.03)


def test_grey_with_another_gamma_inside_a_white_frame(studio):
    curve, white = np.uint8(255 * (np.arange(256) / 255) ** 0.6), np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
    edits = air(studio, edited(lambda frame: place(curve[frame[..., [1, 1, 1]]], (0.1, 0.1, 0.8, 0.8), white)))
    assert edits.region == approx((0.1, 0.1, 0.8, 0.8), abs=0.03)


@pytest.mark.parametrize("degrees", [-12, 90, 180])
def test_rotation(studio, degrees):
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), -degrees, 0.56 if degrees == 90 else 1)
    edits = air(studio, edited(lambda frame: cv2.warpAffine(frame, turn, SIZE)))
    assert (edits.rotation - degrees + 180) % 360 == approx(180, abs=2)
    assert not edits.mirrored


def test_a_screen_filmed_by_hand(studio):
    corners = np.float32([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]])
    screen = np.float32([[50, 20], [340, 45], [330, 180], [40, 205]])
    copy = []
    for number, frame in enumerate(cut(ADVERT, 2, 10)):
        sway = np.float32([6 * np.sin(number / 13), 4 * np.cos(number / 19)])
        copy.append(cv2.warpPerspective(frame, cv2.getPerspectiveTransform(corners, screen + sway), SIZE))
    assert air(studio, copy).perspective


@pytest.mark.parametrize("speed", [0.75, 0.9, 1.15, 1.35])
def test_speed(studio, speed):
    assert air(studio, at_speed(cut(ADVERT, 2, 10), speed)).speed == approx(speed, abs=0.04)


def test_a_reference_with_its_own_bars_is_not_called_cropped(studio):
    letterboxed = [place(frame, (0, 0.14, 1, 0.72)) for frame in cut(ADVERT, 0, 6)]
    studio.add(film=letterboxed)
    (match,) = studio.matches(letterboxed)
    assert match.edits.crop == approx((0, 0, 1, 1), abs=0.02)


@pytest.mark.parametrize("across, down", [(WIDTH // 6, 0), (0, HEIGHT // 8)])
def test_a_brightened_copy_of_a_film_that_opens_within_bars_fills_the_picture(studio, across, down):
    film = [frame.copy() for frame in cut(ADVERT, 0, 10)]
    for frame in cut(film, 0, 4):
        frame[:, :across] = frame[:, WIDTH - across :] = frame[:down] = frame[HEIGHT - down :] = 0
    studio.add(film=film)
    (match,) = studio.matches([cv2.add(frame, (20, 20, 20, 0)) for frame in film])
    assert (match.edits.region, match.edits.crop) == ((0, 0, 1, 1), (0, 0, 1, 1))


def test_real_bars_stay_outside_the_region_through_a_dark_scene(studio):
    film = cut(ADVERT, 0, 4) + [frame // 16 for frame in cut(ADVERT, 4, 7)] + cut(ADVERT, 7, 10)
    studio.add(film=film)
    masked = [frame.copy() for frame in film]
    for frame in masked:
        frame[:, : WIDTH // 5] = frame[:, -WIDTH // 5 :] = 0
    (match,) = studio.matches(masked)
    assert match.edits.crop == approx((0.2, 0, 0.6, 1), abs=0.02)


def test_a_blocky_copy_is_followed_into_the_fade_that_makes_its_sky_flicker(studio):
    landscape = ADVERT[100].copy()
    landscape[: HEIGHT * 2 // 3] = (np.linspace(225, 200, HEIGHT * 2 // 3)[:, None] + np.linspace(-12, 12, WIDTH))[
        ..., None
    ]
    film = cut(ADVERT, 0, 3) + fade_out(hold(landscape, 7), 6)
    studio.add(film=film)
    (match,) = studio.matches([blocky(frame) for frame in cut(film, 0, 8)] + AFTER)
    assert (match.stream_start, match.stream_end) == approx((0, 8), abs=0.3)


def blocky(frame):
    small = cv2.resize(frame, (WIDTH // 3, HEIGHT // 3), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 20])[1], 1), SIZE)
