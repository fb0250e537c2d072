"""Pictures and clips that differ from a reference only in small words."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from reelwatch import Catalog, Monitor
from reelwatch.search.clip import search_clip
from reelwatch.search.drawing import draw_results
from reelwatch.search.query_image import read_still
from reelwatch.synthetic import write_video
from tests.airing import FPS, HEIGHT, WIDTH, Studio, branded, crop, cut, footage, hold, place, slide

BLUE, WHITE = (120, 60, 30), (255, 255, 255)


def write(frame, text, at, scale):
    return cv2.putText(frame, text, at, cv2.FONT_HERSHEY_DUPLEX, scale, WHITE, 1, cv2.LINE_AA)


def card(words, brand="Acorn"):
    frame = np.full((HEIGHT, WIDTH, 3), BLUE, np.uint8)
    cv2.circle(frame, (192, 50), 32, WHITE, 6, cv2.LINE_AA)
    cv2.putText(frame, brand[0], (178, 63), cv2.FONT_HERSHEY_DUPLEX, 1.3, WHITE, 2, cv2.LINE_AA)
    cv2.putText(frame, brand, (135, 122), cv2.FONT_HERSHEY_DUPLEX, 1.2, WHITE, 2, cv2.LINE_AA)
    return write(frame, words, (115, 152), 0.55)


def priced(frame, price):
    return write(cv2.rectangle(frame.copy(), (40, 60), (170, 92), BLUE, -1), f"Only ${price}", (48, 83), 0.6)


def agenda(room):
    frame = slide("Agenda for today", "Welcome and coffee")
    return cv2.putText(frame, f"Meet in room {room}", (30, 155), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (60, 30, 20), 1)


LEEDS, DERBY, TRURO = (card(f"Visit us in {town}") for town in ("Leeds", "Derby", "Truro"))


@pytest.fixture(scope="module")
def shots():
    return footage(7200, 4)


@pytest.fixture(scope="module")
def adverts(shots, tmp_path_factory):
    """Each has 4 s of footage under a price, and then a card. `late` has 1 s of other footage first."""
    studio = Studio(tmp_path_factory.mktemp("adverts"))
    cheap, dear = ([priced(frame, price) for frame in shots] for price in ("19.99", "47.99"))
    studio.add(
        derby=cheap + hold(DERBY, 3),
        leeds=cheap + hold(LEEDS, 3),
        late=footage(7201, 1) + dear + hold(LEEDS, 3),
        deck=[frame for room in ("14 North", "27 South", "63 Annex") for frame in hold(agenda(room), 2)],
    )
    with studio.catalog:
        yield studio.catalog


def verified(results):
    return sorted(result.reference for result in results if result.verified)


def played(frame):
    """With a video player's button in its middle."""
    frame = cv2.circle(frame.copy(), (192, 108), 18, (0, 0, 220), -1)
    return cv2.fillPoly(frame, [np.array([(186, 99), (186, 117), (202, 108)])], WHITE)


COPIES = {
    "plain": lambda frame: frame,
    "noisy": lambda frame: cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 25])[1], 1),
    "small": lambda frame: cv2.resize(frame, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    "large": lambda frame: cv2.resize(frame, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC),
    "cropped": lambda frame: crop(frame, 0.12, 0.05, 0.8),
    "mirrored": lambda frame: frame[:, ::-1],
    "branded": branded,
    "played": played,
    "inset": lambda frame: place(frame, (0.1, 0.1, 0.75, 0.75)),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_a_card_is_verified_only_in_its_own_version(adverts, save, copy):
    results = adverts.search(save(COPIES[copy](DERBY)))
    assert verified(results) == ["derby"]
    assert sorted(result.reference for result in results[:3]) == ["derby", "late", "leeds"]
    assert all(result.score < 0.5 and not result.spans for result in results[1:])


def test_a_card_that_two_versions_share_is_verified_in_both(adverts, save):
    assert verified(adverts.search(save(LEEDS))) == ["late", "leeds"]


@pytest.mark.parametrize("frame", [TRURO, card("")], ids=["other town", "no town"])
def test_a_card_that_no_version_has_is_only_similar(adverts, save, frame):
    results = adverts.search(save(frame))
    assert verified(results) == []
    assert sorted(result.reference for result in results[:3]) == ["derby", "late", "leeds"]


def test_a_region_is_judged_by_the_words_inside_it(adverts, save):
    assert verified(adverts.search(save(DERBY), region=(90, 10, 210, 160))) == ["derby"]
    assert verified(adverts.search(save(TRURO), region=(90, 5, 210, 128))) == ["derby", "late", "leeds"]


@pytest.mark.parametrize(("price", "expected"), [("19.99", ["derby", "leeds"]), ("47.99", ["late"]), ("82.50", [])])
def test_a_price_is_read_between_two_stills_of_moving_footage(adverts, shots, save, price, expected):
    assert verified(adverts.search(save(priced(shots[round(1.75 * FPS)], price)))) == expected


def test_a_thing_that_moves_over_a_card_is_not_taken_for_other_words(tmp_path, save):
    frames = [write(LEEDS.copy(), "SALE", (20 + 5 * number, 190), 0.8) for number in range(2 * FPS)]
    studio = Studio(tmp_path)
    studio.add(sale=frames)
    with studio.catalog as catalog:
        assert [verified(catalog.search(save(frames[number]))) for number in (15, 20, 32)] == [["sale"]] * 3


def test_words_that_change_colour_are_still_read(tmp_path, save):
    def lit(frame, number):
        return cv2.addWeighted(frame, share := 0.4 + 0.2 * (number // 5 % 4), card(""), 1 - share, 0)

    studio = Studio(tmp_path)
    studio.add(leeds=[lit(LEEDS, number) for number in range(2 * FPS)])
    with studio.catalog as catalog:
        assert [verified(catalog.search(save(lit(frame, 16)))) for frame in (LEEDS, TRURO)] == [["leeds"], []]


def test_a_slide_is_placed_where_its_own_words_are_shown(adverts, save):
    best = adverts.search(save(agenda("27 South")))[0]
    assert (best.reference, best.verified) == ("deck", True)
    assert 2 <= best.reference_start < 4
    assert np.ravel(best.spans) == pytest.approx([2, 4], abs=0.4)
    assert verified(adverts.search(save(agenda("85 Tower")))) == []


def test_the_right_one_of_sixty_cards_is_first(tmp_path, save):
    studio = Studio(tmp_path)
    studio.add(**{f"shop{number}": hold(card(f"Call 555 01{number}"), 0.6) for number in range(20, 80)})
    with studio.catalog as catalog:
        results = catalog.search(save(card("Call 555 0178")), top=3)
    assert [result.verified for result in results] == [True, False, False]
    assert results[0].reference == "shop78"


def test_a_reference_without_stills_is_judged_and_drawn_by_its_strip(tmp_path, save):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/catalog_folder/catalog.tar.xz", tmp_path, filter="data")
    path = save(footage(1, 3, (192, 108))[2 * FPS])
    with Catalog(tmp_path / "catalog") as catalog:
        results = catalog.search(path, top=1)
        drawn = np.array(draw_results(catalog, read_still(path), results).crop((460, 82, 836, 276)))
    assert verified(results) == ["filed"]
    assert drawn.std() > 10 and not np.ptp(drawn, axis=2).any()


def test_the_drawing_shows_the_sharp_colour_still(adverts, save):
    path = save(DERBY)
    sheet = draw_results(adverts, read_still(path), adverts.search(path, top=1))
    drawn = cv2.resize(np.array(sheet.crop((440, 62, 856, 296)))[..., ::-1], (WIDTH, HEIGHT)).astype(float)
    own, other = (np.abs(drawn - frame)[138:158, 200:270].mean() for frame in (DERBY, LEEDS))
    assert drawn[190, 40] == pytest.approx(BLUE, abs=8)
    assert own < other / 2


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_clip_finds_every_version_of_its_moving_footage(adverts, shots, tmp_path, mirrored):
    frames = [priced(frame, "47.99")[:, :: -1 if mirrored else 1].copy() for frame in cut(shots, 0.6, 3.8)]
    results = adverts.search(write_video(tmp_path / "clip.mp4", frames))
    assert verified(results) == ["derby", "late", "leeds"]
    assert results[0].reference == "late" and results[0].score > results[1].score >= 0.5
    for result in results[:3]:
        lead = result.reference == "late"
        assert (result.reference_start, result.reference_end) == pytest.approx((0.6 + lead, 3.8 + lead), abs=0.6)


@pytest.mark.parametrize(("frame", "expected"), [(DERBY, ["derby"]), (TRURO, [])], ids=["known", "unknown"])
def test_a_still_clip_with_other_words_is_only_similar(adverts, tmp_path, frame, expected):
    results = adverts.search(write_video(tmp_path / "clip.mp4", hold(frame, 3)))
    assert verified(results) == expected
    assert {"derby", "late", "leeds"} <= {result.reference for result in results}


def test_an_overtaken_match_comes_after_its_winner(adverts, shots, tmp_path):
    path = write_video(tmp_path / "clip.mp4", [priced(frame, "19.99") for frame in shots] + hold(LEEDS, 3))
    *_, won = Monitor(adverts).watch(path)
    lost = replace(won, match=replace(won.match, reference="derby", score=1.0, better_fit="leeds", also=()))
    results = search_clip(adverts.clusters(), path, 10, [lost, replace(won, match=replace(won.match, score=0.8))])
    assert results[0].reference == "leeds"
    assert verified(results) == ["derby", "late", "leeds"]
