"""`train`, and catalogs that start with its codebook."""

import pytest

from reelwatch import Catalog
from reelwatch.index.codebook import Codebooks
from reelwatch.video.sampling import sample_pictures
from tests.harness import invoke, objects


@pytest.fixture(scope="module")
def training(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "empty.mp4").touch()
    out = folder / "own.codebook"
    return out, invoke("train", *demo.references, folder / "empty.mp4", "--out", out, "--crops", 300, "--json")


def test_a_bad_file_gets_one_line_and_the_rest_are_trained_on(training):
    out, result = training
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and line.endswith("empty.mp4: is empty")
    assert objects(result.stdout)[0]["digest"] == Codebooks.from_bytes(out.read_bytes()).digest
    assert out.read_bytes() != Codebooks.default().to_bytes()


def test_pictures_are_taken_evenly_up_to_a_limit(demo):
    pictures = sample_pictures(demo.references[:2], pytest.fail, most=10)
    assert [picture.time for picture in pictures] == pytest.approx([0, 2, 4, 6, 8, 0, 2.4, 4.8, 7.2, 9.6], abs=0.2)
    assert len(sample_pictures(demo.references, pytest.fail, most=2)) == 2


@pytest.mark.parametrize("on_kafka", [False, True])
def test_a_new_catalog_keeps_the_codebook_and_refuses_another(training, demo, request, tmp_path, on_kafka):
    own, options = training[0], request.getfixturevalue("cluster").options if on_kafka else []
    assert invoke("add", demo.references[0], "--codebook", own, *options).exit_code == 0
    assert invoke("add", demo.references[1], "--codebook", own, *options).exit_code == 0
    assert invoke("add", demo.references[2], *options).exit_code == 0
    best = objects(invoke("search", demo.references[2], "--json", *options).stdout)[0]
    assert (best["reference"], best["verified"]) == ("valley-promo", True)
    with Catalog(tmp_path / ("reelwatch-worker" if on_kafka else "reelwatch-data")) as catalog:
        assert catalog.codebooks.to_bytes() == own.read_bytes()

    (tmp_path / "other").write_bytes(Codebooks.default().to_bytes())
    refused = invoke("add", demo.references[0], "--id", "new", "--codebook", "other", *options)
    assert refused.exit_code == 1 and "made with another codebook" in refused.stderr
    assert len(objects(invoke("list", "--json", *options).stdout)) == 3


def test_what_is_not_a_codebook_starts_no_catalog(training, demo, tmp_path):
    (tmp_path / "cut").write_bytes(training[0].read_bytes()[:50_000])
    for path, cause in ("cut", "damaged"), (demo.references[0], "not a reelwatch codebook"), ("absent", "No such"):
        result = invoke("add", demo.references[0], "--codebook", path)
        assert result.exit_code == 1 and cause in result.stderr
    assert not (tmp_path / "reelwatch-data").exists()


def test_too_little_video_writes_nothing(tmp_path):
    result = invoke("train", "absent.mp4", "--out", "own.codebook")
    assert result.exit_code == 1 and "at least 20 pictures" in result.stderr
    assert not list(tmp_path.iterdir())
