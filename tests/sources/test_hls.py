"""Playlists become segments. Their bytes are never opened, so most of these tests use a word for a segment."""

from datetime import UTC, datetime
from threading import Timer

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import scene, write_video
from tests.video.clips import SIZE, pictures

END = "#EXT-X-ENDLIST"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()


def playlist(folder, *lines, name="tv.m3u8"):
    """Writes a playlist. A line that ends in .ts becomes a 2 s segment that holds its own name."""
    text = ["#EXTM3U", "#EXT-X-TARGETDURATION:1"]
    for line in lines:
        if line.endswith(".ts"):
            (folder / line).write_text(line.removesuffix(".ts"))
            text.append("#EXTINF:2.0,")
        text.append(line)
    (folder / name).write_text("\n".join(text) + "\n")
    return str(folder / name)


def summary(segments):
    return [(segment.sequence, segment.start, segment.data.decode()) for segment in segments]


@pytest.fixture(params=["disk", "web"])
def place(request, tmp_path):
    """Where `tmp_path` is read from."""
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("web").url


@pytest.mark.parametrize("segment_type", ["mpegts", "fmp4"])
def test_real_segments_decode_alone(tmp_path, place, segment_type):
    write_video(tmp_path / "tv.m3u8", scene(1, 5, SIZE), segment_type=segment_type)
    segments = list(read_segments(f"{place}/tv.m3u8"))
    assert [(s.stream, s.start, len(pictures(s.data))) for s in segments] == [
        ("tv", 0, 50),
        ("tv", 2, 50),
        ("tv", 4, 25),
    ]
    assert segments[1].data.endswith(next(tmp_path.glob("tv-00001.*")).read_bytes())


def test_a_playlist_as_a_windows_editor_saves_it(tmp_path, place):
    (tmp_path / "é 1.ts").write_text("a")
    lines = ["#EXTM3U ", "", "#EXTINF:1.5,Café", "é 1.ts ", "#EXTINF:2", "%C3%A9%201.ts?token=1", END]
    (tmp_path / "saved.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert summary(read_segments(f"{place}/saved.txt")) == [(0, 0, "a"), (1, 1.5, "a")]


def test_programme_time_and_discontinuities(tmp_path):
    lines = ["a.ts", "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T13:00:00.000+0100", "b.ts", "c.ts", "#EXT-X-DISCONTINUITY"]
    segments = read_segments(playlist(tmp_path, *lines, "#EXT-X-PROGRAM-DATE-TIME:2026-03-01T12:01:00Z", "d.ts", END))
    assert [(s.start, s.wall_time, s.discontinuity) for s in segments] == [
        (0, None, False),
        (2, NOON, False),
        (4, NOON + 2, False),
        (6, NOON + 60, True),
    ]


def test_missing_segments_leave_a_gap(tmp_path, place, pauses, caplog):
    playlist(tmp_path, "a.ts", "#EXT-X-DISCONTINUITY", "b.ts", "#EXT-X-GAP", "c.ts", "d.ts", END)
    (tmp_path / "b.ts").unlink()
    segments = list(read_segments(f"{place}/tv.m3u8"))
    assert summary(segments) == [(0, 0, "a"), (3, 6, "d")]
    assert segments[1].discontinuity
    assert "b.ts" in caplog.text


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_byte_ranges(tmp_path, web, honours_ranges):
    web.honours_ranges = honours_ranges
    (tmp_path / "all").write_text("HDxaaabbc")
    lines = ['#EXT-X-MAP:URI="all",BYTERANGE="2@0"']
    for span in ("3@3", "2", "1"):
        lines += ["#EXTINF:2,", f"#EXT-X-BYTERANGE:{span}", "all"]
    for source in (playlist(tmp_path, *lines, END), f"{web.url}/tv.m3u8"):
        assert [segment.data for segment in read_segments(source)] == [b"HDaaa", b"HDbb", b"HDc"]
    assert web.requests.count("all") == 4


def test_a_master_playlist_gives_the_smallest_rendition_that_is_large_enough(tmp_path, web):
    (tmp_path / "live").mkdir()
    lines = ['#EXT-X-STREAM-INF:BANDWIDTH=64000,CODECS="mp4a.40.2"', "sound.m3u8"]
    for height in (1080, 180, 360, 720):
        playlist(tmp_path / "live", f"{height}.ts", END, name=f"{height}.m3u8")
        lines += [f"#EXT-X-STREAM-INF:BANDWIDTH={height}000,RESOLUTION={height * 16 // 9}x{height}", f"{height}.m3u8"]
    web.redirects["channel"] = "/live/tv.m3u8"
    for source in (playlist(tmp_path / "live", *lines), f"{web.url}/channel"):
        assert summary(read_segments(source)) == [(0, 0, "360")]


def test_a_live_playlist_is_followed_until_it_ends(tmp_path, place):
    playlist(tmp_path, "#EXT-X-MEDIA-SEQUENCE:70", "a.ts", "b.ts")
    segments = read_segments(f"{place}/tv.m3u8")
    assert summary([next(segments), next(segments)]) == [(0, 0, "a"), (1, 2, "b")]
    playlist(tmp_path, "#EXT-X-MEDIA-SEQUENCE:71", "b.ts", "c.ts")
    assert summary([next(segments)]) == [(2, 4, "c")]
    playlist(tmp_path, "#EXT-X-MEDIA-SEQUENCE:75", "f.ts", END)
    assert summary(segments) == [(5, 10, "f")]


def test_a_restarted_packager_is_a_discontinuity(tmp_path):
    segments = read_segments(playlist(tmp_path, "#EXT-X-MEDIA-SEQUENCE:70", "a.ts"))
    next(segments)
    playlist(tmp_path, "b.ts", "c.ts", END)
    assert [(s.sequence, s.start, s.discontinuity) for s in segments] == [(1, 2, True), (2, 4, False)]


def test_a_playlist_caught_while_it_is_rewritten_loses_nothing(tmp_path):
    segments = read_segments(playlist(tmp_path, "a.ts"))
    next(segments)
    (tmp_path / "tv.m3u8").write_text("#EXTM3U\n#EXTINF:2,\na.ts\n#EXTINF:2,\nb.ts\n#EXTINF:2,\nc.t")
    (tmp_path / "b.ts").write_text("b")
    assert next(segments).data == b"b"
    (tmp_path / "tv.m3u8").write_text("")
    Timer(0.25, playlist, (tmp_path, "a.ts", "b.ts", "c.ts", END)).start()
    assert summary(segments) == [(2, 4, "c")]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['#EXT-X-KEY:METHOD=SAMPLE-AES,URI="key"', "a.ts"], "encrypted .*SAMPLE-AES"),
        (["#EXTINF:soon,", "a"], "malformed"),
        (["#EXTINF:nan,", "a"], "malformed"),
        (["#EXT-X-BYTERANGE:2@0", "a"], "lacks its duration"),
        (["#EXTINF:2,", "absent"], "none of its 1 segments"),
        (["#EXT-X-STREAM-INF:BANDWIDTH=1", "tv.m3u8"], "master playlist"),
        ([], "no segments"),
    ],
)
def test_an_unusable_playlist_is_refused_in_one_line(tmp_path, lines, cause):
    with pytest.raises(VideoError, match=rf"^.*tv\.m3u8: .*{cause}.*\Z"):
        list(read_segments(playlist(tmp_path, *lines, END)))


@pytest.mark.parametrize(
    "lines",
    [
        "#EXTINF:2,\n{}",
        '#EXT-X-MAP:URI="{}"\n#EXTINF:2,\na',
        "#EXT-X-STREAM-INF:BANDWIDTH=1\n{}",
        '#EXT-X-KEY:METHOD=AES-128,URI="{}"\n#EXTINF:2,\nprivate',
        '#EXT-X-DEFINE:NAME="v",VALUE="{}"\n#EXTINF:2,\n{{$v}}',
    ],
)
def test_a_remote_playlist_cannot_name_a_local_file(tmp_path, web, lines, pauses):
    private = tmp_path / "private"
    playlist(tmp_path, "a.ts", END, name=private.name)
    web.redirects["moved"] = private.as_uri()
    for uri, cause in (
        (private.as_uri(), "only name http"),
        (private, "404"),
        ("moved", "cannot be fetched"),
    ):
        playlist(tmp_path, lines.format(uri), END)
        with pytest.raises(VideoError, match=cause):
            next(read_segments(f"{web.url}/tv.m3u8"))


def test_errors_leave_out_passwords_and_tokens(web):
    with pytest.raises(VideoError) as raised:
        next(read_segments(web.url.replace("//", "//user:secret@") + "/tv.m3u8?token=secret"))
    assert str(raised.value) == f"{web.url}/tv.m3u8: the server answered 404"
