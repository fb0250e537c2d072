"""Clips that are reversed, slowed or cut together: every part is returned, listed and drawn."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from reelwatch.synthetic import write_video
from tests.airing import FPS, Studio, at_speed, black, cut, footage
from tests.harness import invoke, objects

GAME, OTHER = footage(7300, 24), footage(7301, 5)
HIGHLIGHTS = cut(GAME, 17, 20) + cut(GAME, 2, 6) + cut(GAME, 10, 13)
CUTS = [(0, 3, 17, 20), (3, 7, 2, 6), (7, 10, 10, 13)]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    made = Studio(tmp_path_factory.mktemp("parts"))
    with made.catalog:
        made.add(game=GAME)
        yield made


def times(parts):
    return np.array([astuple(part) for part in parts])


@pytest.mark.parametrize(
    ("frames", "parts", "longest"),
    [
        (HIGHLIGHTS, CUTS, CUTS[1]),
        (cut(GAME, 4, 9)[::-1], [(0, 5, 9, 4)], (0, 5, 9, 4)),
        (at_speed(cut(GAME, 4, 7), 0.5), [(0, 6, 4, 7)], (0, 6, 4, 7)),
        (cut(GAME, 2, 5) + black(1) + cut(GAME, 6, 9), [(0, 3, 2, 5), (4, 7, 6, 9)], (0, 7, 2, 9)),
        (cut(GAME, 14, 17) + OTHER + cut(GAME, 2, 6), [(0, 3, 14, 17), (8, 12, 2, 6)], (8, 12, 2, 6)),
    ],
    ids=["compilation", "reversed", "slowed", "with a hole", "two matches"],
)
def test_one_result_has_every_part_and_the_times_of_the_longest_cut(studio, frames, parts, longest):
    (result,) = studio.catalog.search(write_video("clip.mp4", frames))
    assert times(result.parts) == approx(np.array(parts), abs=0.3)
    own = result.query_start, result.query_end, result.reference_start, result.reference_end
    assert own == approx(longest, abs=0.3)
    explained = sum(end - start for start, end, _, _ in parts) / (len(frames) / FPS)
    assert result.verified and result.score == approx(0.5 + 0.5 * explained, abs=0.06)


@pytest.mark.parametrize(
    ("frames", "parts"),
    [(HIGHLIGHTS, CUTS), (cut(GAME, 4, 9)[::-1], [(0, 5, 9, 4)])],
    ids=["compilation", "reversed"],
)
def test_another_reference_with_the_footage_has_the_parts_in_its_own_time(tmp_path, frames, parts):
    studio = Studio(tmp_path)
    with studio.catalog:
        studio.add(game=GAME, programme=cut(OTHER, 0, 4) + GAME)
        results = {one.reference: one for one in studio.catalog.search(write_video("clip.mp4", frames))}
    assert times(results["game"].parts) == approx(np.array(parts), abs=0.6)
    assert times(results["programme"].parts) == approx(np.add(parts, (0, 0, 4, 4)), abs=0.6)


def test_the_command_lists_and_draws_each_part(studio):
    clip = write_video("clip.mp4", cut(GAME, 16, 20) + cut(GAME, 4, 9)[::-1])
    command = "search", clip, "--data", studio.catalog.path
    (result,) = objects(invoke(*command, "--json").stdout)
    assert [round(part["reference_start"]) for part in result["parts"]] == [16, 9]
    assert [round(part["query_end"]) for part in result["parts"]] == [4, 9]

    _, _, first, second = invoke(*command, "--out", "found.png").stdout.splitlines()
    assert first.startswith("game") and "verified" in first and "reversed" not in first
    assert second.startswith(" ") and second.endswith("reversed")

    with Image.open("found.png") as image:
        rows = np.array_split(np.array(image)[12:, 12:, ::-1], 2)
    for row, own, other in zip(rows, (18, 6.5), (6.5, 18), strict=True):
        for cell in np.array_split(row, 2, axis=1):
            picture = cv2.resize(cell[50:284, :416], GAME[0].shape[1::-1])
            near, far = (cv2.absdiff(picture, GAME[int(time * FPS)]).mean() for time in (own, other))
            assert near < far / 2


def test_a_clip_that_is_not_verified_has_no_parts_and_is_still_drawn(studio):
    command = "search", write_video("clip.mp4", OTHER), "--data", studio.catalog.path
    results = objects(invoke(*command, "--json", "--out", "found.png").stdout)
    assert not any(result["verified"] or result["parts"] for result in results)
    with Image.open("found.png") as image:
        assert image.width > image.height
