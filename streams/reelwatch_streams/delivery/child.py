"""A monitor process. It answers requests on the socket that is its standard input, until that closes."""

import contextlib
import pickle
import signal
import socket
import sys
import traceback
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from reelwatch.model.errors import CatalogError, ReelwatchError, VideoError
from reelwatch.model.explanation import Explanation
from reelwatch.model.segment import End, Segment
from reelwatch_streams.delivery.protocol import Forget, Reply, Request, Restore
from reelwatch_streams.delivery.watch_log import Placement
from reelwatch_streams.support.kernels import cache_errors
from reelwatch_streams.support.memory import reuse_large_buffers

if TYPE_CHECKING:
    from reelwatch.monitor import Monitor


def answer(monitor: "Monitor", request: Request) -> Reply:
    match request:
        case Segment(stream=stream):
            try:
                alerts = monitor.process(request)
            except VideoError as problem:
                return Reply(stats=asdict(monitor.take_stats()), error=str(problem))
            stats, clock = asdict(monitor.take_stats()), monitor.clock(stream)
            start = clock.end - clock.duration
            span = Placement(
                start, clock.end, clock.wall(start), clock.timestamp - clock.duration, stats["gap_seconds"]
            )
            return Reply(alerts, monitor.snapshot(stream), monitor.lookback(stream), stats, span=span)
        case End(stream=stream, reason="stream_interrupted"):
            reply = Reply(monitor.interrupt(stream), monitor.snapshot(stream), stats=asdict(monitor.take_stats()))
            monitor.forget(stream)
            return reply
        case End(stream=stream, reason=reason):
            return Reply(monitor.end(stream, reason), stats=asdict(monitor.take_stats()))
        case Restore(stream=stream, snapshot=snapshot, segments=segments):
            monitor.restore(stream, snapshot, segments)
        case Forget(stream=stream):
            monitor.forget(stream)
    return Reply()


def guarded(monitor: "Monitor", request: Request) -> Reply:
    try:
        return answer(monitor, request)
    except CatalogError:
        raise
    except Exception as error:
        traceback.print_exc()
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
                reply = guarded(monitor, request)
                signal.alarm(0)
                if learned := monitor.take_lessons():
                    reply = replace(reply, learned=learned)
                if explanations:
                    reply = replace(reply, explanation=explanations.pop())
                link.sendall(pickle.dumps(reply))
    except ReelwatchError as error:
        link.sendall(pickle.dumps(Reply(fatal=str(error))))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals every process; the parent drains first
    reuse_large_buffers()
    with socket.socket(fileno=0) as parent, contextlib.suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        serve(Path(sys.argv[1]), parent, parent.makefile("rb"), int(sys.argv[2]), sys.argv[3] == "1")
