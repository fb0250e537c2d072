from bisect import bisect_right
from fractions import Fraction

import av
import numpy as np
import pytest

from reelwatch.model.errors import VideoError
from reelwatch.video import decode
from reelwatch.video.decode import RATE, open_video
from tests.video.numbered import HEIGHT, WIDTH, number, write


def sample(source, threads=1):
    with open_video(source, threads) as video:
        return list(video.sample())


def on_screen(times, fps, count):
    """The frame that each sample should show. One that is less than 20 ms late counts."""
    return [bisect_right(times, (slot / RATE + 0.02) * fps) - 1 for slot in range(count)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "codec", "fps", "settings"),
    [
        ("intra.mp4", "libx264", 24, {"gop": 1}),
        ("b.mp4", "libx264", 24, {"b_frames": 3}),
        ("b.ts", "libx264", 60, {"b_frames": 3}),
        ("open.mkv", "libx264", 30, {"b_frames": 3, "gop": 30, "params": ":open-gop=1"}),
        ("b.avi", "libx264", 24, {"b_frames": 3, "gop": 24}),
        ("slow.mp4", "libx264", 3, {}),
        ("deep.mp4", "libx264", 24, {"pix_fmt": "yuv422p10le"}),
        ("hevc.mp4", "libx265", 60, {"b_frames": 4}),
        ("deep-hevc.ts", "libx265", 24, {"b_frames": 4, "pix_fmt": "yuv420p10le"}),
        ("av1.mp4", "libsvtav1", 70, {}),
        ("vp9.webm", "libvpx-vp9", 24, {}),
        ("mpeg2.ts", "mpeg2video", 24, {"b_frames": 2, "gop": 12}),
        ("xvid.avi", "mpeg4", 24, {"b_frames": 2, "gop": 12}),
        ("rgb.mov", "png", 24, {"pix_fmt": "rgb24"}),
    ],
)
def test_samples_show_what_is_on_screen(tmp_path, name, codec, fps, settings, threads):
    times = range(3 * fps)
    pictures = sample(write(tmp_path / name, times, codec, fps=fps, **settings), threads)
    assert [number(picture.luma) for picture in pictures] == on_screen(times, fps, 3 * RATE)
    assert [picture.time for picture in pictures] == [slot / RATE for slot in range(3 * RATE)]
    assert {(picture.luma.dtype.name, picture.aspect) for picture in pictures} == {("uint8", WIDTH / HEIGHT)}


def test_a_variable_rate_and_a_late_first_frame(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).choice([1, 1, 2, 7, 70], 40), 1]).tolist()
    pictures = sample(write(tmp_path / "vfr.mkv", [time + 240 for time in times], fps=24, b_frames=2))
    assert len(pictures) == pytest.approx(times[-1] / 24 * RATE, abs=1.5)
    assert [number(picture.luma) for picture in pictures] == on_screen(times, 24, len(pictures))


def test_frames_that_nothing_needs_are_not_decoded(tmp_path, monkeypatch):
    decoded, frames = [], decode.Video.frames
    monkeypatch.setattr(decode.Video, "frames", lambda *given: (decoded.append(f) or f for f in frames(*given)))
    sample(write(tmp_path / "a.mp4", range(240), fps=60, b_frames=3, params=":b-pyramid=none"))
    assert len(decoded) <= 240 / 4 + 4 * RATE + 5


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_rotation_and_pixel_aspect_are_applied(tmp_path, degrees):
    def prepare(video):
        video.codec_context.sample_aspect_ratio = Fraction(2)
        video.set_display_rotation(degrees)

    pictures = sample(write(tmp_path / "a.mp4", range(24), fps=24, prepare=prepare))
    assert [number(np.rot90(p.luma, -degrees // 90).copy()) for p in pictures] == on_screen(range(24), 24, RATE)
    assert pictures[0].aspect == pytest.approx((2 * WIDTH / HEIGHT) ** (1 if degrees == 180 else -1))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.flv"])
def test_a_truncated_file_gives_what_it_has(tmp_path, name):
    path = write(tmp_path / name, range(240), fps=24, gop=24)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    pictures = sample(path)[:-1]
    assert 4 * RATE < len(pictures) < 7 * RATE
    assert [number(picture.luma) for picture in pictures] == on_screen(range(240), 24, len(pictures))


def test_damage_in_the_middle_costs_only_its_own_group(tmp_path):
    path = write(tmp_path / "a.mp4", range(120), fps=24, gop=24)
    with av.open(path) as container:
        packet = list(container.demux())[60]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    pictures, expected = sample(bytes(data)), on_screen(range(120), 24, 50)
    assert [number(picture.luma) for picture in pictures[:20] + pictures[30:]] == expected[:20] + expected[30:]


def test_what_is_not_video_is_refused_with_its_cause(tmp_path):
    write(tmp_path / "a.ts", range(25))
    cases = {
        "empty.mp4": (b"", "is empty"),
        "notes.mp4": (b"some notes\n" * 99, "is not a video"),
        "notes.txt": (b"some notes\n" * 999, "is text|is not a video"),
        "cut.mp4": (write(tmp_path / "a.mp4", range(99)).read_bytes()[:1500], "is not a video"),
        "list.m3u8": (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n", "is a playlist"),
    }
    for name, (data, cause) in cases.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(VideoError, match=cause):
            sample(tmp_path / name)
        with pytest.raises(VideoError, match=r"is empty|is not a video"):
            sample(data)
    with pytest.raises(VideoError, match="No such file"):
        sample(tmp_path / "missing.mp4")


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_frames_past_the_size_limit_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(decode, "MAX_PIXELS", 5000)
    with pytest.raises(VideoError, match=f"{WIDTH}x{HEIGHT} pixels; the limit is 5,000"):
        sample(write(tmp_path / name, range(5)))
