"""One URL's bytes as a file to read: it seeks by ranges, and resumes a download that breaks off."""

import io
import time
from collections.abc import Iterator
from contextlib import ExitStack

from reelwatch.model.errors import VideoError
from reelwatch.sources.http import Fetcher, Reply, check_on_air
from reelwatch.sources.locations import UnreachableError
from reelwatch.video.multiplex import finds_step

HEAD_BYTES = 2048
RESUME_PAUSES = 0.0, 0.5, 2.0
"""The seconds before each try to resume, counted anew whenever bytes come."""

_CHUNK_BYTES = 1 << 18
_SKIPPED_BYTES = 1 << 19
"""Reading on this far is cheaper than another request."""
_MAX_RESTARTS = 16
"""Where ranges are not honoured, each step back downloads the file from its start."""
_ENDLESS_BYTES = 1 << 40
"""Some servers of live video state a length that is never reached."""


class WebFile:
    """Connects at once and looks at the first bytes, which are still there to be read.

    Errors of later reads do not name the URL.
    """

    def __init__(self, url: str, fetcher: Fetcher) -> None:
        self._url, self._fetcher, self._connection = url, fetcher, ExitStack()
        self._position = self._restarts = 0
        try:
            reply = self._connect()
            self.head = b""
            while len(self.head) < HEAD_BYTES and (chunk := next(reply.chunks, b"")):
                self.head += chunk
            check_on_air(self.head, url)
        except BaseException:
            self.close()
            raise
        self.size = reply.size if reply.size and reply.size < _ENDLESS_BYTES else None
        self._ranges, self._ready = reply.seekable, self.head

    @property
    def is_transport_stream(self) -> bool:
        return self.head[4:8] != b"ftyp" and finds_step(self.head[:HEAD_BYTES])

    def close(self) -> None:
        self._connection.close()
        self._chunks: Iterator[bytes] | None = None

    def chunks(self) -> Iterator[bytes]:
        while chunk := self.read(_CHUNK_BYTES):
            yield chunk

    def read(self, size: int) -> bytes:
        while not self._ready_at <= self._position < self._ready_at + len(self._ready):
            if (self.size is not None and self._position >= self.size) or not self._fill():
                return b""
        start = self._position - self._ready_at
        data = self._ready[start : start + size]
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        """An MP4 may have its index at its end, which is worth a second download."""
        return self.size is not None and (self._ranges or self.head[4:8] == b"ftyp")

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size or 0)[whence], 0)
        return self._position

    def tell(self) -> int:
        return self._position

    def _connect(self) -> Reply:
        self.close()
        reply = self._connection.enter_context(self._fetcher.open(self._url, self._position))
        self._chunks, self._ready, self._ready_at = reply.chunks, b"", self._position
        return reply

    def _fill(self) -> bool:
        """Takes the next chunk on the way to the position. False at the end of a file that has no stated size."""
        ahead = self._position - self._ready_at - len(self._ready)
        if ahead < 0 or (ahead > _SKIPPED_BYTES and self._ranges):
            self.close()
            self._restarts += not self._ranges
            if self._restarts > _MAX_RESTARTS:
                raise VideoError("must be read out of order, and its server does not honour byte ranges")
        pauses = iter(RESUME_PAUSES if self.size else ())
        while True:
            try:
                if self._chunks is None and self._connect().size not in (self.size, None):
                    raise VideoError("was changed on the server while it was read")
                chunk = next(self._chunks or iter(()), b"")
                if chunk or self.size is None:
                    self._ready, self._ready_at = chunk, self._ready_at + len(self._ready)
                    return bool(chunk)
                cause = "the server sent no more"
            except UnreachableError as error:
                cause = without_location(error)
            self.close()
            if (pause := next(pauses, None)) is None:
                broken = f"the download broke off at byte {self._position:,} of {self.size or 0:,}: {cause}"
                raise VideoError(broken if self.size else cause)
            time.sleep(pause)


def without_location(error: VideoError) -> str:
    """The cause alone, from an error of a Fetcher that begins with its URL."""
    location, _, cause = str(error).partition(": ")
    return cause if "://" in location and cause else str(error)
