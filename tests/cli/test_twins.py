"""`add` and `Catalog.twins` name near-twins, and how they differ."""

import shutil

import av
import cv2
import numpy as np
import pytest

from reelwatch import Catalog, CatalogError
from reelwatch.search.results import NearTwin
from reelwatch.synthetic import write_video
from reelwatch_streams.cli import twins as command
from reelwatch_streams.cli.twins import describe_twin
from reelwatch_streams.indexing import catalog_topic
from tests.airing import black, branded, cut, footage, hold, slide
from tests.harness import invoke, objects

RATE = 16_000


def captioned(frames, text, start, end):
    frames = [frame.copy() for frame in frames]
    for frame in cut(frames, start, end):
        cv2.rectangle(frame, (100, 90), (280, 130), (90, 30, 20), -1)
        cv2.putText(frame, text, (110, 120), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255,) * 3, 2)
    return frames


def noise(seed, seconds):
    return np.random.default_rng(seed).normal(0, 3000, round(seconds * RATE)).astype(np.int16)


def with_sound(video, out, samples):
    with av.open(str(video)) as source, av.open(str(out), "w") as output:
        picture = output.add_stream_from_template(source.streams.video[0])
        sound = output.add_stream("aac", rate=RATE, layout="mono")
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = picture
                output.mux(packet)
        frame = av.AudioFrame.from_ndarray(samples[None], layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(sound.encode(frame) + sound.encode(None))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, scenes = tmp_path_factory.mktemp("versions"), footage(41, 8)
    master = captioned(scenes, "Dundee", 6, 8)
    videos = {
        "master": master,
        "leader": black(1) + master + black(1),
        "town": captioned(scenes, "Perth", 6, 8),
        "trimmed": cut(master, 0, 6),
        "cut-down": cut(master, 4.2, 8) + cut(master, 1, 3),
        "morning": footage(42, 5, fixed_camera=True),
        "evening": footage(42, 5, fixed_camera=True, start=40),
        "news": list(map(branded, footage(43, 4))),
        "sport": list(map(branded, footage(44, 4))),
        "monday": hold(slide("Weather", "Monday"), 3),
        "friday": hold(slide("Weather", "Friday"), 3),
    }
    for name, frames in videos.items():
        write_video(folder / f"{name}.mp4", frames)
    voiced = write_video(tmp_path_factory.mktemp("mute") / "mute.mp4", footage(45, 6))
    with_sound(voiced, folder / "english.mp4", noise(1, 6))
    with_sound(voiced, folder / "welsh.mp4", np.concatenate([noise(1, 2), noise(2, 2), noise(1, 6)[4 * RATE :]]))
    shutil.copy(voiced, folder)
    return folder


@pytest.fixture(scope="module")
def added(files, tmp_path_factory):
    data = tmp_path_factory.mktemp("twins")
    result = invoke("add", files, "--data", data, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    return data, {one["id"]: one["twins"] for one in objects(result.stdout)}


def told(twins):
    return {twin["reference"]: describe_twin(NearTwin(**twin)) for twin in twins}


def test_the_files_of_one_command_are_told_apart(added):
    assert told(added[1]["master"]) == {
        "leader": "identical",
        "town": "picture at 0:06-0:08",
        "trimmed": "longer by 2.0 s",
        "cut-down": "shares footage; longer by 2.2 s",
    }
    assert told(added[1]["leader"])["town"] == "picture at 0:07-0:09"
    assert told(added[1]["cut-down"])["master"] == "shares footage; shorter by 2.2 s"
    assert told(added[1]["english"]) == {"welsh": "sound only, at 0:02-0:04", "mute": "sound only, at 0:00-0:06"}


@pytest.mark.parametrize("id", ["morning", "evening", "news", "sport", "monday", "friday"])
def test_another_moment_a_shared_logo_or_a_shared_template_makes_no_twin(added, id):
    assert added[1][id] == []


def test_the_library_gives_the_same_and_can_leave_some_uncompared(added):
    with Catalog(added[0]) as catalog:
        assert NearTwin("town", "version", 0.0, ((6.0, 8.0),)) in catalog.twins("master")
        relations = [twin.relation for twin in catalog.twins("town", compare=1)]
        assert relations == ["version", "not compared", "not compared", "shares footage"]
        with pytest.raises(CatalogError, match="no reference 'absent'"):
            catalog.twins("absent")


def test_a_few_are_named_and_the_rest_counted_and_only_for_what_is_new(added, files, tmp_path):
    data = shutil.copytree(added[0], tmp_path / "data")
    lines = invoke("add", files / "master.mp4", "--id", "again", "--data", data).stdout.splitlines()
    assert lines[1:-1] == [
        "twin       again  of leader: identical",
        "twin       again  of master: identical",
        "twin       again  of town: picture at 0:06-0:08",
        "twin       again  of trimmed: longer by 2.0 s",
        "twin       again  of 1 more",
    ]
    again = "add", files / "welsh.mp4", "--data", data, "--json"
    assert objects(invoke(*again).stdout)[0]["twins"] is None
    assert objects(invoke(*again, "--twins").stdout)[0]["twins"] == added[1]["welsh"]
    assert objects(invoke(*again, "--id", "other", "--no-twins").stdout)[0]["twins"] is None


def test_picture_and_sound_are_both_told():
    twin = NearTwin("a", "version", -1.0, ((5, 10),), ((6.5, 9),))
    assert describe_twin(twin) == "picture at 0:05-0:10; sound at 0:06.5-0:09; shorter by 1.0 s"


def test_a_failure_to_find_twins_does_not_fail_the_add(files, monkeypatch):
    monkeypatch.setattr(Catalog, "twins", lambda *_, **__: 1 / 0)
    result = invoke("add", files / "monday.mp4", files / "friday.mp4", "--json")
    assert result.exit_code == 0 and "twins were not looked for: ZeroDivisionError" in result.stderr
    assert [(one["outcome"], one["twins"]) for one in objects(result.stdout)] == [("added", None)] * 2


def test_on_kafka_a_small_topic_is_copied_and_a_large_one_needs_a_folder(cluster, files, tmp_path, monkeypatch):
    monkeypatch.setattr(command.tempfile, "tempdir", str(tmp_path))
    line = "twin       welsh  of english: sound only, at 0:02-0:04"
    assert line in cluster.run("add", files / "english.mp4", files / "welsh.mp4")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(catalog_topic, "SMALL_SECONDS", 10)
    again = "add", files / "welsh.mp4", "--twins"
    result = invoke(*again, *cluster.options)
    assert result.exit_code == 0 and line not in result.stdout
    assert len(result.stderr.splitlines()) == 1 and "--twins --data DIR" in result.stderr
    assert line in cluster.run(*again, "--data", tmp_path / "copy")
