"""Encryption, variables, and what goes with each request."""

from base64 import b64encode

import pytest

from reelwatch import Source, VideoError
from reelwatch.sources.follow import follow_source, read_segments
from tests.sources.packager import KEY, Packager, encrypted, master, told
from tests.sources.test_hls import END, playlist, summary
from tests.sources.test_hls_sound import master as with_sound
from tests.sources.test_hls_sound import package
from tests.video.sounds import Track, assert_heard, heard
from tests.web import WebServer

pytestmark = pytest.mark.usefixtures("pauses")
WIDEVINE = 'KEYFORMAT="urn:uuid:EDEF8BA9-79d6-4ace-a3c8-27dcd51d21ed",URI="data:text/plain;base64,secret"'


def test_keys_rotate_and_the_iv_is_given_or_is_the_sequence_number(tmp_path, web):
    other = KEY[::-1]
    files = {"k1": KEY, "k2": other, "init": encrypted(b"H", KEY, 5), "a": encrypted(b"a", KEY, 5)}
    files |= {"b": encrypted(b"b", other, 8), "cd": encrypted(b"c", other, 9) + encrypted(b"d", other, 10)}
    for name, data in (files | {"e": encrypted(b"e", KEY, 11), "f": b"f"}).items():
        (tmp_path / name).write_bytes(data)
    lines = ["#EXT-X-MEDIA-SEQUENCE:7", '#EXT-X-KEY:METHOD=AES-128,URI="k1",IV=0X05', '#EXT-X-MAP:URI="init"']
    lines += ["#EXTINF:2,\na", '#EXT-X-KEY:METHOD=AES-128,URI="k2?a,b"', f"#EXT-X-KEY:METHOD=AES-128,{WIDEVINE}"]
    lines += ["#EXTINF:2,\nb", "#EXTINF:2,\n#EXT-X-BYTERANGE:16@0\ncd", "#EXTINF:2,\n#EXT-X-BYTERANGE:16\ncd"]
    lines += [f'#EXT-X-KEY:METHOD=AES-128,URI="data:;base64,{b64encode(KEY).decode()}"', "#EXTINF:2,\ne"]
    for source in (playlist(tmp_path, *lines, "#EXT-X-KEY:METHOD=NONE", "#EXTINF:2,\nf", END), f"{web.url}/tv.m3u8"):
        assert [segment.data for segment in read_segments(source)] == [b"Ha", b"Hb", b"Hc", b"Hd", b"He", b"Hf"]
    assert [web.requests.count(name) for name in ("k1", "k2", "init")] == [1, 1, 1]


def test_a_key_that_changes_at_one_address_is_fetched_again(tmp_path, web):
    Packager(tmp_path, key=KEY).air(0, 1)
    items = follow_source(f"{web.url}/a.m3u8")
    next(items)
    Packager(tmp_path, key=KEY[::-1]).air(1, 2, ended=True)
    assert told(items) == [(2, "a1")]


@pytest.mark.parametrize(("key", "cause"), [(403, "a.key: .*403"), (b"no", "16 bytes"), (KEY[::-1], "decrypted")])
def test_a_key_that_is_refused_or_wrong_is_named_as_the_cause(tmp_path, web, key, cause):
    Packager(tmp_path, key=KEY).air(0, 2, ended=True)
    web.answers["a.key"] = iter([key] * 20)
    with pytest.raises(VideoError, match=cause):
        list(read_segments(f"{web.url}/a.m3u8"))


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_encrypted_video_and_sound_come_out_as_they_went_in(tmp_path, web, kind):
    entries = {"v": package(tmp_path / "v.m3u8", kind=kind)}
    entries["a"] = package(tmp_path / "a.m3u8", Track(), kind=kind, video=None)
    plain = list(read_segments(with_sound(tmp_path, "a.m3u8")))
    for file in [file for file in tmp_path.iterdir() if file.suffix != ".m3u8"]:
        file.write_bytes(encrypted(file.read_bytes(), KEY, 1))
    (tmp_path / "key").write_bytes(KEY)
    for name, lines in entries.items():
        playlist(tmp_path, '#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x1', *lines, END, name=f"{name}.m3u8")
    segments = list(read_segments(f"{web.url}/tv.m3u8"))
    assert len(segments) == len(plain) == 3
    assert_heard(heard(segments), 0, 6)


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ('KEY:METHOD=SAMPLE-AES,URI="secret"', "encrypted with SAMPLE-AES"),
        ('KEY:METHOD=SAMPLE-AES,URI="skd://secret",KEYFORMAT="com.apple.streamingkeydelivery"', "FairPlay"),
        ('KEY:METHOD=AES-128,URI="skd://secret"', "FairPlay"),
        (f"KEY:METHOD=SAMPLE-AES-CTR,{WIDEVINE}", "Widevine"),
        ('KEY:METHOD=SAMPLE-AES,URI="secret",KEYFORMAT="com.microsoft.playready"', "PlayReady"),
        ('KEY:METHOD=AES-128,URI="secret",KEYFORMAT="secret"', "unknown DRM"),
        ("KEY:METHOD=AES-128", "lacks its URI"),
        ('KEY:METHOD=AES-128,URI="k",IV=secret', "IV"),
        ('KEY:METHOD=AES-128,URI="k"\n#EXT-X-MAP:URI="m"', "lacks its IV"),
        ('MAP:URI="{$host}/secret"', "host is not defined"),
        ('DEFINE:IMPORT="v"', "no master playlist"),
        ('DEFINE:QUERYPARAM="v"', "query parameter"),
        ('DEFINE:NAME="v",VALUE="secret"\n#EXT-X-DEFINE:NAME="v",VALUE=""', "twice"),
        ("PROGRAM-DATE-TIME:secret", "ISO 8601"),
        ("START:TIME-OFFSET=secret", "EXT-X-START"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, web, tag, cause):
    playlist(tmp_path, f"#EXT-X-{tag}", "a.ts")
    with pytest.raises(VideoError, match=cause) as raised:
        next(follow_source(f"{web.url}/tv.m3u8?token=secret"))
    assert "secret" not in str(raised.value)


def test_variables_are_defined_imported_and_taken_from_the_query(tmp_path, web):
    (tmp_path / "x y").write_text("a")
    (tmp_path / "init-b").write_text("H")
    imports = ['#EXT-X-DEFINE:IMPORT="file"', '#EXT-X-DEFINE:QUERYPARAM="id"', '#EXT-X-MAP:URI="init-{$id}"']
    playlist(tmp_path, *imports, "#EXTINF:2,{$title}", "{$file}", END, name="a.m3u8")
    defined = ['#EXT-X-DEFINE:NAME="v",VALUE="a"', '#EXT-X-DEFINE:QUERYPARAM="file"']
    playlist(tmp_path, *defined, "#EXT-X-STREAM-INF:BANDWIDTH=1", "{$v}.m3u8?id=b")
    web.redirects["channel"] = "tv.m3u8?other=1&file=x%20y"
    assert summary(read_segments(f"{web.url}/channel")) == [(0, 0, "Ha")]


@pytest.mark.parametrize("year", ["0001", "1969", "9999"])
def test_a_date_from_a_clock_that_was_never_set_is_left_out(tmp_path, year):
    source = playlist(tmp_path, f"#EXT-X-PROGRAM-DATE-TIME:{year}-01-01T00:00:00Z", "a.ts", END)
    assert next(read_segments(source)).wall_time is None


def test_variables_cannot_fill_the_memory(tmp_path):
    doubling = [f'#EXT-X-DEFINE:NAME="v{n + 1}",VALUE="{{$v{n}}}{{$v{n}}}"' for n in range(64)]
    with pytest.raises(VideoError, match="too large"):
        next(read_segments(playlist(tmp_path, '#EXT-X-DEFINE:NAME="v0",VALUE="x"', *doubling)))


def test_every_request_has_the_sources_headers_but_only_its_origin_gets_secrets(tmp_path, web):
    Packager(tmp_path, key=KEY).air(0, 2, ended=True)
    master(tmp_path, a=360)
    with WebServer(tmp_path) as other:
        text = (tmp_path / "a.m3u8").read_text().replace("a0", f"{web.url}/a0").replace("a1", f"{other.url}/a1")
        (tmp_path / "a.m3u8").write_text(text)
        source = Source(web.url.replace("//", "//me:pw@") + "/tv.m3u8", headers={"User-Agent": "Box", "X-Key": "k"})
        assert told(follow_source(source)) == [(0, "a0"), (2, "a1")]

    def sent(server):
        return {name: (h["User-Agent"], h["X-Key"], h["Authorization"]) for name, h in server.headers.items()}

    assert sent(web) == dict.fromkeys(["tv.m3u8", "a.m3u8", "a.key", "a0"], ("Box", "k", "Basic bWU6cHc="))
    assert sent(other) == {"a1": ("Box", None, None)}
