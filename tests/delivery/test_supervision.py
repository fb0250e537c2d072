"""Monitor processes that die or hang in mid-match."""

import asyncio
import signal
from dataclasses import replace

import pytest

from reelwatch import Catalog, Monitor
from reelwatch.model.segment import End
from reelwatch_streams.delivery.pool import MonitorPool
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.wire.records import Record, encode


class Log:
    """The part of a transport that a pool uses."""

    def __init__(self, items):
        self.records = {offset: Record(encode(item), 0, offset, 0.0) for offset, item in enumerate(items)}

    async def recall(self, state):
        return {entry.offset: self.records[entry.offset] for entry in state.recent}

    async def expired(self, partition, offset):
        return False


def run(data, items, signals, timeout=30):
    """Monitor items, sending a signal to the process before those at the given offsets."""

    async def monitor():
        log = Log(items)
        pool = MonitorPool(MonitorSettings(data, 1, timeout), log, Metrics(data))
        replies = []
        try:
            for offset, record in log.records.items():
                if offset in signals:
                    pool._processes[0]._child.send_signal(signals[offset])
                replies.append((await pool.handle(record)).reply)
        finally:
            pool.close()
        return [alert for reply in replies for alert in reply.alerts], [r.error for r in replies if r.error]

    return asyncio.run(monitor())


@pytest.fixture
def two_streams(channel_one):
    return [replace(segment, stream=name, epoch="e") for segment in channel_one for name in ("a", "b")]


ENDS = [End("a", "e", "stream_ended"), End("b", "e", "stream_ended")]


def undisturbed(data, segments):
    with Catalog(data) as catalog:
        monitor = Monitor(catalog)
        alerts = [alert for segment in segments for alert in monitor.process(segment)]
        alerts += monitor.end("a") + monitor.end("b")
    assert sum(alert.kind == "ended" for alert in alerts) == 4
    return alerts


def test_a_process_that_dies_is_replaced_and_no_alert_changes(demo_catalog, two_streams):
    repeated = [*two_streams[:10], two_streams[8], two_streams[2], *two_streams[10:]]
    alerts, errors = run(demo_catalog, repeated + ENDS, {13: signal.SIGKILL, 28: signal.SIGSEGV})
    assert (alerts, errors) == (undisturbed(demo_catalog, two_streams), [])


def test_a_process_that_hangs_is_replaced_and_only_its_segment_is_lost(demo_catalog, two_streams):
    alerts, errors = run(demo_catalog, two_streams + ENDS, {10: signal.SIGSTOP}, timeout=3)
    assert errors == ["the monitor process gave no answer in 3 s"]
    assert alerts == undisturbed(demo_catalog, two_streams[:10] + two_streams[11:])


def test_the_end_of_an_old_epoch_leaves_the_new_one_alone(demo_catalog, two_streams):
    stale = End("a", "earlier", "stream_interrupted")
    alerts, _ = run(demo_catalog, [*two_streams[:12], stale, *two_streams[12:], *ENDS], {})
    assert alerts == undisturbed(demo_catalog, two_streams)


def test_a_saved_silence_is_told_the_same_by_a_successor_even_if_the_stream_is_back(demo_catalog, channel_one):
    log = Log([replace(segment, epoch="e") for segment in channel_one[:7]])
    stream = channel_one[0].stream

    async def monitor():
        pool = MonitorPool(MonitorSettings(demo_catalog, 1), log, Metrics(demo_catalog))
        try:
            for offset in range(6):
                await pool.handle(log.records[offset])
            pool.keep(verdict := pool.state(stream).revised(silent=True))
            told = await pool.close_silent(stream)
            await pool.reassign({stream: verdict}, [0])
            return told.news, (await pool.handle(log.records[6])).news
        finally:
            pool.close()

    told, retold = asyncio.run(monitor())
    assert [item.kind for item in told] == ["ended", "down"]
    assert retold[:2] == told and retold[2].kind == "up"
