"""The parent's handle on one monitor process."""

import asyncio
import logging
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.delivery.protocol import Reply, Request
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


class ProcessDied(RequestFailed):
    """Perhaps of the request, and perhaps of something else."""


class MonitorProcess:
    """A child process, started on demand and again after it is lost. Hold `turn` to use it."""

    def __init__(self, settings: MonitorSettings, on_loss: Callable[[], None]) -> None:
        self.turn = asyncio.Lock()
        self.streams: set[str] = set()
        """The streams whose state the running process holds."""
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

    async def ask(self, request: Request) -> Reply:
        await self.start()
        try:
            reply = await self._exchange(request)
        except RequestFailed as error:
            log.warning("%s; another takes over its streams", error)
            self._on_loss()
            raise
        if reply.fault:
            self.streams.discard(request.stream)
            raise RequestFailed(reply.fault)
        return reply

    def close(self) -> None:
        self._kill()
        self._thread.close()

    async def _exchange(self, request: Request | None) -> Reply:
        try:
            reply = await self._thread.run(self._round_trip, request)
        except TimeoutError:
            self._kill()
            raise RequestFailed(f"the monitor process gave no answer in {self._timeout} s") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._kill(grace=1.0)
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise ProcessDied(f"the monitor process died with {how}") from None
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
        self.streams.clear()
        if child is None:
            return 0
        with suppress(subprocess.TimeoutExpired):
            child.wait(grace)
        child.kill()
        status = child.wait()
        self._link.close()
        return status
