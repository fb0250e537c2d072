"""The accuracy benchmark on generated footage, at its smallest."""

from random import Random

import av
import cv2
import numpy as np
import pytest

from benchmarks.accuracy import peer
from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH, frames
from benchmarks.accuracy.edits import EDITS
from benchmarks.accuracy.footage import gather
from reelwatch.synthetic import scene, write_video

SIZE = 160, 90


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Enough for one campaign. Only six are long enough to be references for recall."""
    folder = tmp_path_factory.mktemp("videos")
    for seed in range(15):
        write_video(folder / f"{seed}.mp4", scene(seed, 7.6 if seed < 6 else 6, SIZE, 10), 10)
    return folder


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


def run(capsys, *arguments):
    main(list(map(str, arguments)))
    return capsys.readouterr()


@pytest.mark.slow
def test_a_tiny_run_prints_every_table(videos, work, capsys):
    size = "--copies", 1, "--campaigns", 1, "--rounds", 1
    out, _ = run(capsys, videos, "--work", work, "--only", "short", "cut-down", "reversed", *size)
    for row in ("short: 3 to 4 s | 1.00 |", "| false alerts for each hour | 0 |", "| 1 | 1.00 | 1.00 | 0 |"):
        assert row in out
    assert out.endswith("| seed | reversed | false parts |\n| --- | --- | --- |\n| 1 | 1.00 | 0 |\n")
    assert ("| vPDQ |" in out) == peer.installed()


def test_a_broadcast_is_built_once_for_the_same_footage_and_options(videos, work, capsys, monkeypatch):
    monkeypatch.setattr("benchmarks.accuracy.__main__.watch", lambda _: [])
    command = videos, "--work", work, "--only", "short", "--copies", 1, "--no-vpdq", "--details"
    first = run(capsys, *command)
    both = run(capsys, *command, "--seeds", 1, 2)
    assert "short: 3 to 4 s | 0.00 |" in first.out and "2 copies" in both.out
    assert [line for line in both.err.splitlines() if "building" in line] == [
        "building the broadcast for recall, seed 2"
    ]
    assert both.err.count("missed") == 2


def test_too_little_footage_is_refused_before_anything_is_built(videos, tmp_path):
    with pytest.raises(SystemExit) as stop:
        main([str(videos), "--work", "work", "--clips", "2"])
    assert "the desk: it needs 51 clips of 5.5 s or more, and there are 2" in str(stop.value)
    assert "recall: it needs 6" in str(stop.value) and "highlights: it needs 9" in str(stop.value)
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["clips"]


def test_any_videos_become_clips_and_the_rest_are_named(tmp_path, capsys):
    folder = tmp_path / "videos"
    long = list(scene(1, 20, SIZE, 5))
    write_video(folder / "long.ts", long, 5)
    write_video(folder / "deep" / "long.mkv", scene(2, 5, (48, 84), 30), 30)
    write_video(folder / "same.mov", scene(2, 5, (48, 84), 30), 30)
    write_video(folder / "brief.mp4", scene(3, 1, SIZE))
    write_video(folder / "black.mp4", [np.zeros_like(long[0])] * 25, 5)
    (folder / "broken.mp4").write_bytes(b"no video")
    upright = write_video(tmp_path / "upright.mp4", scene(4, 5, SIZE, 5), 5)
    with av.open(upright) as source, av.open(folder / "turned.mp4", "w") as output:
        track = output.add_stream_from_template(source.streams.video[0])
        track.set_display_rotation(90)
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = track
            output.mux(packet)

    clips = gather(folder, folder / "work", 100)
    shapes = [(clip.seconds, next(frames(clip.path, 0, 1)).shape[:2]) for clip in clips]
    assert shapes == [(5, (84, 48)), (8, (90, 160)), (8, (90, 160)), (5, (160, 90))]
    assert len({clip.name for clip in clips}) == 4
    notes = capsys.readouterr().err.splitlines()
    reasons = [
        "brief.mp4: it is shorter",
        "broken.mp4: is not a video",
        "it is blank",
        "same.mov from 0 s: it is the same",
    ]
    assert all(reason in note for reason, note in zip(reasons, notes, strict=True))
    assert gather(folder, folder / "work", 100) == clips


def test_a_fixed_camera_gives_a_lookalike_unless_nothing_moves(tmp_path):
    fixed = list(scene(5, 12, SIZE, 5, fixed_camera=True))
    small = [cv2.resize(frame, (60, 34)) for frame in scene(6, 12, SIZE, 5)]
    room = [fixed[0].copy() for _ in small]
    for frame, inset in zip(room, small, strict=True):
        frame[:12, :20] = inset[:12, :20]
    for name, pictures in {"room": room, "held": fixed[-1:] * 60, "shots": scene(7, 12, SIZE, 5)}.items():
        write_video(tmp_path / "videos" / f"{name}.mp4", pictures, 5)
    clips = gather(tmp_path / "videos", tmp_path / "work", 3)
    assert [clip.name[:4] for clip in clips if clip.one_scene] == ["room"]


def test_frames_are_read_from_any_time_at_any_speed_and_rate(tmp_path):
    path = write_video(
        tmp_path / "count.mp4", [np.full((16, 16, 3), 3 * n, np.uint8) for n in range(75)], FPS, 1, crf=0
    )

    def numbers(*arguments):
        return [round(frame.mean() / 3) for frame in frames(path, *arguments)]

    assert numbers(1.2, 3, 2.0) == [30, 32, 34]
    assert numbers(2.0, 6, 1.0, 5) == [50] * 5 + [55]
    assert numbers(2.92, 3) == [73, 74, 74]


@pytest.mark.parametrize("size", [SIZE, (90, 160), (640, 16)])
def test_every_edit_fills_the_screen_and_leaves_its_source_alone(size):
    frame = next(scene(1, 1, size))
    before = frame.copy()
    assert {make(Random(1)).paint(frame, frame).shape for make in EDITS.values()} == {(HEIGHT, WIDTH, 3)}
    assert (frame == before).all()
