import os
import shutil
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from reelwatch import ingest
from reelwatch.catalog import Catalog
from reelwatch.index import encoder
from reelwatch.ingest import Added, Failed, add_videos, find_videos
from reelwatch.model.errors import CatalogError, VideoError
from reelwatch.synthetic import scene, write_video


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [
        write_video(folder / f"{n}.mp4", scene(n, seconds, (160, 96), 10), 10) for n, seconds in enumerate([2, 3, 9])
    ]


@pytest.fixture
def catalog(tmp_path):
    with Catalog(tmp_path / "catalog") as opened:
        yield opened


def add(catalog, videos, **settings):
    with catalog.writer() as writer:
        return list(add_videos(writer, videos, **settings))


def test_adding_skips_what_is_there_and_replaces_only_when_asked(catalog, clips, tmp_path):
    first = catalog.add(clips[0])
    assert (first.outcome, first.reference.id, first.reference.duration) == ("added", "0", 2)
    assert catalog.add(shutil.copy(clips[0], tmp_path / "moved.mp4"), "0", replace=True).outcome == "unchanged"
    with pytest.raises(CatalogError, match=r"1\.mp4: the id '0' already has other content"):
        catalog.add(clips[1], "0")
    assert catalog.references() == [first.reference]
    second = catalog.add(clips[1], "0", replace=True)
    assert (second.outcome, second.reference.duration, catalog.references()) == ("replaced", 3, [second.reference])


@pytest.mark.parametrize("replace", [False, True])
def test_of_files_that_share_an_id_the_first_good_one_has_it(catalog, clips, tmp_path, replace):
    if replace:
        catalog.add(clips[2], "a")
    paths = [tmp_path / "missing.mp4", clips[0], clips[0], clips[1]]
    missing, first, same, other = add(catalog, [("a", path) for path in paths], replace=replace)
    assert isinstance(missing, Failed)
    assert (first.outcome, same.outcome) == ("replaced" if replace else "added", "unchanged")
    assert str(other.error) == f"{clips[1]}: the id 'a' is taken by {clips[0]}, which has other content"
    assert catalog.references() == [first.reference]


def test_each_bad_file_gets_one_line_and_the_rest_go_in(catalog, clips, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "two\nlines.mp4").touch()
    (tmp_path / "notes.txt").write_text("notes\n" * 500)
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    cv2.imwrite(str(tmp_path / "still.png"), next(scene(0, 1)))
    causes = {
        "empty.mp4": "is empty",
        "two\nlines.mp4": "is empty",
        "notes.txt": "video",
        "folder": "folder with no video",
        "pipe": "not a regular file",
        "still.png": "still picture",
        "missing.mp4": "no such file",
        "long" * 99: "too long",
    }
    videos = [(str(n), tmp_path / name) for n, name in enumerate(causes)]
    outcomes = add(catalog, [*videos[:3], ("good", clips[0]), *videos[3:]])
    errors = {outcome.path.name: str(outcome.error) for outcome in outcomes if isinstance(outcome, Failed)}
    assert errors.keys() == causes.keys()
    for name, error in errors.items():
        assert error.isprintable()
        assert name.replace("\n", r"\n") in error
        assert causes[name] in error.removeprefix(str(tmp_path / name))
    assert [reference.id for reference in catalog.references()] == ["good"]


@pytest.mark.parametrize("id", ["", " ", "a\nb", "\udcff", "x" * 256])
def test_bad_ids_are_refused(catalog, clips, id):
    with pytest.raises(CatalogError, match="an id must be"):
        catalog.add(clips[0], id)


@pytest.mark.parametrize("size", [(2, 2), (640, 2), (2, 640), (16, 16)])
def test_tiny_pictures_do_not_stop_a_batch(catalog, tmp_path, size):
    frames = np.random.default_rng(0).integers(256, size=(10, size[1], size[0], 3), dtype=np.uint8)
    (outcome,) = add(catalog, [("tiny", write_video(tmp_path / "tiny.mp4", frames, 10))])
    assert isinstance(outcome, Added)


def test_a_replacement_that_fails_half_way_leaves_the_old_version(catalog, clips, monkeypatch):
    old = catalog.add(clips[0], "a").reference
    monkeypatch.setattr(encoder, "BLOCK_FRAMES", 40)
    push = encoder.BlockEncoder.push

    def failing(self, picture):
        if picture.time > 8.5:
            raise VideoError("cannot be read")
        return push(self, picture)

    with monkeypatch.context() as patch, pytest.raises(VideoError, match="cannot be read"):
        patch.setattr(encoder.BlockEncoder, "push", failing)
        catalog.add(clips[2], "a", replace=True)
    assert catalog.references() == [old]
    catalog.add(clips[2], "a", replace=True)
    blocks = catalog.clusters().entries["a"].blocks
    assert [(block.first, block.frames) for block in blocks] == [(0, 40), (40, 40), (80, 10)]


def test_a_video_past_the_length_limit_is_refused(catalog, clips, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_HOURS", 5 / 3600)
    with pytest.raises(VideoError, match="longer than the limit"):
        catalog.add(clips[2])


def test_progress_rises_to_the_number_of_files(catalog, clips):
    seen = []
    add(catalog, [(clip.stem, clip) for clip in clips], progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 3
    assert any(done % 1 for done in seen)


@pytest.mark.parametrize("moment", ["get", "put_block", "commit", "close"])
def test_an_interrupted_batch_stops_its_threads(catalog, clips, tmp_path, moment):
    videos = [(str(n), clips[0] if n % 20 == 19 else tmp_path / "missing") for n in range(100)]
    ended = []

    def run():
        with catalog.writer() as writer:
            outcomes, get = add_videos(writer, videos), writer.get

            def interrupt(*given):
                if moment == "get" and given[0] != "90":
                    return get(*given)
                raise KeyboardInterrupt

            if moment == "close":
                next(outcomes)
                outcomes.close()
            else:
                setattr(writer, moment, interrupt)
                with pytest.raises(KeyboardInterrupt):
                    list(outcomes)
        ended.append(True)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(120)
    assert ended
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("reelwatch-add")]
    assert catalog.references() == []


def test_folders_give_their_files_but_for_hidden_ones_and_sidecars(tmp_path):
    for name in "b.mp4", "a.txt", "sub/c.MOV", "b.SRT", "list.csv", ".DS_Store", ".git/x", "none/.hidden":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_videos([tmp_path, tmp_path / "b.mp4", tmp_path / "list.csv", tmp_path / "none"])
    assert [path.relative_to(tmp_path) for path in found] == list(
        map(Path, ["a.txt", "b.mp4", "sub/c.MOV", "list.csv", "none"])
    )
