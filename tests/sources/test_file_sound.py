"""The segments of files and of piped video carry their sound."""

import io
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from reelwatch.model.segment import Segment
from reelwatch.sources.follow import read_segments
from reelwatch.sources.splitting import split
from reelwatch.video import soundtrack
from tests.sources.following import placed
from tests.sources.test_stream_time import checksums, stdin
from tests.video.sounds import Track, assert_heard, footage, heard, write

WHOLE = [(0, 0, 2), (2, 0, 2), (4, 0, 2)]


def from_file(path):
    return list(read_segments(str(path)))


def from_pipe(path):
    with path.open("rb") as file, stdin(file.fileno()):
        return list(read_segments("-"))


either = pytest.mark.parametrize("read", [from_file, from_pipe])


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def assert_video_is_whole(segments, path):
    assert placed(segments) == WHOLE
    assert checksums(*(segment.data for segment in segments)) == checksums(path)


@pytest.mark.parametrize(
    ("name", "track", "settings"),
    [
        *((f"clip.{kind}", Track(codec), {}) for kind in ("ts", "mp4") for codec in ("aac", "mp2", "ac3", "eac3")),
        *((f"clip.{kind}", Track("libopus"), {}) for kind in ("ts", "mp4", "mkv")),
        *(("clip.mkv", Track(codec), {}) for codec in ("aac", "vorbis", "flac", "alac", "pcm_s16le", "pcm_u8")),
        ("late.mp4", Track(rate=44_100), {"first": 3600}),
        ("wrap.ts", Track(), {"first": 2**33 // 90_000 - 2}),
        ("clip.flv", Track(), {}),
        ("clip.mp4", Track("libmp3lame"), {}),
        ("clip.mov", Track("pcm_alaw", layout="mono", rate=8000), {}),
        ("clip.mov", Track("pcm_s24be", layout="5.1"), {"video": "mjpeg"}),
        ("clip.avi", Track("pcm_s16le"), {"video": "mpeg4"}),
        ("clip.mpg", Track("mp2"), {"video": "mpeg2video"}),
        ("clip.webm", Track("vorbis"), {"video": "libvpx"}),
        ("clip.webm", Track("libopus"), {"video": "libvpx"}),
    ],
    ids=lambda value: getattr(value, "codec", value if isinstance(value, str) else ""),
)
def test_a_files_sound_is_carried(tmp_path, name, track, settings):
    path = write(tmp_path / name, track, **settings)
    segments = from_file(path)
    assert_video_is_whole(segments, path)
    assert_heard(heard(segments), 0, 6, may_lose=0.08)


@pytest.mark.parametrize("name", ["clip.ts", "clip.flv", "clip.mkv"])
def test_piped_sound_is_carried(tmp_path, name):
    path = write(tmp_path / name, Track(), first=5)
    segments = from_pipe(path)
    assert_video_is_whole(segments, path)
    assert_heard(heard(segments), 0, 6)


@either
@pytest.mark.tools
def test_latm_is_carried(tmp_path, read):
    clip, latm = write(tmp_path / "clip.mp4", Track()), tmp_path / "latm.ts"
    command = ["ffmpeg", "-v", "error", "-i", clip, "-c", "copy", "-mpegts_flags", "latm", latm]
    subprocess.run(command, check=True)
    assert_heard(heard(read(latm)), 0, 6)


def test_sound_that_an_edit_list_hides_takes_no_time(tmp_path):
    pieces = heard(from_file(write(tmp_path / "trimmed.mp4", Track(), first=-0.4)))
    assert pieces[0].start == pytest.approx(0, abs=0.03)
    assert_heard(pieces, 0, 5.6, zero=-0.4)


@either
@pytest.mark.parametrize("first", [10, 100, 5000])
@pytest.mark.parametrize("codec", ["aac", "ac3"])
def test_sound_runs_on_across_a_splice_that_changes_its_layout(tmp_path, read, first, codec):
    before = write(tmp_path / "a.ts", Track(codec), seconds=3, first=100)
    after = write(tmp_path / "b.ts", Track(codec, 1, "5.1", stored_late=-0.5), seconds=3, first=first)
    segments = read(joined(tmp_path / "both.ts", before, after))
    pieces, zero = heard(segments), segments[2].start
    assert_heard(pieces, 0, 3)
    assert_heard(pieces, zero, zero + 3, seed=1, zero=zero)


@pytest.mark.parametrize("stored_late", [-4, 4])
@pytest.mark.parametrize("name", ["clip.ts", "clip.mkv"])
def test_each_segment_of_a_poorly_interleaved_file_has_its_own_sound(tmp_path, name, stored_late):
    segments = from_file(write(tmp_path / name, Track("ac3", stored_late=stored_late), first=10))
    assert placed(segments) == WHOLE
    for part in footage(segments):
        assert_heard(part.sound(), part.start, part.end)


def test_no_more_than_a_limit_is_held_for_sound(tmp_path, monkeypatch):
    monkeypatch.setattr(soundtrack, "MAX_HELD_BYTES", 50_000)
    path = write(tmp_path / "clip.ts", Track("ac3", stored_late=-9), first=10)
    segments = from_file(path)
    assert_video_is_whole(segments, path)
    assert 0 < sum(piece.end - piece.start for piece in heard(segments)) < 2


@pytest.mark.parametrize("name", ["clip.ts", "clip.flv"])
def test_piped_video_does_not_wait_for_sound_which_comes_with_the_next_segment(tmp_path, name):
    path = write(tmp_path / name, Track(stored_late=0.7), first=10)
    segments = from_pipe(path)
    assert_video_is_whole(segments, path)
    assert footage(segments)[0].sound()[-1].end < 1.7
    assert_heard(heard(segments), 0, 6)


@either
@pytest.mark.parametrize("codec", ["aac", "mp2", "ac3"])
def test_sound_may_start_late_and_stop(tmp_path, read, codec):
    path = write(tmp_path / "clip.ts", Track(codec, spans=[(8.5, 11)]), seconds=14, first=10)
    segments = read(path)
    assert placed(segments) == [(start, 0, 2) for start in range(0, 14, 2)]
    assert_heard(heard(segments), 8.5, 11)


@pytest.mark.parametrize("name", ["clip.ts", "clip.mp4", "clip.webm"])
def test_a_track_keeps_its_number_while_another_is_absent(tmp_path, name):
    tracks = Track("libopus", spans=[(-1, 1)]), Track("libopus", 1)
    pieces = heard(from_file(write(tmp_path / name, *tracks, video="libvpx" if "webm" in name else "libx264")))
    assert_heard(pieces, 0, 1)
    assert_heard(pieces, 0, 6, track=1, seed=1, may_lose=0.08)


@either
@pytest.mark.tools
def test_of_a_multiplex_only_the_watched_programs_sound_is_carried(tmp_path, read):
    clip, both = write(tmp_path / "clip.mp4", Track(seed=1), Track()), tmp_path / "both.ts"
    layout = "-map 0:a:0 -map 0:a:1 -map 0:v -c copy -program program_num=1:st=0 -program program_num=2:st=1:st=2"
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *layout.split(), both], check=True)
    pieces = heard(read(both))
    assert {piece.track for piece in pieces} == {0}
    assert_heard(pieces, 0, 6)


def test_a_track_that_cannot_be_carried_costs_only_itself(tmp_path):
    def prepare(video):
        video.set_display_rotation(90)
        video.codec_context.sample_aspect_ratio = Fraction(2)

    path = write(tmp_path / "clip.mkv", Track("tta"), Track(seed=1), prepare=prepare)
    segments = from_file(path)
    assert_video_is_whole(segments, path)
    assert_heard(heard(segments), 0, 6, track=1, seed=1)
    with av.open(io.BytesIO(segments[1].data)) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2
        assert next(container.decode(video=0)).rotation == 90


@pytest.mark.parametrize("name", ["clip.ts", "clip.mp4"])
@pytest.mark.parametrize("codec", ["aac", "eac3"])
def test_a_damaged_track_costs_only_itself(tmp_path, name, codec):
    path = write(tmp_path / name, Track(codec), Track("mp2", 1))
    data, random = bytearray(path.read_bytes()), np.random.default_rng(0)
    with av.open(str(path)) as container:
        starts = [bytes(packet)[:24] for packet in container.demux(audio=0) if packet.size][70:100]
    for at in (data.find(start) for start in starts):
        if at > 0:
            data[at : at + 24] = random.bytes(24)
    path.write_bytes(data)
    segments = from_file(path)
    assert_video_is_whole(segments, path)
    assert_heard(heard(segments), 0, 6, track=1, seed=1)
    assert_heard(heard(segments), 4, 6)


@pytest.mark.parametrize(("name", "codec"), [("clip.ts", "aac"), ("clip.mp4", "aac"), ("clip.mp4", "pcm_s16le")])
def test_the_pieces_of_a_split_segment_keep_its_sound(tmp_path, name, codec):
    data = write(tmp_path / name, Track(codec), Track("mp2", 1), first=10).read_bytes()
    pieces, _ = split(Segment("tv", 0, data, start=0.0), len(data) // 2)
    assert max(len(piece.data) for piece in pieces) <= len(data) // 2
    assert_heard(heard(pieces), 0, 6)
    assert_heard(heard(pieces), 0, 6, track=1, seed=1)
