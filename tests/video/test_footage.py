from itertools import pairwise

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.video import decode, footage
from reelwatch.video.footage import LOOK_INTERVAL, Footage, screen
from reelwatch.video.history import HISTORY_SECONDS, History
from tests.video.numbered import number, write


@pytest.fixture
def fed(monkeypatch):
    """The packets that reach a decoder."""
    packets, frames = [], decode.Video.frames
    monkeypatch.setattr(decode.Video, "frames", lambda video, run: frames(video, (packets.append(p) or p for p in run)))
    return packets


@pytest.mark.parametrize("gop", [1, 13, 50, 75, 150, 250])
@pytest.mark.parametrize(
    ("name", "codec", "settings"),
    [
        ("a.ts", "libx264", {}),
        ("b.mp4", "libx264", {"b_frames": 3}),
        ("open.ts", "libx264", {"b_frames": 3, "params": ":open-gop=1"}),
        ("hevc.ts", "libx265", {"b_frames": 4}),
        ("mpeg2.ts", "mpeg2video", {"b_frames": 2}),
    ],
)
def test_no_two_seconds_go_unseen(tmp_path, name, codec, settings, gop):
    screening = screen(write(tmp_path / name, range(300), codec, gop=gop, **settings).read_bytes())
    times = [look.time for look in screening.looks]
    assert (times[0], screening.duration) == (0, pytest.approx(12))
    assert all(0 < later - earlier <= LOOK_INTERVAL for earlier, later in pairwise([*times, 12]))
    assert [number(look.luma) for look in screening.looks] == [round(25 * time) for time in times]
    assert len(times) <= 9


@pytest.mark.parametrize(("gop", "frames", "packets"), [(50, 150, 3), (1, 150, 3), (25, 50, 1), (75, 75, 26)])
def test_only_the_frames_that_are_needed_are_decoded(tmp_path, fed, gop, frames, packets):
    screen(write(tmp_path / "a.ts", range(frames), gop=gop).read_bytes())
    assert len(fed) == packets


def test_a_frame_that_stays_on_screen_is_followed_by_a_look_at_the_next(tmp_path):
    looks = screen(write(tmp_path / "a.mkv", [0, 1, 2, 200, 201, 400, 401], gop=999).read_bytes()).looks
    assert {0, 2, 4} <= {number(look.luma) for look in looks}


def test_a_segment_joined_between_i_frames_starts_at_the_next(tmp_path):
    data = write(tmp_path / "a.ts", range(100)).read_bytes()
    whole, joined = screen(data), screen(data[len(data) // 188 // 4 * 188 :])
    assert [(number(look.luma), look.time) for look in joined.looks] == [(50, 0)]
    assert (joined.timestamp - whole.timestamp, joined.duration) == pytest.approx((2, 2))
    assert 0.5 < joined.lead < 1.5


def test_segments_past_the_limits_are_refused(tmp_path, monkeypatch):
    data = write(tmp_path / "a.mp4", range(650), fps=1).read_bytes()
    with pytest.raises(VideoError, match="lasts 650 s; the limit is 600 s"):
        screen(data)
    monkeypatch.setattr(footage, "MAX_SEGMENT_BYTES", 1000)
    with pytest.raises(VideoError, match="the limit is 1,000"):
        screen(data)


def test_history_keeps_the_last_segments_and_walks_across_them(tmp_path):
    data, history = write(tmp_path / "a.ts", range(50), b_frames=2).read_bytes(), History()
    for start in range(0, 40, 2):
        history.append(Footage.place(data, screen(data), start))
    assert HISTORY_SECONDS <= history.end - history.start <= HISTORY_SECONDS + 4
    pictures = history.pictures(35.75, 36.25, exact=True)
    assert [picture.time for picture in pictures] == pytest.approx([35.8, 35.9, 36, 36.1, 36.2])
    assert [number(pictures[index].luma) for index in (0, 2, 4)] == [45, 0, 5]
    assert [picture.time for picture in history.walk(37.8, 1, exact=True)] == pytest.approx(
        [n / 10 for n in range(379, 400)]
    )
    assert [picture.time for picture in history.walk(36.1, -1, exact=True)][:3] == pytest.approx([36, 35.9, 35.8])
    assert history.look_before(36).time == 34
