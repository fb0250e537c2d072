"""watch and publish go on with a live playlist where they stopped."""

import asyncio
import shutil

import pytest

from reelwatch.sources.source import Source
from reelwatch_streams.publish.bookmarks import Bookmarks
from reelwatch_streams.publish.feed import Outlet, Reading
from reelwatch_streams.publish.lineup import Lineup, fixed
from tests.harness import ended
from tests.publish.live import Channel, told
from tests.report.events import report, rows

BOTH = [("balloon-advert", "full"), ("kite-trailer", "full")]


@pytest.fixture
def channel(web, demo):
    return Channel(web, demo)


@pytest.fixture
def watch(start, channel, demo_catalog, tmp_path):
    data = shutil.copytree(demo_catalog, tmp_path / "data")
    return lambda *more: start("watch", channel.url, "--data", data, "--json", "--source-timeout", 1000, *more)


def monitored(command, seconds):
    def seen():
        return sum(value for name, value in command.metrics().items() if "reelwatch_video_seconds_total" in name)

    command.until(lambda: seen() > seconds - 0.5)


def billed(events):
    return [(row["reference"], row["status"]) for row in rows(report(events).stdout)]


@pytest.mark.parametrize("killed", [False, True])
def test_an_advert_on_air_across_a_restart_is_billed_once_and_in_full(watch, channel, tmp_path, killed):
    channel.show(0, 6)
    first = watch("--from-start")
    monitored(first, 12)
    first.until(lambda: told(first, "started") and list(tmp_path.glob("data/bookmarks/*.json")))
    (first.process.kill if killed else first.process.terminate)()
    first.wait()
    channel.show(0, 19)
    second = watch()
    second.until(lambda: any(match["reference"] == "kite-trailer" for match in told(second, "ended")))
    assert second.stop() == 0 and not told(second, "gap")
    assert billed(first.stdout + second.stdout) == BOTH
    resumed = told(second, "up")[0]["wall_start"]
    assert resumed <= told(first, "started")[0]["wall_end"] if killed else resumed == "2026-03-01T12:00:12.000Z"


def test_a_restart_after_the_window_has_moved_on_reports_the_gap(watch, channel):
    channel.show(0, 5)
    first = watch()
    monitored(first, 6)
    assert first.stop() == 0 and channel.fetched == [2, 3, 4]
    channel.show(10, 12)
    second = watch()
    second.until(lambda: told(second, "up"))
    (gap,) = told(second, "gap")
    assert (gap["wall_start"], gap["wall_end"]) == ("2026-03-01T12:00:10.000Z", "2026-03-01T12:00:20.000Z")


def test_a_window_that_is_read_again_is_billed_once(watch, channel):
    channel.show(0, 19)
    printed = ""
    for _ in range(2):
        run = watch("--from-start", "--no-resume")
        run.until(lambda run=run: len(told(run, "ended")) == 2)
        assert run.stop() == 0
        printed += run.stdout
    assert billed(printed) == BOTH


def test_a_folder_that_cannot_be_written_costs_one_warning(watch, channel, tmp_path):
    channel.show(0, 3)
    (tmp_path / "data/bookmarks").touch()
    run = watch()
    monitored(run, 6)
    assert run.stop() == 0 and run.stderr.count("cannot keep bookmarks") == 1


def test_publish_resumes_after_what_the_broker_took(start, cluster, channel, demo, tmp_path):
    cluster.run("add", *demo.references)
    worker = start("worker", *cluster.options)
    channel.show(0, 5)
    first = start("publish", channel.url, "--from-start", "--source-timeout", 1000, *cluster.options)
    monitored(worker, 10)
    assert first.stop() == 0 and len(list(tmp_path.glob("state/reelwatch/bookmarks/*"))) == 1
    channel.show(0, 18)
    second = start("publish", channel.url, "--source-timeout", 1000, *cluster.options)
    monitored(worker, 36)
    channel.show(0, 19, ended=True)
    assert second.wait() == 0 and second.stdout.startswith("tv: 14 segments")
    worker.until(lambda: any(match["reference"] == "kite-trailer" for match in ended(cluster.events())))
    assert billed(cluster.events()) == BOTH and not list(tmp_path.glob("state/reelwatch/bookmarks/*"))


def test_a_segment_that_was_not_taken_is_read_again(channel, tmp_path):
    channel.show(0, 3)

    def attempt():
        starts = []

        async def send(payload, done):
            starts.append(float(payload.headers["wall-time"]) % 60)
            if starts[-1] == 4:
                raise ConnectionError
            done()

        lineup = Lineup(Reading(bookmarks=Bookmarks(tmp_path / "marks")), Outlet(send))
        with pytest.raises(ConnectionError):
            asyncio.run(lineup.run(fixed({"tv": Source(channel.url)}), asyncio.Event()))
        return starts

    assert [attempt(), attempt()] == [[0, 2, 4], [4]]


def test_a_bookmark_belongs_to_a_stream_and_its_source_but_not_to_a_token(tmp_path):
    def place(stream="tv", url="https://me:old@cdn.test/a/tv.m3u8?key=old", scope=""):
        return Bookmarks(tmp_path, scope).place(stream, Source(url))

    assert place() == place(url="https://me:new@cdn.test/a/tv.m3u8?key=new")
    assert len({place(), place("other"), place(url="https://cdn.test/b/tv.m3u8"), place(scope="topic")}) == 4


@pytest.mark.parametrize("text", ["", '{"format": 1, "bookm', '{"format": 9, "bookmark": "AAAA"}'])
def test_a_bookmark_that_cannot_be_read_is_passed_over(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    assert Bookmarks(tmp_path).load(tmp_path / "a.json") is None
