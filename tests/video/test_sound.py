"""Sound is decoded onto the pictures' clock, whatever its codec and however it is damaged."""

import subprocess

import av
import numpy as np
import pytest

from reelwatch.model.segment import Segment
from reelwatch.video.footage import screen
from reelwatch.video.sound import MAX_TRACKS, read_sound
from tests.video.sounds import Track, assert_heard, heard, write


def of_segment(data):
    return heard([Segment("tv", 0, data)])


def of_reference(path):
    return list(read_sound(path, screen(path.read_bytes()).timestamp))


@pytest.mark.parametrize("suffix", ["ts", "mp4"])
@pytest.mark.parametrize(
    "track",
    [
        *(Track(codec) for codec in ("aac", "mp2", "ac3", "eac3", "libopus")),
        *(Track(codec, layout="5.1") for codec in ("aac", "ac3", "eac3", "libopus")),
    ],
    ids=lambda track: f"{track.codec}-{track.layout}",
)
def test_each_codec_is_heard_in_a_segment_and_in_a_reference(tmp_path, track, suffix):
    path = write(tmp_path / f"clip.{suffix}", track, seconds=1, first=10)
    assert_heard(of_segment(path.read_bytes()), 0, 1)
    assert_heard(of_reference(path), 0, 1)


@pytest.mark.tools
def test_latm(tmp_path):
    clip, latm = write(tmp_path / "clip.mp4", Track(), seconds=2), tmp_path / "latm.ts"
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-c", "copy", "-mpegts_flags", "latm", latm], check=True)
    with av.open(str(latm)) as container:
        assert container.streams.audio[0].codec_context.name == "aac_latm"
    assert_heard(of_segment(latm.read_bytes()), 0, 2)


@pytest.mark.parametrize("codec", ["aac", "ac3"])
def test_the_layout_and_rate_may_change_in_mid_segment(tmp_path, codec):
    before = write(tmp_path / "a.ts", Track(codec), seconds=1, first=10)
    after = write(tmp_path / "b.ts", Track(codec, 1, "5.1", 44_100), seconds=1, first=11)
    pieces = of_segment(before.read_bytes() + after.read_bytes())
    assert_heard(pieces, 0, 1)
    assert_heard(pieces, 1, 2, seed=1, zero=1)


@pytest.mark.parametrize("codec", ["aac", "mp2", "ac3", "eac3", "libopus"])
def test_sound_may_start_late_in_a_segment(tmp_path, codec):
    path = write(tmp_path / "clip.ts", Track(codec, spans=[(2, 3)]), seconds=3, first=10)
    pieces = of_segment(path.read_bytes())
    assert pieces[0].start == pytest.approx(2, abs=0.04)
    assert_heard(pieces, 2, 3)


def test_sound_stored_before_the_pictures_does_not_change_them(tmp_path):
    tracks = [], [Track(stored_late=-1)]
    plain, early = (screen(write(tmp_path / "a.ts", *own, seconds=2, first=9, fps=50).read_bytes()) for own in tracks)
    assert (early.timestamp, early.duration, early.looks[0].aspect) == (9, plain.duration, plain.looks[0].aspect)


def test_tracks_keep_their_numbers_and_are_limited(tmp_path):
    tracks = [Track("mp2", seed % 2, spans=None if seed else []) for seed in range(MAX_TRACKS + 1)]
    pieces = of_segment(write(tmp_path / "clip.ts", *tracks, seconds=1, first=10).read_bytes())
    assert {piece.track for piece in pieces} == set(range(1, MAX_TRACKS))
    assert_heard(pieces, 0, 1, track=1, seed=1)
    assert_heard(pieces, 0, 1, track=2)


def test_a_references_sound_follows_its_pictures_over_a_splice_and_a_long_pause(tmp_path):
    before = write(tmp_path / "a.ts", Track("mp2", spans=[(0, 1), (12, 13)]), seconds=14, first=100)
    after = write(tmp_path / "b.ts", Track("mp2", 1), seconds=2, first=10)
    (tmp_path / "both.ts").write_bytes(before.read_bytes() + after.read_bytes())
    pieces = of_reference(tmp_path / "both.ts")
    assert_heard(pieces, 12, 13)
    assert_heard(pieces, 14, 16, seed=1, zero=14)


def test_no_sound_is_no_pieces(tmp_path):
    assert of_segment(write(tmp_path / "clip.mp4", seconds=1).read_bytes()) == []
    assert [list(read_sound(source, 0)) for source in (b"", b"words" * 999, tmp_path / "absent")] == [[], [], []]


@pytest.mark.parametrize("name", ["clip.ts", "clip.mp4"])
def test_damage_never_raises(tmp_path, name):
    tracks = Track(), Track("ac3"), Track("mp2"), Track("libopus")
    data = np.frombuffer(write(tmp_path / name, *tracks, seconds=1).read_bytes(), np.uint8)
    random, seconds = np.random.default_rng(1), []
    for count in [3, 30, 300, 3000] * 8:
        damaged = data.copy()
        damaged[random.integers(len(data), size=count)] = random.integers(256, size=count)
        pieces = list(read_sound(damaged.tobytes(), 0))
        assert all(np.abs(piece.samples).max() <= 4 for piece in pieces)
        seconds.append(sum(piece.end - piece.start for piece in pieces))
    assert 4 <= max(seconds) < 10


def test_a_small_segment_cannot_claim_hours_of_sound(tmp_path):
    with av.open(str(tmp_path / "long.mkv"), "w") as output:
        track = output.add_stream("flac", 8000, {"frame_size": "65535"}, layout="mono")
        for minute in range(30):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 480_000), np.int16), layout="mono")
            frame.sample_rate, frame.pts = 8000, minute * 480_000
            output.mux(track.encode(frame))
    assert 600 < list(read_sound((tmp_path / "long.mkv").read_bytes(), 0))[-1].end < 700
    assert list(read_sound(tmp_path / "long.mkv", 0))[-1].end > 1790
