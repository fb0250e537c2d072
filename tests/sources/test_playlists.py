"""Live playlists whose packagers and servers fail."""

import time
from itertools import pairwise

import av
import pytest

from reelwatch import Catalog, Monitor, Source
from reelwatch.model.errors import VideoError
from reelwatch.sources import hls
from reelwatch.sources.follow import follow_source, read_segments
from reelwatch.sources.outages import Outage, retrying
from tests.sources.following import placed
from tests.sources.test_hls import END, NOON, playlist, summary
from tests.video import numbered
from tests.video.clips import pictures


def dated(second):
    return f"#EXT-X-PROGRAM-DATE-TIME:2026-03-01T12:00:{second:02}Z"


def test_a_playlist_that_is_not_served_yet_is_waited_for(tmp_path, web):
    items = follow_source(f"{web.url}/tv.m3u8")
    assert next(items) == Outage(f"{web.url}/tv.m3u8: the server answered 404")
    playlist(tmp_path, "a.ts", END)
    assert summary(items) == [(0, 0, "a")]


def test_a_missing_file_is_not_waited_for(tmp_path, web):
    for source in (tmp_path / "tv.m3u8", tmp_path / "tv.ts", f"{web.url}/tv.mp4"):
        with pytest.raises(VideoError, match=r"No such file|404"):
            next(follow_source(str(source)))


def test_a_playlist_that_stops_changing_is_an_outage(tmp_path, monkeypatch):
    monkeypatch.setattr(hls, "STALLED_TARGETS", 0)
    items = follow_source(playlist(tmp_path, "a.ts"), timeout=0.3)
    next(items)
    assert next(items).cause.endswith("tv.m3u8: no new segment for 0.3 s")
    playlist(tmp_path, "a.ts", "b.ts", END)
    assert summary(items) == [(1, 2, "b")]


def test_a_playlist_that_vanishes_is_an_outage_and_the_window_moves_on(tmp_path):
    items = follow_source(playlist(tmp_path, "a.ts"))
    next(items)
    (tmp_path / "tv.m3u8").unlink()
    assert "No such file" in next(items).cause
    playlist(tmp_path, "#EXT-X-MEDIA-SEQUENCE:4", "e.ts", END)
    assert summary(items) == [(4, 8, "e")]


@pytest.mark.parametrize("number", [0, 1, 1_700_000_000])
def test_a_restart_is_seen_whatever_it_numbers_from_and_its_gap_is_counted(tmp_path, number):
    segments = read_segments(playlist(tmp_path, dated(0), "a.ts", "b.ts"))
    assert summary([next(segments), next(segments)]) == [(0, 0, "a"), (1, 2, "b")]
    playlist(tmp_path, f"#EXT-X-MEDIA-SEQUENCE:{number}", dated(30), "c.ts", END)
    assert [(s.sequence, s.start, s.wall_time, s.discontinuity, s.data) for s in segments] == [
        (2, 30, NOON + 30, True, b"c")
    ]


@pytest.mark.parametrize(("content", "expected"), [("a", ["c"]), ("new", ["new", "b", "c"])])
def test_the_bytes_tell_a_restart_from_a_stale_playlist(tmp_path, content, expected):
    fetcher = hls.Fetcher()
    follower = hls.PlaylistReader(Source(playlist(tmp_path, "a.ts", "b.ts", END)), "tv", fetcher)
    assert len(list(follower.segments())) == 2
    playlist(tmp_path, "a.ts", END)
    (tmp_path / "a.ts").write_text(content)
    seen = list(follower.segments())
    playlist(tmp_path, "a.ts", "b.ts", "c.ts", END)
    (tmp_path / "a.ts").write_text(content)
    seen += follower.segments()
    assert [segment.data.decode() for segment in seen] == expected


def test_an_undated_live_playlist_ends_now(tmp_path):
    before = time.time()
    segments = read_segments(playlist(tmp_path, "a.ts", "b.ts"))
    first, second = next(segments), next(segments)
    assert before - 4.01 <= first.wall_time <= time.time() - 3.99
    assert second.wall_time == pytest.approx(first.wall_time + 2, abs=0.01)


@pytest.mark.parametrize("gop", [20, 70, 120])
def test_segments_that_start_between_i_frames_lose_only_the_first_such_frames(tmp_path, gop):
    clip = numbered.write(tmp_path / "clip.mp4", range(400), gop=gop)
    options = {"hls_time": "2", "hls_flags": "split_by_time", "hls_list_size": "0"}
    with av.open(str(clip)) as source, av.open(str(tmp_path / "tv.m3u8"), "w", options=options) as output:
        track = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = track
                output.mux(packet)
    segments = list(read_segments(str(tmp_path / "tv.m3u8")))
    resumed = gop * (50 // gop + 1)
    if resumed >= 100:  # the second has no I-frame at all, and is passed on for the monitor to report
        del segments[1]
    places = placed(segments)
    assert sum(unseen for _, unseen, _ in places) == pytest.approx((resumed - 50) / 25)
    assert sum(places[-1][::2]) == pytest.approx(16)
    assert all(before.sequence < after.sequence for before, after in pairwise(segments))
    sent = [checksum for _, checksum in pictures(clip)]
    assert [checksum for segment in segments[2:] for _, checksum in pictures(segment.data)] == sent[
        round(places[2][0] * 25) :
    ]


def test_pauses_double_up_to_a_limit_and_a_cause_is_told_once():
    pauses = []

    def attempt():
        raise VideoError("down")

    assert list(retrying(attempt, wait=lambda pause: pauses.append(pause) or len(pauses) == 7)) == [Outage("down")]
    assert all(0.75 * most <= pause <= most for pause, most in zip(pauses, [0.5, 1, 2, 4, 8, 15, 15], strict=True))


def test_the_monitor_ends_a_match_at_an_outage_and_goes_on(tmp_path, demo, demo_catalog):
    lines = demo.streams[0].read_text().splitlines()
    entries = [f"#EXTINF:2,\n{demo.streams[0].parent / line}\n" for line in lines if line.endswith(".ts")]
    source = tmp_path / "tv.m3u8"
    source.write_text("#EXTM3U\n" + "".join(entries[:5]))
    with Catalog(demo_catalog) as catalog:
        alerts = Monitor(catalog).watch(Source(str(source), from_start=True))
        assert next(alerts).kind == "started"
        source.unlink()
        assert next(alert for alert in alerts if alert.kind == "ended").reason == "stream_interrupted"
        source.write_text("#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:10\n" + "".join(entries[10:]) + END)
        matches = [alert.match for alert in alerts if alert.kind == "ended"]
    assert [(match.reference, round(match.stream_start)) for match in matches] == [("kite-trailer", 23)]
