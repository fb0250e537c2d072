"""What is sent to web servers, and how much is taken from them."""

import gzip
import tracemalloc
from base64 import b64encode

import pytest

from reelwatch.model.errors import VideoError
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import TooLargeError, UnreachableError
from reelwatch.sources.source import Source
from tests.web import WebServer

PLAIN = {"User-Agent": "Box/1", "referer": "https://tv.example/", "Accept-Language": "cy"}
SECRET = {"cookie": "id=secret", "X-Api-Key": "secret"}


def test_secrets_go_to_the_sources_origin_and_no_other(tmp_path, web):
    (tmp_path / "a").write_text("a")
    fetcher = Fetcher(Source(web.url.replace("//", "//me:p%40ss@") + "/tv.m3u8", headers=PLAIN | SECRET))
    with WebServer(tmp_path) as other:
        web.redirects["away"], other.redirects["back"] = f"{other.url}/back", f"{web.url}/a"
        assert fetcher.read(f"{web.url}/away") == (b"a", f"{web.url}/a")
        fetcher.read(f"{other.url}/a")
    for sent in web.headers.values():
        assert sent["Authorization"] == "Basic " + b64encode(b"me:p@ss").decode()
        assert all(sent[name] == value for name, value in (PLAIN | SECRET).items())
    assert set(other.headers) == {"back", "a"}
    for sent in other.headers.values():
        assert all(sent[name] == value for name, value in PLAIN.items())
        assert not any(name in sent for name in [*SECRET, "Authorization"])


def test_a_cookie_that_the_server_sets_joins_the_sources(tmp_path, web):
    (tmp_path / "a").write_text("a")
    web.answers["in"] = iter([(302, b"", {"Location": "a", "Set-Cookie": "token=new"})])
    Fetcher(Source(web.url, headers={"Cookie": "id=1; token=old"})).read(f"{web.url}/in")
    assert web.headers["a"]["Cookie"] == "id=1; token=new"


def test_netrc_is_not_read(tmp_path, web, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    web.redirects["moved"] = "netrc"
    Fetcher().read(f"{web.url}/moved")
    assert not any("Authorization" in sent for sent in web.headers.values())


@pytest.mark.parametrize("headers", [{"X-Key": "secret\r\nHost: x"}, {"Bearer secret": ""}])
def test_a_bad_header_is_refused_without_being_shown(headers):
    with pytest.raises(VideoError, match="request header") as raised:
        Fetcher(Source("tv.m3u8", headers=headers))
    assert "secret" not in str(raised.value)


def test_gzip_is_asked_for_only_without_a_range(web):
    web.answers["a"] = iter([(200, gzip.compress(b"words"), {"Content-Encoding": "gzip"}), b"words"])
    assert Fetcher().read(f"{web.url}/a")[0] == b"words"
    assert web.headers["a"]["Accept-Encoding"] == "gzip"
    assert Fetcher().read(f"{web.url}/a", range(1, 3))[0] == b"or"
    assert web.headers["a"]["Accept-Encoding"] == "identity"


def test_downloads_are_capped_as_they_arrive(tmp_path, web):
    large = bytes(32 << 20)
    bomb = gzip.compress(large, 1), {"Content-Encoding": "gzip"}
    web.answers["a"] = iter([b"", (200, *bomb), large, (200, large, {"Content-Length": None})])
    web.answers["moved"] = iter([(302, bomb[0], {"Location": "b", **bomb[1]})])
    (tmp_path / "b").write_bytes(large)
    fetcher = Fetcher()
    fetcher.read(f"{web.url}/a")
    web.answers["b"] = iter([large])
    tracemalloc.start()
    try:
        for location in (*[f"{web.url}/a"] * 3, f"{web.url}/moved", str(tmp_path / "b")):
            with pytest.raises(TooLargeError, match="is larger than 1 MiB"):
                fetcher.read(location, limit=1 << 20)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_body_is_streamed_from_an_offset(tmp_path, web, ranges):
    data = bytes(range(256)) * 1000
    (tmp_path / "a").write_bytes(data)
    web.honours_ranges, web.redirects["moved"] = ranges, "a"
    with Fetcher().open(f"{web.url}/moved", 100_001) as reply:
        assert (reply.size, reply.seekable, reply.url) == (len(data), ranges, f"{web.url}/a")
        assert b"".join(reply.chunks) == data[100_001:]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, b"half", {"Content-Length": 8}), "cannot be fetched"),
        ((302, b"", {"Location": "a"}), "over 10 redirects"),
        ((206, b"late", {"Content-Range": "bytes 4-7/8"}), "other bytes"),
        (304, "answered 304"),
    ],
)
def test_a_broken_reply_is_not_taken_for_the_file(web, answer, cause):
    web.answers["a"] = iter([answer] * 20)
    with pytest.raises(UnreachableError, match=cause):
        Fetcher().read(f"{web.url}/a")
