"""Where a run begins in a playlist."""

import time
from itertools import repeat
from types import SimpleNamespace

import pytest

from reelwatch import Source
from reelwatch.sources import cursor, hls, joining, outages, position
from reelwatch.sources.follow import follow_source
from tests.sources.packager import Packager, master, told
from tests.sources.test_hls import END, NOON, playlist
from tests.sources.test_hls_sound import master as with_sound
from tests.sources.test_hls_sound import package
from tests.video.sounds import Track, assert_heard, heard

pytestmark = pytest.mark.usefixtures("pauses")


def last_of_a_run(source, count=3):
    items = follow_source(source)
    return [next(items) for _ in range(count)][-1]


def later(monkeypatch, seconds):
    now = time.time() + seconds
    clock = SimpleNamespace(time=lambda: now, monotonic=lambda: 0.0)
    for module in (cursor, joining, outages):
        monkeypatch.setattr(module, "time", clock)


@pytest.mark.parametrize(
    ("offset", "from_start", "ended", "first"),
    [
        (None, False, False, 97),
        (None, True, False, 0),
        (None, False, True, 0),
        (5, False, False, 2),
        (-9, False, False, 95),
        (9999, False, False, 99),
        (-9999, False, False, 0),
        (5, True, False, 0),
        (5, False, True, 0),
    ],
)
@pytest.mark.parametrize("tagged", ["tv.m3u8", "a.m3u8"])
def test_a_first_start(tmp_path, web, offset, from_start, ended, first, tagged):
    master(tmp_path, a=360)
    Packager(tmp_path).air(0, 100, ended)
    if offset:
        with (tmp_path / tagged).open("a") as file:
            file.write(f"#EXT-X-START:TIME-OFFSET={offset},PRECISE=YES\n")
    segment = next(follow_source(Source(f"{web.url}/tv.m3u8", from_start=from_start)))
    assert (segment.sequence, *told([segment]), segment.bookmark is None) == (0, (0, f"a{first}"), ended)


def test_what_aired_while_a_first_start_waited_is_read(tmp_path, web, monkeypatch):
    monkeypatch.setattr(position, "time", SimpleNamespace(monotonic=iter([0, 19]).__next__))
    Packager(tmp_path).air(0, 100)
    assert told(follow_source(f"{web.url}/a.m3u8"), 1) == [(0, "a90")]


def test_a_playlist_that_was_seen_empty_is_read_from_its_first_segment(tmp_path, web):
    web.answers["a.m3u8"] = iter([b"#EXTM3U\n"])
    Packager(tmp_path).air(0, 9)
    assert told(follow_source(f"{web.url}/a.m3u8"), 1) == [(0, "a0")]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ((0, 9), [(0, "a3"), (2, "a4")]),
        ((3, 9), [(0, "a3"), (2, "a4")]),
        ((6, 12), [(0, 6), (6, "a6")]),
        ((900, 906), [(0, 1794), (1794, "a900")]),
    ],
)
def test_a_run_goes_on_after_the_bookmark_or_tells_what_it_missed(tmp_path, web, monkeypatch, dated, window, expected):
    packager = Packager(tmp_path, dated=dated)
    packager.air(0, 3)
    last = last_of_a_run(f"{web.url}/a.m3u8?token=secret")
    assert len(last.bookmark) < 64 and b"secret" not in last.bookmark
    packager.air(*window)
    later(monkeypatch, 2 * window[1] - 6)
    source = follow_source(Source(f"{web.url}/a.m3u8?token=renewed", bookmark=last.bookmark, from_start=True))
    items = [next(source), next(source)]
    assert told(items) == expected
    assert [item.sequence for item in items] == [0, 1]
    assert [item.wall_time - item.start for item in items] == pytest.approx([last.wall_time + 2] * 2, abs=0.02)
    assert all(item.bookmark for item in items)


@pytest.mark.parametrize("dated", [True, False])
def test_a_run_that_finds_nothing_new_waits(tmp_path, web, monkeypatch, dated):
    packager, url = Packager(tmp_path, dated=dated), f"{web.url}/a.m3u8"
    packager.air(2, 5)
    bookmark = last_of_a_run(url).bookmark
    packager.air(0, 3)  # from a cache
    windows = iter([(2, 5), (3, 6, True)])
    monkeypatch.setattr(hls.PlaylistReader, "_pause", lambda *_: packager.air(*next(windows)))
    assert told(follow_source(Source(url, bookmark=bookmark))) == [(0, "a5")]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("first_number", [0, 48, 53, 1_700_000_000])
def test_a_packager_that_restarted_meanwhile_is_told_apart(tmp_path, web, monkeypatch, dated, first_number):
    Packager(tmp_path, dated=dated).air(50, 53)
    last = last_of_a_run(f"{web.url}/a.m3u8")
    Packager(tmp_path, dated=dated, numbered_from=first_number - 200).air(200, 208)
    later(monkeypatch, 2 * (208 - 53))
    source = follow_source(Source(f"{web.url}/a.m3u8", bookmark=last.bookmark))
    lost, first = next(source), next(source)
    assert (lost.start, lost.wall_time) == (0, pytest.approx(last.wall_time + 2, abs=0.02))
    assert lost.duration == (294 if dated else pytest.approx(294, abs=5))
    assert (first.data, first.start) == (b"a200", lost.duration)
    assert not dated or first.wall_time == NOON + 400


def test_a_bookmark_that_is_damaged_or_of_another_playlist_is_ignored(tmp_path, web):
    (tmp_path / "other").mkdir()
    marks = []
    for folder in ("", "other/"):
        Packager(tmp_path / folder).air(0, 3)
        marks.append(last_of_a_run(f"{web.url}/{folder}a.m3u8").bookmark)
    Packager(tmp_path).air(0, 50)
    good, foreign = marks
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(0, len(good), 3)]
    for bookmark in (foreign, b"", good[:-1], good + b"\0", *flipped):
        assert told(follow_source(Source(f"{web.url}/a.m3u8", bookmark=bookmark)), 1) == [(0, "a47")]


def test_a_recording_is_read_whole_whatever_the_bookmark(tmp_path):
    last = last_of_a_run(Packager(tmp_path).air(0, 3))
    segments = list(follow_source(Source(Packager(tmp_path).air(0, 4, ended=True), bookmark=last.bookmark)))
    assert [(s.data, s.wall_time, s.bookmark) for s in segments] == [(b"a%d" % n, None, None) for n in range(4)]


def test_a_bookmark_made_in_a_backup_serves_for_the_first_variant(tmp_path, web):
    master(tmp_path, a=360, b=360)
    Packager(tmp_path, "b").air(0, 3)
    last = last_of_a_run(f"{web.url}/tv.m3u8")
    Packager(tmp_path).air(0, 9)
    assert told(follow_source(Source(f"{web.url}/tv.m3u8", bookmark=last.bookmark)), 1) == [(0, "a3")]


def test_separate_sound_begins_where_the_video_does(tmp_path, web):
    for name, tracks, settings in (("v", [], {}), ("a", [Track()], {"video": None})):
        entries = package(tmp_path / f"{name}.m3u8", *tracks, seconds=20, **settings)
        playlist(tmp_path, *entries, name=f"{name}.m3u8")
    with_sound(tmp_path, "a.m3u8")
    source = follow_source(f"{web.url}/tv.m3u8")
    segments = [next(source) for _ in range(3)]
    source.close()
    assert_heard(heard(segments), 0, 6, zero=-14)
    assert "a0.ts" not in web.requests


def test_a_backup_brings_its_own_sound(tmp_path, web):
    lines = []
    for name in "ab":
        package(tmp_path / f"{name}v.m3u8", seconds=8)
        package(tmp_path / f"{name}s.m3u8", Track(), seconds=8, video=None)
        lines += [f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="{name}",NAME="x",URI="{name}s.m3u8"']
        lines += [f'#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="{name}"', f"{name}v.m3u8"]
    playlist(tmp_path, *lines, END)
    web.answers.update(dict.fromkeys(["av2.ts", "as3.ts"], repeat(503)))
    segments = list(follow_source(f"{web.url}/tv.m3u8"))
    assert len(segments) == 4
    for segment in segments:
        assert_heard(heard([segment]), segment.start, segment.start + 2)
