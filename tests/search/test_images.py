"""Finding stills, and parts of them, in generated footage."""

import numpy as np
import pytest
from PIL import Image

from reelwatch.search.drawing import draw_results
from reelwatch.search.expansion import expand
from reelwatch.search.image import THOROUGH
from reelwatch.search.query_image import read_still
from reelwatch.search.sighting import follow, refine, sight
from reelwatch.store.strips import Strip
from tests.airing import FPS, HEIGHT, WIDTH, bars, black, branded, footage, place, slide


def verified(results):
    return [result.reference for result in results if result.verified]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_whole_frame_is_found_at_its_time(catalog, clips, save, mirrored):
    frame = clips["harbour"][3 * FPS]
    results = catalog.search(save(frame[:, ::-1] if mirrored else frame, 2.5))
    assert verified(results) == ["harbour"]
    assert results[0].reference_start == pytest.approx(3, abs=0.3)
    assert results[0].region == pytest.approx((0, 0, 1, 1), abs=0.03)
    assert results[0].outline[0] == pytest.approx((int(mirrored), 0), abs=0.03)
    assert all((result.score >= 0.5) == result.verified for result in results)
    assert [result.score for result in results] == sorted((result.score for result in results), reverse=True)


@pytest.mark.parametrize(("left", "top"), [(0, 0.5), (0.25, 0.3), (0.5, 0.5)])
def test_a_quarter_is_found_in_its_place(catalog, clips, save, left, top):
    region = round(left * WIDTH), round(top * HEIGHT), WIDTH // 2, HEIGHT // 2
    (result,) = catalog.search(save(clips["meadow"][2 * FPS]), region=region, top=1)
    assert (result.reference, result.verified) == ("meadow", True)
    assert result.region == pytest.approx((left, top, 0.5, 0.5), abs=0.05)


def test_a_frame_is_found_within_a_screenshot(catalog, clips, save):
    page = slide("Video of the day", "", "", "Comments (12)")
    results = catalog.search(save(place(clips["harbour"][FPS], (0.3, 0.36, 0.45, 0.45), page), 3))
    assert verified(results) == ["harbour"]
    assert results[0].region == pytest.approx((0, 0, 1, 1), abs=0.05)


def test_every_reference_and_time_that_shows_it_is_listed(catalog, clips, save):
    results = {result.reference: result for result in catalog.search(save(clips["street"][3 * FPS]))}
    assert sorted(verified(results.values())) == ["digest", "street"]
    shown = [any(start <= time <= end for start, end in results["digest"].spans) for time in (1, 3, 5)]
    assert shown == [True, False, True]


def test_expansion_alone_proposes_the_other_reference(catalog, clips, save):
    picture, clusters = read_still(save(clips["street"][3 * FPS])).picture(), catalog.clusters()
    run = follow(picture, sight(Strip(catalog.strips, clusters.entries["street"]), picture, np.eye(3), 30))
    others = [one for one in expand(clusters, catalog.block, run, THOROUGH.words) if one.entry.reference.id != "street"]
    best = max(others, key=lambda candidate: candidate.strength)
    assert best.entry.reference.id == "digest"
    assert refine(picture, sight(Strip(catalog.strips, best.entry), picture, best.transform, best.times[0])).verified


def test_a_logo_is_found_over_other_footage(catalog, clips, save):
    best = catalog.search(save(branded(clips["unknown"][0]), 2), region=(24, 16, 122, 70))[0]
    assert best.reference == "news"
    assert best.region == pytest.approx((12 / WIDTH, 8 / HEIGHT, 61 / WIDTH, 35 / HEIGHT), abs=0.03)


def test_what_is_not_in_the_catalog_is_never_verified(catalog, clips, save):
    unknown = clips["unknown"][FPS]
    edge = np.zeros_like(unknown)
    edge[HEIGHT // 2 :] = 200
    parts = [footage(seed, 0.1)[0][HEIGHT // 2 :, : WIDTH // 2] for seed in (7120, 7121)]
    for frame in unknown, branded(unknown), edge, black(1)[0], bars(1)[0], *parts:
        assert verified(catalog.search(save(frame))) == []


def test_the_drawing_outlines_the_matched_region(catalog, clips, save):
    path, region = save(clips["meadow"][2 * FPS]), (WIDTH // 4, HEIGHT // 2, WIDTH // 2, HEIGHT // 2)
    sheet = draw_results(catalog, read_still(path, region), catalog.search(path, region=region, top=1))
    frame = np.array(sheet.crop((440, 62, 856, 296)))
    mark = Image.fromarray((frame == (0x3D, 0xDC, 0x6E)).all(axis=2))
    assert np.divide(mark.getbbox(), mark.size * 2) == pytest.approx((0.25, 0.5, 0.75, 1), abs=0.05)
