"""--streams, --header and --start-time, through the commands."""

import asyncio
import logging
import os
import subprocess
from pathlib import Path

import pytest

from reelwatch.model.segment import Lost, Segment
from reelwatch.sources.run import Run
from reelwatch.sources.source import Source
from reelwatch_streams.inputs import list_watcher
from reelwatch_streams.inputs.sources import Defaults
from reelwatch_streams.publish.feed import Outlet, Reading
from reelwatch_streams.publish.lineup import Lineup
from tests.harness import COMMAND, PATIENCE, ended, invoke, objects
from tests.publish.live import NOON, Channel, replace_file, told


def test_a_list_of_recordings_ends_and_bad_rows_stop_nothing(demo, demo_catalog, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/junk.mp4").write_text("no video")
    relative = os.path.relpath(demo.streams[0], tmp_path / "lists")
    rows = f"own,{relative},2026-03-01 14:00+01:00\njunk,junk.mp4\nlost,cdn.test/s3cret\nbad,{relative},soon\n"
    (tmp_path / "lists/day.csv").write_text(f"name,source,start time\n{rows}")
    options = "--start-time", "2026-03-01T12:00", "--data", demo_catalog, "--json", "--no-metrics"
    result = invoke("watch", f"given={demo.streams[0]}", "--streams", "lists/day.csv", *options)
    adverts = [match for match in ended(objects(result.stdout)) if match["reference"] == "balloon-advert"]
    aired = {match["stream"]: match["wall_start"][:19] for match in adverts}
    assert aired == {"given": "2026-03-01T12:00:05", "own": "2026-03-01T13:00:05"}
    assert result.exit_code == 1 and "s3cret" not in result.stderr
    assert all(words in result.stderr for words in ("junk.mp4", "line 4: there is no such file", "line 5: a start"))


def test_publish_takes_a_list_and_headers(cluster, demo, web, tmp_path):
    one, two = (Channel(web, demo, name).show(0, 2, ended=True) for name in ("one", "two"))
    (tmp_path / "tv.m3u").write_text(f"#EXTINF:-1,One\n{one.url}\n#EXTINF:-1,Two\n{two.url}|user-agent=Own\n")
    printed = cluster.run("publish", "--streams", "tv.m3u", "--header", "User-Agent: All 1", "--header", "X-Key: k")
    assert [line.partition(" sent")[0] for line in printed.splitlines()] == ["One: 2 segments", "Two: 2 segments"]
    sent = [(web.headers[name]["User-Agent"], web.headers[name]["X-Key"]) for name in ("one-1.ts", "two-1.ts")]
    assert sent == [("All 1", "k"), ("Own", "k")]


def test_an_edit_adds_changes_and_drops_streams_and_leaves_the_rest(start, demo, demo_catalog, web, tmp_path):
    urls = {name: f"{Channel(web, demo, name).show(0, 6).url}?key=s3cret" for name in ("kept", "gone", "moved", "new")}

    def write(*names):
        replace_file(tmp_path / "tv.txt", "".join(f"{name}={urls[name]}|X-Key=s3cret\n" for name in names))

    write("kept", "gone", "moved")
    options = "--data", demo_catalog, "--bookmarks", "marks", "--json", "--source-timeout", 1000
    watch = start("watch", "--streams", "tv.txt", "--from-start", *options, "--silence-timeout", 1000)
    watch.until(lambda: len(told(watch, "started")) == 3)
    urls["moved"] = urls["new"]
    write("kept", "moved", "new")
    watch.until(lambda: len(told(watch, "started")) == 5 and told(watch, "down", "gone"))
    assert [match["reason"] for match in told(watch, "ended", "gone")] == ["stream_ended"]
    assert {down["stream"]: down["reason"] for down in told(watch, "down")} == {"gone": "ended", "moved": "outage"}
    assert len(told(watch, "up", "kept")) == 1 and not told(watch, "ended", "kept")
    pids = ",".join(map(str, [watch.process.pid, *watch.children()]))
    arguments = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pids], capture_output=True, text=True, check=True)
    shown = arguments.stdout + str(watch.metrics())
    assert watch.stop() == 0 and "added new; changed moved; dropped gone" in watch.stderr
    kept = "".join(path.name + path.read_text() for path in tmp_path.glob("marks/*"))
    assert "s3cret" not in shown + kept + watch.stdout + watch.stderr


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Path.unlink, "No such file"),
        (lambda path: path.write_text(""), "is empty"),
        (lambda path: path.write_text(path.read_text()[:-4]), "ends in the middle of a line"),
        (lambda path: path.write_text('name,source\na,"s3cret\n'), "line 2: has a quote that is not closed"),
        (lambda path: path.write_bytes(b"name,source\n\xe9,a\n"), "is not UTF-8"),
    ],
)
def test_a_broken_edit_keeps_the_last_good_list(edit, cause, demo, web, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(list_watcher, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr(list_watcher, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(list_watcher.log, "handlers", [caplog.handler])
    monkeypatch.setattr(list_watcher.log, "propagate", False)
    caplog.set_level(logging.INFO, list_watcher.log.name)
    channel, path, sent = Channel(web, demo).show(0, 1), tmp_path / "tv.csv", []
    path.write_text(f"name,source\na,{channel.url}\n")

    async def send(payload, done):
        sent.append((payload.key, payload.headers.get("control")))
        if done:
            done()

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.01)

    async def script():
        steer = list_watcher.ListWatcher(path, {}, Defaults()).steer
        running = asyncio.create_task(Lineup(Reading(timeout=1000), Outlet(send)).run(steer, asyncio.Event()))
        await until(lambda: sent)
        edit(path)
        await until(lambda: cause in caplog.text)
        await asyncio.sleep(0.2)
        assert caplog.text.count(cause) == 1 and "s3cret" not in caplog.text and sent == [(b"a", None)]
        replace_file(path, "name,source\n")
        await until(lambda: (b"a", b"end") in sent)
        replace_file(path, f"name,source\nb,{channel.show(0, 1, ended=True).url}\n")
        assert await running and sent[2:] == [(b"b", None), (b"b", b"end")]

    asyncio.run(asyncio.wait_for(script(), PATIENCE))


def test_a_start_time_overrules_a_recordings_dates_and_reaches_lost_segments(demo, web, tmp_path):
    channel = Channel(web, demo).show(0, 3, ended=True)
    playlist = tmp_path / "tv.m3u8"
    playlist.write_text(playlist.read_text().replace("tv-1.ts", "#EXT-X-GAP\ntv-1.ts"))
    items = [item for item in Run(Source(channel.url, start_time=1000.0), "tv") if isinstance(item, Segment)]
    assert isinstance(items[1], Lost)
    assert all(item.wall_time == 1000 + item.start for item in items) and items[-1].wall_time == 1004


def test_a_live_source_keeps_its_own_time(demo, web):
    first = next(iter(Run(Source(Channel(web, demo).show(0, 1).url, start_time=1000.0), "tv")))
    assert first.wall_time == NOON


@pytest.mark.parametrize("option", ["--header", "--start-time"])
def test_a_wrong_option_is_not_quoted(option):
    result = invoke("watch", "a.mp4", option, "s3cret")
    assert result.exit_code == 2 and option in result.stderr and "s3cret" not in result.stderr


def test_a_list_from_a_pipe_is_read_once(demo, demo_catalog, web):
    Channel(web, demo).show(0, 1, ended=True)
    command = [*COMMAND, "watch", "--streams", "/dev/stdin", "--data", demo_catalog, "--json", "--no-metrics"]
    result = subprocess.run(command, input="piped=tv.m3u8\n", capture_output=True, text=True, check=True)
    assert [event["data"]["stream"] for event in objects(result.stdout)] == ["piped", "piped"]
