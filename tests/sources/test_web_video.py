"""Video files and endless MPEG-TS on a web server."""

from dataclasses import replace
from itertools import chain, islice, repeat

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost
from reelwatch.sources import web_file
from reelwatch.sources.follow import follow_source, read_segments
from reelwatch.sources.outages import Outage
from reelwatch.sources.source import Source
from tests.harness import until
from tests.sources.following import Following, placed
from tests.video import numbered, sounds

NO_LENGTH = {"Content-Length": None}
FILES = {
    "last.mp4": {},
    "first.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "clip.mkv": {},
    "clip.flv": {},
    "clip.ts": {},
}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(web_file, "RESUME_PAUSES", (0, 0, 0))


def clip(folder, name):
    return sounds.write(folder / name, sounds.Track(), options=FILES[name])


def broken(data, at):
    return 200, data[:at], {"Content-Length": len(data)}


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", FILES)
def test_a_web_file_reads_as_on_disk_though_its_download_breaks(tmp_path, web, name, ranges):
    path, web.honours_ranges = clip(tmp_path, name), ranges
    expected = list(read_segments(str(path), "tv"))
    source = Source(f"{web.url}/{name}".replace("//", "//user:pw@"), headers={"Referer": "here"})
    assert list(follow_source(source, "tv")) == expected
    web.answers[name] = iter([broken(path.read_bytes(), 5000), 503, broken(path.read_bytes(), 9000)])
    assert list(follow_source(source, "tv")) == expected
    assert (web.headers[name]["Referer"], web.headers[name]["Authorization"]) == ("here", "Basic dXNlcjpwdw==")


def test_seeking_far_asks_for_a_range(tmp_path, web):
    path = sounds.write(tmp_path / "big.mov", sounds.Track("pcm_s32le"))
    assert path.stat().st_size > 1 << 20
    assert list(read_segments(f"{web.url}/big.mov", "tv")) == list(read_segments(str(path), "tv"))
    assert 1 < len(web.requests) < 5


@pytest.mark.parametrize("name", FILES)
def test_a_download_that_cannot_be_resumed_is_an_error(tmp_path, web, name):
    data = clip(tmp_path, name).read_bytes()
    web.answers[name] = chain([broken(data, len(data) // 2)], repeat(503))
    with pytest.raises(VideoError, match=f"^{web.url}/{name}: the download broke off at byte .*answered 503$"):
        list(follow_source(f"{web.url}/{name}?token=s3cret"))


def test_a_file_that_changes_is_not_spliced(tmp_path, web):
    data = clip(tmp_path, "clip.ts").read_bytes()
    web.answers["clip.ts"] = iter([broken(data + bytes(188), 5000)])
    with pytest.raises(VideoError, match="was changed on the server"):
        list(follow_source(f"{web.url}/clip.ts"))


@pytest.mark.parametrize("ranges", [True, False])
def test_half_a_file_on_the_server_ends_in_a_gap(tmp_path, web, ranges):
    path, web.honours_ranges = clip(tmp_path, "first.mp4"), ranges
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert isinstance(list(follow_source(f"{web.url}/first.mp4"))[-1], Lost)


@pytest.mark.parametrize("name", ["101.ts", "101", "udp/239.0.0.1:5000"])
@pytest.mark.parametrize("headers", [NO_LENGTH, {"Content-Length": 2**63 - 1}])
def test_endless_mpegts_is_live_and_is_opened_once_each_time(tmp_path, web, name, headers, monkeypatch):
    monkeypatch.setattr("reelwatch.sources.outages.FIRST_PAUSE", 0.01)
    data = numbered.write(tmp_path / "clip.ts", range(100), gop=25).read_bytes()
    on_air = 200, data, headers
    web.answers[name] = iter([404, b"<html>offline</html>", on_air, 503, on_air])
    with Following(f"{web.url}/{name}?token=s3cret") as source:
        until(lambda: len(source.segments) == 4)
    kinds = [isinstance(item, Outage) for item in source.items]
    assert kinds[:8] == [True, True, False, False, True, True, False, False]
    assert [item.cause.count("http://") for item in source.items if isinstance(item, Outage)][:4] == [1] * 4
    assert "s3cret" not in repr(source.items)
    assert [segment.sequence for segment in source.segments] == [0, 1, 2, 3]
    assert all(segment.wall_time for segment in source.segments)
    assert [seconds for _, _, seconds in placed(source.segments)] == [2] * 4


def test_endless_mpegts_gets_the_headers_of_its_source(tmp_path, web):
    web.answers["tv"] = repeat((200, clip(tmp_path, "clip.ts").read_bytes(), NO_LENGTH))
    source = replace(Source.parse(f"{web.url}/tv#program=1"), headers={"User-Agent": "box"})
    assert len(list(islice(read_segments(source), 2))) == 2
    assert web.headers["tv"]["User-Agent"] == "box"


@pytest.mark.parametrize("name", ["half.mkv", "half.avi"])
def test_half_a_file_without_an_index_ends_in_a_gap_too(tmp_path, web, name):
    path = numbered.write(tmp_path / name, range(500))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    *_, lost = follow_source(f"{web.url}/{name}")
    assert "is incomplete" in lost.cause and lost.start + lost.duration == pytest.approx(20, abs=0.1)
