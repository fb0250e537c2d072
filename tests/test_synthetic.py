"""The generated footage keeps the promises that other tests lean on."""

from itertools import combinations, pairwise

import av
import numpy as np
import pytest

from reelwatch.synthetic import scene, write_video

SIZE = (160, 90)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def frame_at(path, time):
    with av.open(str(path)) as container:
        frames = enumerate(container.decode(video=0))
        return next(frame for index, frame in frames if index == round(time * 25)).to_ndarray(format="bgr24")


def test_a_frame_depends_only_on_seed_and_time():
    assert np.array_equal(list(scene(1, 8, SIZE))[150:], list(scene(1, 2, SIZE, start=6)))


def test_seeds_share_nothing():
    frames = [frame for seed in range(6) for frame in scene(seed, 10, SIZE, fps=0.2)]
    assert min(difference(a, b) for a, b in combinations(frames, 2)) > 20


def test_footage_moves_smoothly_between_cuts():
    steps = np.array([difference(a, b) for a, b in pairwise(scene(1, 20, SIZE))])
    assert 4 <= (steps > 20).sum() <= 8
    assert steps.min() > 0.2
    assert np.median(steps) < 5


def test_a_fixed_camera_shows_the_same_scene_at_another_moment():
    now, later = (next(scene(1, 1, SIZE, start=start, fixed_camera=True)) for start in (0, 60))
    assert 0.6 < (now == later).all(axis=2).mean() < 0.97


@pytest.mark.parametrize("size", [(90, 160), (64, 64), (1280, 720)])
def test_any_size(size):
    assert next(scene(1, 1, size)).shape == (size[1], size[0], 3)


def test_i_frames_come_when_asked_and_not_at_cuts(tmp_path):
    with av.open(str(write_video(tmp_path / "clip.mp4", scene(1, 13, SIZE), gop_seconds=6))) as container:
        assert [frame.time for frame in container.decode(video=0) if frame.key_frame] == [0, 6, 12]


def test_the_demo_airs_what_it_says(demo):
    files = {path.stem: path for path in demo.references + demo.streams}
    assert {airing.reference for airing in demo.airings} == {path.stem for path in demo.references}
    plain = [airing for airing in demo.airings if airing.edit == "plain"]
    assert 0 < len(plain) < len(demo.airings)
    for airing in plain:
        stream, reference = files[airing.stream], files[airing.reference]
        first, last = frame_at(reference, airing.reference_start), frame_at(reference, airing.reference_end - 0.04)
        assert difference(frame_at(stream, airing.stream_start), first) < 5
        assert difference(frame_at(stream, airing.stream_end - 0.04), last) < 5
        assert difference(frame_at(stream, airing.stream_start - 0.04), first) > 20
        assert difference(frame_at(stream, airing.stream_end), last) > 20
