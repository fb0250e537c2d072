"""Small tools for running things side by side."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

log = logging.getLogger(__name__)

T = TypeVar("T")
Args = TypeVarTuple("Args")


class SerialThread:
    """A thread that makes blocking calls in order. Unlike an executor's, it does not hold up the program's exit."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def run(self, function: Callable[[*Args], T], *args: *Args) -> asyncio.Future[T]:
        future = asyncio.get_running_loop().create_future()
        self._calls.put((partial(function, *args), future))
        return future

    def close(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for call, future in iter(self._calls.get, None):
            try:
                settle = partial(future.set_result, call())
            except Exception as error:
                settle = partial(future.set_exception, error)
            with contextlib.suppress(RuntimeError):  # the loop has closed
                future.get_loop().call_soon_threadsafe(_unless_cancelled, future, settle)


def _unless_cancelled(future: asyncio.Future[Any], settle: Callable[[], None]) -> None:
    if not future.cancelled():
        settle()


async def race(*jobs: Awaitable[object]) -> None:
    """Run jobs until one of them returns or raises, then cancel the others."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in tasks:
        if task in done:
            task.result()


@contextlib.contextmanager
def exit_after(seconds: float) -> Iterator[None]:
    """End the program if the block takes longer, as stopping does when the broker is gone."""

    def give_up() -> None:
        log.error("could not stop in good order within %g s", seconds)
        os._exit(1)

    timer = threading.Timer(seconds, give_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def stop_on_signal() -> asyncio.Event:
    """An event that SIGINT or SIGTERM sets. A second signal ends the program at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signals = signal.SIGINT, signal.SIGTERM

    def request_stop() -> None:
        stop.set()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)

    for number in signals:
        loop.add_signal_handler(number, request_stop)
    return stop
