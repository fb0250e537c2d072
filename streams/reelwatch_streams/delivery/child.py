"""A monitor process. It answers requests on the socket that is its standard input, until that closes."""

import contextlib
import errno
import pickle
import signal
import socket
import sys
import traceback
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from reelwatch.model.alert import Alert
from reelwatch.model.errors import CatalogError, ReelwatchError, VideoError
from reelwatch.model.explanation import Explanation
from reelwatch.model.segment import End, Segment
from reelwatch_streams.delivery.protocol import CatchUp, Forget, ListOpen, Refresh, Reply, Request, Restore
from reelwatch_streams.support.kernels import cache_errors
from reelwatch_streams.support.memory import reuse_large_buffers
from reelwatch_streams.wire.stream_state import Placement

if TYPE_CHECKING:
    from reelwatch.catalog import Catalog
    from reelwatch.monitor import Monitor


def answer(catalog: "Catalog", monitor: "Monitor", request: Request) -> Reply:
    match request:
        case Segment() | End():
            return take(monitor, request)
        case CatchUp(stream, final):
            return stopped(monitor, stream, monitor.catch_up(stream, final=final))
        case Restore(stream, bytes(snapshot), segments):
            monitor.restore(stream, snapshot, segments)
        case Restore(stream) | Forget(stream):
            monitor.forget(stream)
        case ListOpen(stream, snapshot):
            return Reply(list_open(type(monitor)(catalog), stream, snapshot))
        case Refresh():
            catalog.refresh()
    return Reply()


def take(monitor: "Monitor", item: Segment | End) -> Reply:
    stream = item.stream
    try:
        alerts = monitor.take(item, wait=True)
    except VideoError as problem:
        return Reply(stats=asdict(monitor.take_stats()), error=str(problem))
    if isinstance(item, End):
        return stopped(monitor, stream, alerts)
    snapshot, stats = monitor.snapshot(stream), asdict(monitor.take_stats())
    clock = monitor.clock(stream)
    start, timestamp = float(clock.end - clock.duration), float(clock.timestamp - clock.duration)
    wall = clock.wall(start)
    placement = Placement(start, float(clock.end), wall and float(wall), timestamp, float(stats["gap_seconds"]))
    return Reply(alerts, snapshot, monitor.lookback(stream), stats, placement=placement, blind=monitor.blind(stream))


def stopped(monitor: "Monitor", stream: str, alerts: list[Alert]) -> Reply:
    reply = Reply(alerts, monitor.snapshot(stream), stats=asdict(monitor.take_stats()), waiting=monitor.waiting(stream))
    if not reply.waiting:
        monitor.forget(stream)
    return reply


def list_open(scratch: "Monitor", stream: str, snapshot: bytes) -> list[Alert]:
    """End the snapshot's matches in a monitor of their own. One that only starts as it ends was not open."""
    scratch.restore(stream, snapshot, ())
    alerts = scratch.interrupt(stream)
    unreported = {alert.match.match_id for alert in alerts if alert.kind == "started"}
    return [
        replace(alert, match=replace(alert.match, evidence=None))
        for alert in alerts
        if alert.match.match_id not in unreported
    ]


def guarded(catalog: "Catalog", monitor: "Monitor", request: Request) -> Reply:
    try:
        return answer(catalog, monitor, request)
    except CatalogError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            raise
        traceback.print_exc()
        if not isinstance(request, Refresh):
            monitor.forget(request.stream)
        return Reply(fault=f"the monitor failed with {error!r}")


def serve(data: Path, link: socket.socket, requests: BinaryIO, timeout: int, explain: bool) -> None:
    explanations: list[Explanation] = []
    try:
        with cache_errors():
            from reelwatch.catalog import Catalog
            from reelwatch.monitor import Monitor
            from reelwatch.warming import warm_up
        with Catalog(data) as catalog:
            warm_up(catalog)
            monitor = Monitor(catalog, explain=explanations.append if explain else None)
            link.sendall(pickle.dumps(Reply()))
            while True:
                request = pickle.load(requests)
                signal.alarm(2 * timeout)  # ends a hung process whose parent is no longer there to do it
                reply = guarded(catalog, monitor, request)
                signal.alarm(0)
                if learned := monitor.take_lessons():
                    reply = replace(reply, learned=learned)
                if explanations:
                    reply = replace(reply, explanation=explanations.pop())
                link.sendall(pickle.dumps(reply))
    except ReelwatchError as error:
        link.sendall(pickle.dumps(Reply(fatal=str(error))))
    except OSError as error:
        link.sendall(pickle.dumps(Reply(fatal=f"a monitor process cannot go on: {error.strerror}")))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals every process; the parent drains first
    reuse_large_buffers()
    with socket.socket(fileno=0) as parent, contextlib.suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        serve(Path(sys.argv[1]), parent, parent.makefile("rb"), int(sys.argv[2]), sys.argv[3] == "1")
