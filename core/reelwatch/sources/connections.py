"""Opens the sources that push their video: RTSP, RTMP, SRT, UDP, RTP, endless HTTP and standard input."""

import os
import re
import select
import shutil
import subprocess
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress

import av

from reelwatch.model.errors import VideoError
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import STDIN, scheme, tls_options
from reelwatch.sources.rtp import transport_stream
from reelwatch.sources.source import Source
from reelwatch.sources.web_file import WebFile, without_location
from reelwatch.video.containers import Containers, open_flow
from reelwatch.video.multiplex import Multiplex

SCHEMES = "rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "rtp"

_STDIN_FORMATS = "mpegts,mpeg,flv,mov,mp4,matroska,webm,nut,h264,hevc"
"""None of these can name another file or address."""
_PROBE = {"analyzeduration": "1000000", "fpsprobesize": "0"}
_CHUNK_BYTES = 1 << 16


class WebFeed:
    """Endless MPEG-TS over HTTP. Providers count connections, so the one that showed what it is is used first."""

    def __init__(self, first: WebFile, url: str, fetcher: Fetcher) -> None:
        self._unused, self._url, self._fetcher = [first], url, fetcher

    def chunks(self) -> Generator[bytes, None, None]:
        """One connection."""
        try:
            with closing(self._unused.pop() if self._unused else WebFile(self._url, self._fetcher)) as web:
                yield from web.chunks()
        except VideoError as error:
            raise VideoError(without_location(error)) from None


def check_usable(source: str) -> None:
    """Refuse at once what no retry would put right."""
    if scheme(source) == "srt" and "srt" not in _ffmpeg_protocols():
        raise VideoError("SRT sources need the ffmpeg program on PATH, built with libsrt")
    if source == STDIN and os.isatty(0):
        raise VideoError("standard input is a terminal; pipe video into it")


def connect(
    source: Source, timeout: float, check: Callable[[], None], multiplex: Multiplex, web: WebFeed | None
) -> Containers:
    """One connection. `check` is called as bytes come, and may raise."""
    location = source.location
    if scheme(location).startswith(("rtsp", "rtmp")):
        options = {"protocol_whitelist": "rtmp,rtmps,rtp,udp,tcp,tls", "rtmp_enhanced_codecs": "hvc1,av01,vp09"}
        options |= {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video+audio"} | tls_options()
        url = _url(location)
        with av.open(url, container_options=options | _PROBE, timeout=timeout, metadata_errors="replace") as container:
            yield container
        return
    piped = location == STDIN
    receive = _srt if scheme(location) == "srt" else _udp
    with closing(web.chunks() if web else _stdin() if piped else receive(location, timeout)) as chunks:
        options = {"format_whitelist": _STDIN_FORMATS} | _PROBE
        yield from open_flow(_checked(chunks, check), multiplex, options, None if piped else "mpegts")


def _checked(chunks: Iterator[bytes], check: Callable[[], None]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        check()


def _url(source: str) -> str:
    """FFmpeg knows schemes in lower case only."""
    return scheme(source) + source[source.index("://") :]


def _stdin() -> Generator[bytes, None, None]:
    while select.select([0], [], []) and (chunk := os.read(0, _CHUNK_BYTES)):
        yield chunk


def _udp(source: str, timeout: float) -> Generator[bytes, None, None]:
    options = {"protocol_whitelist": "udp", "raw_packet_size": str(_CHUNK_BYTES), "probesize": "32"}
    options |= {"buffer_size": str(8 << 20), "fifo_size": str((32 << 20) // 188), "overrun_nonfatal": "1"}
    url = "udp" + source[source.index("://") :]
    with av.open(url, "r", "data", container_options=options, timeout=timeout) as datagrams:
        yield from transport_stream(map(bytes, datagrams.demux()))


def _srt(source: str, timeout: float) -> Generator[bytes, None, None]:
    """PyAV is built without SRT, so the ffmpeg program passes the bytes on. What it says would quote the URL."""
    command = ["ffmpeg", "-nostdin", "-loglevel", "quiet", "-probesize", "32", "-f", "lavfi", "-graph_file", "pipe:0"]
    command += ["-i", "srt", "-c", "copy", "-flush_packets", "1", "-f", "u8", "pipe:1"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0) as relay:
        kill = weakref.finalize(relay, relay.kill)  # at exit too
        assert relay.stdin and relay.stdout
        with suppress(BrokenPipeError), relay.stdin:
            relay.stdin.write(_relay_graph(source, timeout))
        heard = False
        try:
            while select.select([relay.stdout], [], [], timeout)[0]:
                if not (chunk := os.read(relay.stdout.fileno(), _CHUNK_BYTES)):
                    if heard:
                        return
                    raise VideoError("cannot connect (no answer, or the stream id or passphrase was refused)")
                heard = True
                yield chunk
            raise TimeoutError
        finally:
            kill()


def _relay_graph(source: str, timeout: float) -> bytes:
    """A filter graph that reads a URL's bytes as 8-bit sound, which leaves them as they are.

    Other users can read a process's arguments. A graph can come through a pipe, and so keeps the URL out of them.
    """
    patience = round(2e6 * timeout)  # with these the relay ends by itself even if this process is killed
    url = f"{_url(source)}{'&' if '?' in source else '?'}timeout={patience}&listen_timeout={patience}"
    for _ in ("as an option", "as part of a graph"):
        url = re.sub(r"\W", r"\\\g<0>", url)
    return os.fsencode(f"amovie=format_name=u8:format_opts=probesize=32:filename={url}")  # or 50 kB are held back


def _ffmpeg_protocols() -> list[str]:
    if not shutil.which("ffmpeg"):
        return []
    return subprocess.run(["ffmpeg", "-protocols"], capture_output=True, text=True, check=False).stdout.split()
