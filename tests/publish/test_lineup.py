"""Adding and dropping streams, as a list's watcher does."""

import asyncio
import socket
import threading
from contextlib import suppress

from reelwatch.sources.source import Source
from reelwatch_streams.publish.bookmarks import Bookmarks
from reelwatch_streams.publish.feed import Outlet, Reading
from reelwatch_streams.publish.lineup import Lineup
from tests.harness import PATIENCE, until
from tests.publish.live import NOON, Channel
from tests.sources.servers import free_port


def steered(script, reading):
    """Runs `script(lineup, sent)`, where `sent` is a queue of each record's headers."""

    async def run():
        sent = asyncio.Queue()

        async def send(payload, done):
            sent.put_nowait(payload.headers)
            if done:
                done()

        assert await Lineup(reading, Outlet(send)).run(lambda lineup: script(lineup, sent), asyncio.Event())

    asyncio.run(asyncio.wait_for(run(), PATIENCE))


def test_a_new_token_goes_on_where_the_old_one_stopped(demo, web, tmp_path):
    channel = Channel(web, demo).show(0, 1)

    async def script(lineup, sent):
        lineup.add("tv", Source(f"{channel.url}?token=old"))
        await sent.get()
        lineup.add("tv", Source(f"{channel.url}?token=newer"))
        lineup.add("tv", Source(f"{channel.url}?token=newest"))
        assert (await sent.get())["control"] == b"outage"
        channel.show(0, 9)
        assert float((await sent.get())["wall-time"]) == NOON + 2

    steered(script, Reading(timeout=1000, bookmarks=Bookmarks(tmp_path / "marks")))


def test_a_dropped_stream_gives_back_its_threads_and_its_port(demo, web):
    channel, port, before = Channel(web, demo).show(0, 1), free_port(socket.SOCK_DGRAM), set(threading.enumerate())

    async def script(lineup, sent):
        for name, source in ("tv", channel.url), ("udp", f"udp://127.0.0.1:{port}?localaddr=127.0.0.1"):
            lineup.add(name, Source(source))
            await sent.get()
            lineup.drop(name)
            await lineup.until_idle()
            while not sent.empty():
                sent.get_nowait()

    def port_is_free():
        with socket.socket(type=socket.SOCK_DGRAM) as listener, suppress(OSError):
            listener.bind(("127.0.0.1", port))
            return True
        return False

    steered(script, Reading(timeout=1))
    until(lambda: set(threading.enumerate()) <= before and port_is_free())
