"""`search` with an image."""

import cv2
import pytest
from PIL import Image

from reelwatch.synthetic import scene
from tests.harness import invoke, objects


@pytest.fixture
def still(tmp_path):
    """kite-trailer at 4 s."""
    cv2.imwrite(str(path := tmp_path / "still.png"), next(iter(scene(9002, 1, (480, 270), start=4))))
    return path


def test_a_region_is_found_listed_and_drawn(demo_catalog, still):
    command = "search", still, "--region", "120,100,240,135", "--top", 1, "--data", demo_catalog
    (best,) = objects(invoke(*command, "--json", "--out", "found.png").stdout)
    assert (best["reference"], best["verified"]) == ("kite-trailer", True)
    assert any(start <= 4 <= end for start, end in best["spans"])
    with Image.open("found.png") as sheet:
        assert sheet.format == "PNG"
    assert {"kite-trailer", "verified"} <= set(invoke(*command).stdout.split())


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--region", "1,2,3"], 2, "whole pixels"),
        (["--region", "400,0,100,100"], 1, "outside the image"),
        (["--out", "found.jpg"], 2, ".png"),
        (["--out", "absent/found.png"], 1, "no folder absent"),
        (["--out", "still.png"], 1, "also an input"),
    ],
)
def test_bad_options_are_refused_and_the_image_is_kept(demo_catalog, still, options, status, cause):
    before = still.read_bytes()
    result = invoke("search", still, *options, "--data", demo_catalog)
    assert (result.exit_code, result.stdout, still.read_bytes()) == (status, "", before)
    assert cause in result.stderr


def test_a_clip_takes_no_region(demo, demo_catalog):
    result = invoke("search", demo.references[0], "--region", "0,0,100,100", "--data", demo_catalog)
    assert result.exit_code == 1 and "is not a still image" in result.stderr
