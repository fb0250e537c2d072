"""Files become segments."""

import io
import wave
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from reelwatch.model.errors import VideoError
from reelwatch.sources import remux
from reelwatch.sources.follow import read_segments, stream_name
from reelwatch.synthetic import scene, write_video
from tests.video.clips import SIZE, encode, pictures

CLOSED = {"x264-params": "scenecut=0"}
OPEN = {"x264-params": "open-gop=1:scenecut=0:b-adapt=0:bframes=4"}


def starts(source):
    return [round(segment.start, 3) for segment in read_segments(str(source))]


@pytest.mark.parametrize(
    ("name", "codec", "settings", "may_lose"),
    [
        ("h264.mp4", "libx264", {"options": CLOSED}, 0),
        ("late.mp4", "libx264", {"options": CLOSED, "first_frame": 250}, 0),
        ("wrap.ts", "libx264", {"options": CLOSED, "first_frame": 2**33 // 3600 - 60}, 0),
        ("h264.mkv", "libx264", {"options": CLOSED}, 0),
        ("h264.flv", "libx264", {"options": CLOSED}, 0),
        ("reordered.avi", "libx264", {"options": CLOSED}, 0),
        ("bare.h264", "libx264", {"options": CLOSED}, 0),
        ("open-gop.mp4", "libx264", {"options": OPEN}, 8),
        ("hevc.ts", "libx265", {"options": {"preset": "ultrafast", "x265-params": "log-level=none"}}, 8),
        ("mpeg2.mpg", "mpeg2video", {}, 0),
        ("vp8.webm", "libvpx", {"options": {"deadline": "realtime"}}, 0),
        ("vp9.webm", "libvpx-vp9", {"options": {"deadline": "realtime"}}, 0),
        ("mjpeg.avi", "mjpeg", {"pix_fmt": "yuvj420p"}, 0),
        ("raw-yuv.avi", "rawvideo", {}, 0),
        ("raw-bgr.avi", "rawvideo", {"pix_fmt": "bgr24"}, 0),
        ("prores.mov", "prores", {"pix_fmt": "yuv422p10le"}, 0),
        ("ffv1.mkv", "ffv1", {}, 0),
        ("utvideo.avi", "utvideo", {}, 0),
    ],
)
def test_each_segment_decodes_alone_to_the_files_own_frames(tmp_path, name, codec, settings, may_lose):
    path = encode(tmp_path / name, codec, **settings)
    original = [checksum for _, checksum in pictures(path)]
    segments = list(read_segments(str(path)))
    assert [(s.stream, s.sequence, s.discontinuity) for s in segments] == [(path.stem, n, False) for n in range(3)]
    assert [segment.start for segment in segments] == pytest.approx([0, 2, 4])
    seen = set()
    for segment in segments:
        frames = pictures(segment.data)
        assert frames[0][0] == pytest.approx(segment.start)
        for time, checksum in frames:
            assert checksum == original[round(time * 25)]
            seen.add(round(time * 25))
    assert len(seen) >= 125 - may_lose


def test_a_gif_is_one_segment(tmp_path):
    path = encode(tmp_path / "loop.gif", "gif", pix_fmt="rgb8", seconds=3)
    (segment,) = read_segments(str(path))
    assert pictures(segment.data) == pictures(path)


@pytest.mark.parametrize(
    ("gop_seconds", "expected"), [(0.4, [0, 2, 4, 6]), (1.6, [0, 1.6, 3.2, 4.8, 6.4]), (6, [0, 6])]
)
def test_cuts_fall_on_the_nearest_i_frame(tmp_path, gop_seconds, expected):
    assert starts(write_video(tmp_path / "clip.mp4", scene(1, 7, SIZE), gop_seconds=gop_seconds)) == expected


def test_bulky_video_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(remux, "SEGMENT_BYTES", 10 * SIZE[0] * SIZE[1] * 3 // 2)
    assert starts(encode(tmp_path / "raw.avi", "rawvideo", seconds=1)) == [0, 0.4, 0.8]


def test_rotation_and_pixel_shape_are_kept(tmp_path):
    def prepare(video):
        video.set_display_rotation(90)
        video.codec_context.sample_aspect_ratio = Fraction(2)

    segments = list(read_segments(str(encode(tmp_path / "phone.mp4", "libx264", options=CLOSED, prepare=prepare))))
    with av.open(io.BytesIO(segments[1].data)) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2
        assert next(container.decode(video=0)).rotation == 90


def test_frames_that_an_edit_list_hides_take_no_time(tmp_path):
    path = encode(tmp_path / "trimmed.mp4", "libx264", options=CLOSED, first_frame=-10)
    frames = [frame for segment in read_segments(str(path)) for frame in pictures(segment.data)]
    assert len(frames) == 115
    assert frames == pictures(path)


def test_a_join_in_mid_group_starts_at_the_first_i_frame(tmp_path):
    whole = encode(tmp_path / "whole.ts", "libx264", options=CLOSED)
    with av.open(str(whole)) as container:
        position = [packet.pos for packet in container.demux(video=0)][10]
    joined = tmp_path / "joined.ts"
    joined.write_bytes(whole.read_bytes()[position:])
    assert starts(joined) == [0, 2]
    assert pictures(next(read_segments(str(joined))).data)[0] == (0, pictures(whole)[25][1])


@pytest.mark.parametrize("first_frame", [0, 25_000])
def test_time_runs_on_across_a_splice(tmp_path, first_frame):
    first = encode(tmp_path / "first.ts", "libx264", options=CLOSED, seconds=3, first_frame=25)
    second = encode(tmp_path / "second.ts", "libx264", options=CLOSED, seconds=3, first_frame=first_frame, seed=2)
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    segments = list(read_segments(str(tmp_path / "both.ts")))
    assert [(s.start, s.discontinuity) for s in segments] == [(0, False), (2, False), (3, True), (5, False)]
    assert pictures(segments[2].data)[0] == (3, pictures(second)[0][1])


def add_cover_art(output):
    art = output.add_stream("png", width=320, height=320, pix_fmt="rgb24")
    art.disposition = Disposition.attached_pic.value
    return art


def test_cover_art_is_not_the_video(tmp_path):
    with av.open(str(tmp_path / "film.mp4"), "w") as output:
        art = add_cover_art(output)
        video = output.add_stream("libx264", width=SIZE[0], height=SIZE[1])
        for track in (art, video):
            output.mux(track.encode(av.VideoFrame.from_ndarray(next(scene(1, 1, SIZE)))) + track.encode(None))
    (segment,) = read_segments(str(tmp_path / "film.mp4"))
    with av.open(io.BytesIO(segment.data)) as container:
        assert [track.width for track in container.streams] == [SIZE[0]]


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


def write_song_with_cover(path):
    with av.open(str(path), "w") as output:
        sound, art = output.add_stream("flac", rate=8000, layout="mono"), add_cover_art(output)
        output.mux(art.encode(av.VideoFrame.from_ndarray(next(scene(1, 1, SIZE)))) + art.encode(None))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        frame.sample_rate = 8000
        output.mux(sound.encode(frame) + sound.encode(None))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("absent.mp4", lambda path: None, "No such file"),
        ("folder", lambda path: path.mkdir(), "Is a directory"),
        ("empty.mp4", lambda path: path.touch(), "empty"),
        ("notes.mp4", lambda path: path.write_text("not video\n"), "cannot be read as video"),
        ("notes.txt", lambda path: path.write_text("FFmpeg would draw these words.\n" * 200), "text, not video"),
        ("sound.wav", write_sound, "has no video"),
        ("song.flac", write_song_with_cover, "only cover art"),
        ("old.rm", lambda path: encode(path, "rv10", seconds=1), "rv10 video cannot be cut"),
    ],
)
def test_a_file_without_usable_video_is_refused_in_one_line(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(VideoError, match=rf"^.*{name}: .*{cause}.*\Z"):
        starts(tmp_path / name)


def test_a_file_name_may_look_like_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("news:12 é.mp4", scene(1, 3, SIZE))
    assert starts("news:12 é.mp4") == [0, 2]


def test_a_file_on_a_web_server(tmp_path, web):
    path = write_video(tmp_path / "clip.mp4", scene(1, 5, SIZE))
    assert list(read_segments(f"{web.url}/clip.mp4", "tv")) == list(read_segments(str(path), "tv"))


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("videos/news.at.ten.mp4", "news.at.ten"),
        ("what? #1.ts", "what? #1"),
        ("http://user:secret@127.0.0.1/live/channel%20one.m3u8?token=a/b.c", "channel one"),
        ("http://user:secret@127.0.0.1:8000/?token=secret", "127.0.0.1:8000"),
    ],
)
def test_a_stream_is_named_after_its_source(source, name):
    assert stream_name(source) == name
