"""Segments, playlists and servers that fail, and the variants that take over."""

import gzip
from itertools import repeat
from types import SimpleNamespace

import pytest

from reelwatch import Source, VideoError
from reelwatch.sources import hls, joining
from reelwatch.sources.follow import follow_source, read_segments
from reelwatch.sources.outages import Outage
from tests.sources.packager import Packager, master, told
from tests.sources.test_hls import END, playlist

pytestmark = pytest.mark.usefixtures("pauses")
OFFLINE = b"<!DOCTYPE html><html>Back soon</html>"


@pytest.mark.parametrize("ended", [True, False])
@pytest.mark.parametrize("answer", [403, 404, 500, 503, b"", OFFLINE])
def test_a_segment_that_cannot_be_had_is_lost_even_if_it_is_the_last(tmp_path, web, answer, ended):
    Packager(tmp_path).air(0, 4, ended)
    web.answers.update(a1=repeat(answer), a3=repeat(answer))
    source = follow_source(Source(web.url.replace("//", "//me:secret@") + "/a.m3u8?t=secret", from_start=True))
    items = [next(source) for _ in range(4)]
    assert told(items) == [(0, "a0"), (2, 2), (4, "a2"), (6, 2)]
    assert [item.sequence for item in items] == [0, 1, 2, 3]
    assert items[3].cause.startswith(f"{web.url}/a3: the ")
    assert web.requests.count("a1") == 4


@pytest.mark.parametrize("ended", [True, False])
def test_a_segment_that_is_missing_for_a_moment_is_asked_for_again(tmp_path, web, ended, caplog):
    Packager(tmp_path).air(0, 2, ended)
    web.answers["a1"] = iter([404, 404, 503])
    assert told(follow_source(f"{web.url}/a.m3u8"), 2) == [(0, "a0"), (2, "a1")]
    assert not caplog.text


def test_tries_take_less_time_than_the_segment_lasts(tmp_path, web, pauses):
    playlist(tmp_path, "#EXTINF:0.8,", "gone", "a.ts", END)
    assert told(follow_source(f"{web.url}/tv.m3u8")) == [(0, 0.8), (0.8, "a")]
    assert 0 < sum(pauses) < 0.8


def test_a_slow_failure_is_not_tried_again_once_the_window_may_have_moved(tmp_path, web, pauses):
    Packager(tmp_path).air(0, 2)
    web.answers["a0"] = (pauses.append(5) or 504 for _ in range(9))
    assert told(follow_source(f"{web.url}/a.m3u8"), 2) == [(0, 2), (2, "a1")]
    assert web.requests.count("a0") == 1


def test_a_segment_whose_token_has_expired_is_had_with_the_new_one(tmp_path, web):
    playlist(tmp_path, "a.ts", "#EXTINF:2,", "old/b")
    items = follow_source(f"{web.url}/tv.m3u8")
    next(items)
    playlist(tmp_path, "a.ts", "b.ts", "c.ts", END)
    assert told(items) == [(2, "b"), (4, "c")]


@pytest.mark.parametrize("ended", [True, False])
def test_a_server_that_is_wholly_down_loses_no_segment(tmp_path, web, ended):
    Packager(tmp_path).air(0, 3, ended)
    items = follow_source(f"{web.url}/a.m3u8")
    next(items)
    web.answers.update(dict.fromkeys(["a.m3u8", "a1", "a2"], repeat(503)))
    if ended:
        with pytest.raises(VideoError, match="503"):
            next(items)
        return
    assert next(items) == Outage(f"{web.url}/a.m3u8: the server answered 503")
    web.answers.clear()
    assert told(items, 2) == [(2, "a1"), (4, "a2")]


def test_a_live_playlist_whose_segments_all_fail_is_an_outage_with_their_cause(tmp_path, web):
    Packager(tmp_path).air(0, 1)
    web.answers["a0"] = repeat(403)
    outage = next(item for item in follow_source(f"{web.url}/a.m3u8") if isinstance(item, Outage))
    assert "403" in outage.cause


@pytest.mark.parametrize(
    ("path", "name", "reply"),
    [
        *(("tv.m3u8", name, reply) for name in ("tv.m3u8", "a.m3u8") for reply in (b"", OFFLINE)),
        ("tv.m3u8", "tv.m3u8", b'{"error": "offline"}'),
        ("channel", "channel", b""),
        ("channel", "channel", OFFLINE),
    ],
)
def test_an_offline_page_or_an_empty_reply_at_the_start_is_an_outage(tmp_path, web, path, name, reply):
    master(tmp_path, a=360)
    Packager(tmp_path).air(0, 1, ended=True)
    web.redirects["channel"], web.answers[name] = "tv.m3u8", iter([reply])
    outage, *segments = follow_source(f"{web.url}/{path}")
    assert isinstance(outage, Outage)
    assert told(segments) == [(0, "a0")]


def test_a_playlist_that_inflates_without_end_is_refused(web):
    web.answers["tv.m3u8"] = repeat((200, gzip.compress(b"#EXTM3U" + bytes(20 << 20), 1), {"Content-Encoding": "gzip"}))
    with pytest.raises(VideoError, match="larger than 16 MiB"):
        next(read_segments(f"{web.url}/tv.m3u8"))


@pytest.mark.parametrize("ended", [True, False])
def test_a_backup_takes_over_first_and_then_another_rendition(tmp_path, web, ended):
    master(tmp_path, '#EXT-X-STREAM-INF:BANDWIDTH=1,CODECS="mp4a.40.2"\ns.m3u8', c=720, a=360, d=180, b=360)
    for name in "abcds":
        Packager(tmp_path, name).air(0, 6, ended)
    web.answers.update(dict.fromkeys(["a1", "a3", "b3", "a4", "b4", "c4", "d4"], repeat(500)))
    source = follow_source(Source(f"{web.url}/tv.m3u8", from_start=True))
    items = [next(source) for _ in range(6)]
    assert told(items) == [(0, "a0"), (2, "b1"), (4, "b2"), (6, "c3"), (8, 2), (10, "c5")]
    assert [(item.sequence, item.discontinuity) for item in items] == [(n, n in (1, 3)) for n in range(6)]
    assert "s.m3u8" not in web.requests


def test_a_variant_that_is_down_at_the_start_is_passed_over(tmp_path, web, caplog):
    master(tmp_path, a=360, b=360)
    Packager(tmp_path, "b").air(0, 1, ended=True)
    assert told(follow_source(f"{web.url}/tv.m3u8")) == [(0, "b0")]
    assert f"a.m3u8: the server answered 404; going on with {web.url}/b.m3u8" in caplog.text


@pytest.mark.parametrize("fault", ["fails", "stalls"])
@pytest.mark.parametrize(
    ("settings", "window", "expected"),
    [
        ({}, (1, 5), [(6, "b3"), (8, "b4")]),
        ({}, (5, 7), [(6, 4), (10, "b5"), (12, "b6")]),
        ({"dated": True, "numbered_from": 1}, (1, 5), [(6, "b3"), (8, "b4")]),
        ({"dated": True, "numbered_from": 900}, (4, 6), [(6, 2), (8, "b4"), (10, "b5")]),
        ({"dated": True, "numbered_from": 900, "shift": 0.5}, (1, 5), [(6, 0.5), (6.5, "b3"), (8.5, "b4")]),
    ],
)
def test_a_backup_goes_on_where_the_playlist_stopped(tmp_path, web, monkeypatch, fault, settings, window, expected):
    master(tmp_path, a=360, b=360)
    Packager(tmp_path, dated=True).air(0, 3)
    items = follow_source(f"{web.url}/tv.m3u8")
    told(items, 3)
    Packager(tmp_path, "b", **settings).air(*window, ended=True)
    if fault == "fails":
        web.answers["a.m3u8"] = repeat(502)
    else:
        monkeypatch.setattr(hls, "FAILOVER_TARGETS", 0)
    assert told(items) == expected


@pytest.mark.parametrize("dated", [True, False])
def test_a_backup_that_lags_repeats_nothing(tmp_path, web, monkeypatch, dated):
    master(tmp_path, a=360, b=360)
    Packager(tmp_path, dated=dated).air(50, 53)
    items, backup = follow_source(f"{web.url}/tv.m3u8"), Packager(tmp_path, "b", dated=dated)
    told(items, 3)
    windows = iter([(0, 3), (0, 3), (49, 52), (50, 53), (51, 54)])
    monkeypatch.setattr(hls.PlaylistReader, "_pause", lambda *_: backup.air(*next(windows)))
    web.answers["a.m3u8"] = repeat(502)
    assert told(items, 1) == [(6, "b53")]


def test_a_backup_with_other_numbers_and_no_dates_is_joined_by_the_clock(tmp_path, web, monkeypatch):
    master(tmp_path, a=360, b=360)
    Packager(tmp_path).air(0, 3)
    items, backup = follow_source(f"{web.url}/tv.m3u8"), Packager(tmp_path, "b", numbered_from=9000)
    last = [next(items) for _ in range(3)][-1]
    now, windows = last.wall_time + 2, iter([(3, 7), (4, 8)])
    monkeypatch.setattr(joining, "time", SimpleNamespace(time=lambda: now + 10.5))
    monkeypatch.setattr(hls.PlaylistReader, "_pause", lambda *_: backup.air(*next(windows)))
    web.answers["a.m3u8"] = repeat(502)
    (_, gap), (start, first) = told(items, 2)
    assert (first, start) == ("b4", 6 + gap)
    assert 2 <= gap < 6
