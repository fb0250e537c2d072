"""The parent's handle on one monitor process."""

import asyncio
import logging
import os
import pickle
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.delivery.protocol import Forget, Refresh, Reply, Request
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import SerialThread

log = logging.getLogger(__name__)

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_SEND_BUFFER = 4 * 2**20
"""Lets a whole segment go in one system call, where the system allows a buffer this large."""


class RequestFailed(Exception):
    """A request got no proper answer, and its stream has to be restored."""


class ProcessLost(RequestFailed):
    """The process hung or died, and all of its streams have to be restored."""


class ProcessDied(ProcessLost):
    """Perhaps of the request, and perhaps of something else."""


class MonitorProcess:
    """A child process, started on demand and again after it is lost. It takes one request at a time."""

    def __init__(self, settings: MonitorSettings, on_loss: Callable[[], None]) -> None:
        self.life = object()
        """Another object each time that the child is lost, and with it the streams that it held."""
        self._asked_at: float | None = None
        self._errands: list[Forget | Refresh] = []
        arguments = map(str, (settings.data, settings.timeout, int(settings.explain)))
        self._command = [sys.executable, "-P", "-m", f"{__package__}.child", *arguments]
        self._timeout, self._on_loss = settings.timeout, on_loss
        self._thread = SerialThread("monitor")
        self._child: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        """Start the process unless it runs. There is no time limit, since the first start compiles kernels."""
        if self._child:
            return
        self._link, theirs = socket.socketpair()
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        self._wire = self._link.makefile("rwb")
        with theirs:
            # Its own process group keeps Ctrl-C from it, and its output must not mix with alerts on stdout.
            self._child = subprocess.Popen(
                self._command, stdin=theirs.fileno(), stdout=2, env=os.environ | _ONE_THREAD, process_group=0
            )
        try:
            await self._exchange(None)
        except RequestFailed as error:
            raise ReelwatchError(f"could not start monitoring: {error}") from error
        self._link.settimeout(self._timeout)

    @property
    def busy_seconds(self) -> float:
        """How long the request in hand has taken."""
        return 0.0 if self._asked_at is None else time.monotonic() - self._asked_at

    def ask_later(self, errand: Forget | Refresh) -> None:
        """Have the running child do something before its next request."""
        if self._child and errand not in self._errands:
            self._errands.append(errand)

    async def ask(self, request: Request) -> Reply:
        try:
            await self._run_errands()
            await self.start()
            self._asked_at = time.monotonic()
            reply = await self._exchange(request)
        except ProcessLost as error:
            log.warning("%s; another takes over its streams", error)
            self._on_loss()
            raise
        finally:
            self._asked_at = None
        if reply.fault:
            raise RequestFailed(reply.fault)
        return reply

    def close(self) -> None:
        self._kill()
        self._thread.close()

    async def _run_errands(self) -> None:
        try:
            while self._errands:
                await self._exchange(self._errands.pop())
        except ProcessLost as error:  # the request is not to blame, so it gets another try
            raise ProcessDied(str(error)) from None

    async def _exchange(self, request: Request | None) -> Reply:
        try:
            reply = await self._thread.run(self._round_trip, request)
        except TimeoutError:
            self._kill()
            raise ProcessLost(f"the monitor process gave no answer in {self._timeout} s") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._kill(grace=1.0)
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise ProcessDied(f"the monitor process died with {how}") from None
        except asyncio.CancelledError:
            self._kill()  # or the next request would get this one's reply
            raise
        if reply.fatal:
            raise ReelwatchError(reply.fatal)
        return reply

    def _round_trip(self, request: Request | None) -> Reply:
        if request is not None:
            pickle.dump(request, self._wire, pickle.HIGHEST_PROTOCOL)  # large bytes go to the socket uncopied
            self._wire.flush()
        reply: Reply = pickle.load(self._wire)
        return reply

    def _kill(self, grace: float = 0.0) -> int:
        """A monitor process writes nothing, so killing it loses nothing. One on its way out may tell its status."""
        child, self._child = self._child, None
        self.life, self._errands = object(), []
        if child is None:
            return 0
        with suppress(subprocess.TimeoutExpired):
            child.wait(grace)
        child.kill()
        status = child.wait()
        self._link.close()
        return status
