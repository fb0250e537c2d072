"""`add` with http(s) URLs."""

import socket
import tempfile
from itertools import chain, repeat

import pytest

from reelwatch.catalog import Catalog
from reelwatch.model.errors import ReelwatchError
from reelwatch.sources import download, web_file
from tests.harness import invoke, objects, until
from tests.video import numbered


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(web_file, "RESUME_PAUSES", (0,))
    yield folder
    assert not list(folder.glob("reelwatch-add-*"))


@pytest.fixture
def clip(tmp_path):
    return numbered.write(tmp_path / "spring sale.mp4", range(75))


def test_urls_are_added_as_their_files_and_leave_no_secret(tmp_path, web, clip, scratch):
    url = f"{web.url}/spring%20sale.mp4?token=s3cret".replace("//", "//user:s3cret@")
    data, manifest = tmp_path / "catalog", tmp_path / "list.csv"
    manifest.write_text(f"path,id\n{url},other\n{web.url}/key=s3cret,\n{url},third,s3cret\nftp://u:s3cret@host/a,a\n")
    web.answers[clip.name] = iter([(200, clip.read_bytes()[:3000], {"Content-Length": clip.stat().st_size})])
    result = invoke("add", url, manifest, "--data", data, "--json", "--no-twins")
    assert {(one["id"], one["path"]) for one in objects(result.stdout)} == {
        (id, f"{web.url}/spring%20sale.mp4") for id in ("spring sale", "other")
    }
    assert result.exit_code == 1
    assert "give the row an id" in result.stderr
    assert "only http and https" in result.stderr
    assert "s3cret" not in result.stdout + result.stderr
    assert not any(b"s3cret" in file.read_bytes() for file in data.rglob("*") if file.is_file())
    web.answers[clip.name] = iter([(200, clip.read_bytes(), {"Content-Length": None})])
    with Catalog(data) as catalog:
        assert catalog.add(clip).outcome == catalog.add(url).outcome == "unchanged"


def test_what_is_not_a_whole_file_is_refused(tmp_path, web, clip, scratch, monkeypatch):
    data, stream = clip.read_bytes(), numbered.write(tmp_path / "clip.ts", range(75)).read_bytes()
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 1 << 20)
    refused = {
        "missing.mp4": ([404], "the server answered 404"),
        "broken.mp4": ([(200, data[:3000], {"Content-Length": len(data)})], "the download broke off at byte 3,000"),
        "half.mp4": ([(200, data[:3000], {"Content-Length": None})], "broken download"),
        "live.ts": ([(200, stream, {"Content-Length": None})], "live or endless"),
        "live.m3u8": ([b"#EXTM3U\n"], "playlist"),
        "page.mp4": ([b"<html>log in</html>"], "a web page"),
        "large.mp4": ([(200, data, {"Content-Length": 1 << 30})], "larger than the limit"),
        "unsized.mp4": ([(200, data + bytes(1 << 20), {"Content-Length": None})], "larger than the limit"),
        "": ([data], "give it an id"),
    }
    with Catalog(tmp_path / "catalog") as catalog:
        for name, (answers, cause) in refused.items():
            web.answers[name] = chain(answers, repeat(503))
            with pytest.raises(ReelwatchError, match=cause) as raised:
                catalog.add(f"{web.url}/{name}?token=s3cret")
            assert "s3cret" not in str(raised.value)
            assert str(raised.value).count(web.url) == 1
        assert not catalog.references()


def test_a_terminated_command_removes_its_download(tmp_path, scratch, start):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        running = start("add", f"http://127.0.0.1:{server.getsockname()[1]}/slow.mp4", "--data", tmp_path / "catalog")
        with server.accept()[0]:
            until(lambda: list(scratch.glob("reelwatch-add-*")))
            running.process.terminate()
        assert running.process.wait(60) == 143
