"""Live DASH: manifests that slide, move, restart and end."""

import time
from itertools import islice, repeat

import pytest

from reelwatch.model.segment import Lost
from reelwatch.sources.dash.manifest import read_manifest
from reelwatch.sources.dash.playlists import MAX_LIVE_SEGMENTS, Choice, Playlists
from reelwatch.sources.follow import follow_source, read_segments
from reelwatch.sources.outages import Outage
from reelwatch.sources.source import Source
from tests.harness import until
from tests.sources.dashing import adaptation, iso, live, package, recorded, timeline
from tests.sources.following import placed
from tests.sources.servers import encoder
from tests.video import sounds


@pytest.fixture
def origin(tmp_path, monkeypatch):
    package(tmp_path, seconds=10).unlink()
    monkeypatch.setattr("reelwatch.sources.listing.Listing.wait", lambda _: 0.0)
    monkeypatch.setattr("reelwatch.sources.outages.FIRST_PAUSE", 0.01)
    return round(time.time()) - 10


def window(first, end, origin, before=""):
    return live(f"{before}<Period>{adaptation(timeline(first, end))}</Period>", origin).encode()


def aired(items, origin):
    return [item.wall_time - origin for item in items if not isinstance(item, Outage | Lost)]


def test_a_manifest_is_followed_from_its_edge_through_an_outage_and_a_move_to_its_end(web, origin):
    moved = window(1, 6, origin, "<Location>moved.mpd</Location>")
    web.answers["tv.mpd"] = iter([404, window(0, 4, origin), window(0, 3, origin), 503, moved])
    web.answers["moved.mpd"] = iter([window(7, 9, origin), recorded(adaptation(timeline(7, 10)), 10).encode()])
    items = list(islice(follow_source(f"{web.url}/tv.mpd"), 20))
    assert [isinstance(item, Outage) for item in items] == [True, False, False, False, True, *[False] * 5]
    assert aired(items, origin) == [1, 2, 3, 4, 5, 7, 8, 9]
    places = placed(item for item in items if not isinstance(item, Outage))
    assert [place[:2] for place in places] == [(0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (6, 1), (7, 0), (8, 0)]


def test_a_restart_goes_on_from_its_bookmark(web, origin):
    url = f"{web.url}/tv.mpd"
    web.answers["tv.mpd"] = repeat(window(0, 5, origin))
    first = list(islice(follow_source(Source(url, from_start=True)), 3))
    web.answers["tv.mpd"] = repeat(window(2, 10, origin))
    second = list(islice(follow_source(Source(url, bookmark=first[-1].bookmark)), 7))
    assert aired(first + second, origin) == list(range(10))


def test_a_packager_that_restarts_leaves_a_gap(web, origin):
    web.answers["tv.mpd"] = iter([window(0, 3, origin), window(0, 2, origin + 8)])
    segments = list(islice(follow_source(f"{web.url}/tv.mpd"), 5))
    assert [(one.start, one.discontinuity) for one in segments[2:]] == [(2, False), (8, True), (9, False)]
    assert web.requests.count("init-stream0.m4s") == 2


def test_numbers_go_by_the_packagers_clock(web, origin):
    origin -= 86_400
    clock = f'<UTCTiming schemeIdUri="urn:mpeg:dash:utc:http-iso:2014" value="{web.url}/time"/>'
    web.answers["time"] = iter([iso(origin + 6.01).encode()])
    web.answers["tv.mpd"] = repeat(live(f"<Period>{adaptation()}</Period>{clock}", origin).encode())
    assert aired(islice(follow_source(f"{web.url}/tv.mpd"), 4), origin) == [2, 3, 4, 5]


def listed(track, text, now):
    return track.update(read_manifest(text.encode(), "http://127.0.0.1/tv.mpd"), now)


@pytest.mark.parametrize("sets", [adaptation(), adaptation(timeline(0, 10**18)), adaptation(timeline(0, 0))])
def test_a_window_of_decades_lists_only_its_newest_segments(sets):
    playlist = listed(Playlists(Choice(0), None), live(sets, 0), 1e9 + 1)
    assert len(playlist.entries) == MAX_LIVE_SEGMENTS
    assert playlist.entries[-1].media.uri.endswith("-1000000000.m4s")


def test_numbers_hold_as_periods_come_and_go():
    track, numbers = Playlists(Choice(0), None), {}
    for now in range(3, 60):
        starts = range(max(now - 15, 0) // 7 * 7, now + 7, 7)
        periods = "".join(f'<Period start="PT{start}S">{adaptation()}</Period>' for start in starts)
        playlist = listed(track, live(periods, 0, 'minimumUpdatePeriod="PT1S" timeShiftBufferDepth="PT10S"'), now)
        assert len(playlist.entries) <= 10
        for entry in playlist.entries:
            assert numbers.setdefault(entry.wall_time, entry.number) == entry.number
            assert entry.discontinuity == (entry.number > 0 and entry.number % 7 == 0)
    assert numbers == {second: second for second in range(58)}


def test_a_manifest_that_is_never_updated_ends_with_its_period():
    track, text = Playlists(Choice(0), None), live(adaptation(), 0, 'mediaPresentationDuration="PT5.5S"')
    assert not listed(track, text, 5).ended
    playlist = listed(track, text, 7)
    assert (playlist.ended, playlist.offsets()[-1]) == (True, 5.5)


@pytest.mark.tools
@pytest.mark.parametrize("options", [(), ("-use_timeline", "0"), ("-use_template", "0")], ids=str)
def test_a_real_packager(tmp_path, web, options):
    clip, began = sounds.write(tmp_path / "clip.mp4", sounds.Track(), seconds=12), time.time()
    packager = encoder(clip, "-f", "dash", "-seg_duration", "1", "-window_size", "4", *options, tmp_path / "tv.mpd")
    with packager.start():
        until((tmp_path / "tv.mpd").exists)
        segments = list(islice(read_segments(f"{web.url}/tv.mpd"), 5))
    assert {place[1:] for place in placed(segments)} == {(0, 1)}
    assert began - 1 < segments[0].wall_time < segments[-1].wall_time < time.time()
    assert sounds.heard(segments)
