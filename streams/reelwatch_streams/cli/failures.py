"""What the machine refuses a command, such as room for its output or another open file, said in one line."""

import errno
import io
import logging
import math
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from reelwatch.model.errors import ReelwatchError

_NO_FILES = os.strerror(errno.EMFILE)


class _ClientErrors(logging.Handler):
    """A Kafka client that cannot open a socket says why only in its log, and raises as if the broker were away."""

    _no_files_at = -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        if _NO_FILES in record.getMessage():
            self._no_files_at = time.monotonic()

    def lately_out_of_files(self) -> bool:
        return time.monotonic() - self._no_files_at < 60


client_errors = _ClientErrors()


class _Stdout(io.RawIOBase):
    """Its failures are not OSErrors, which would be taken for those of a source, the broker or the catalog."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.discarding = False

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.discarding else os.write(self._descriptor, data)
        except OSError as error:
            raise ReelwatchError(f"cannot write to standard output: {error.strerror}") from error


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Whatever prints, a write that fails raises ReelwatchError. So does one to a standard output that is closed."""
    real = sys.__stdout__
    if sys.stdout is not real:  # whoever runs the command is capturing it
        yield
        return
    raw = _Stdout(real.fileno() if real else -1)
    encoding = real.encoding if real else None
    sys.stdout = checked = io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)
    try:
        yield
    except SystemExit as ending:  # click ends even a success this way
        if not ending.code:
            checked.flush()
        raise
    finally:
        with suppress(ReelwatchError):
            checked.flush()
        sys.stdout, raw.discarding = real, True  # or Python would try again on its way out, with a traceback


def explain(error: BaseException) -> str | None:
    """The line to end a command with, or None if the error is a bug and deserves its traceback."""
    if client_errors.lately_out_of_files() or any(_NO_FILES in str(link) for link in _chain(error)):
        # It shows as a failed import, socket or catalog, none of which is at fault.
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        return f"too many open files: the limit is {limit}; raise it with `ulimit -n`"
    if isinstance(error, ReelwatchError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
