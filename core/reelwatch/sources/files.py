"""Opens a video file, on disk or on a web server."""

from pathlib import Path

import av

from reelwatch.model.errors import VideoError
from reelwatch.sources.source import Source
from reelwatch.sources.web_file import WebFile
from reelwatch.video.containers import Containers, open_flow, open_stored
from reelwatch.video.multiplex import Multiplex


def open_file(source: Source, multiplex: Multiplex, web: WebFile | None) -> Containers:
    """`web` is the source, opened, if it is a URL."""
    if web is None:
        yield from open_stored(Path(source.location), multiplex)
    elif web.is_transport_stream or not web.seekable():
        yield from open_flow(web.chunks(), multiplex, {})
    else:
        file = _Quiet(web)
        try:
            container = av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace")
        except (av.FFmpegError, EOFError) as error:
            raise file.error or error from None
        with container:
            yield container
        if file.error:
            raise file.error


class _Quiet:
    """Ends where a web file fails, so that the demuxer gives up the packets that it holds."""

    def __init__(self, web: WebFile) -> None:
        self._web, self.seek, self.tell = web, web.seek, web.tell
        self.error: VideoError | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.error else self._web.read(size)
        except VideoError as error:
            self.error = error
            return b""
