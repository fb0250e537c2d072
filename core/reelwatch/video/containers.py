"""Opens files, segments and flows of bytes for demuxing."""

import io
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard

from reelwatch.video.multiplex import Multiplex, finds_step

SEGMENT_FORMATS = "mpegts,mov,mp4,matroska,webm,nut,flv,avi,gif"
"""None of these can name another file or address."""

Containers = Generator[InputContainer, None, None]
"""A source in turn: a new container wherever a transport stream's video changes. Each is closed before the next."""

_CHUNK_BYTES = 1 << 18
_SNIFFED_BYTES = 2048
_PARSING_ONLY = {"skip_frame": "all"}
"""Probing then parses the first frames without decoding them."""


def open_segment(data: bytes, *, sound: bool = False) -> InputContainer:
    """Without `sound`, its sound is not probed and its packets are passed over."""
    options = _PARSING_ONLY | {"format_whitelist": SEGMENT_FORMATS, "protocol_whitelist": "none", "fpsprobesize": "0"}
    options |= {"analyzeduration": "1", "skip_estimate_duration_from_pts": "1"}  # the packets will tell
    # FFmpeg knows LATM only by its frames, which may begin anywhere in the segment.
    whole = {"analyzeduration": str(600 * av.time_base), "probesize": str(len(data) + 32)}
    options |= whole if sound else {"codec_whitelist": _video_decoders()}
    container = av.open(io.BytesIO(Multiplex().narrowed(data)), "r", options=options, metadata_errors="replace")
    for track in () if sound else container.streams.audio:
        track.discard = Discard.all
    return container


def open_stored(source: Path | bytes, multiplex: Multiplex | None = None, *, sound: bool = False) -> Containers:
    """A file, or a segment's bytes."""
    if isinstance(source, bytes):
        with open_segment(source, sound=sound) as container:
            yield container
        return
    if source.is_fifo():  # its bytes can be read only once
        yield from open_flow(_chunks(source), multiplex or Multiplex(), {})
        return
    options = _PARSING_ONLY | {"protocol_whitelist": "file"}
    with av.open(f"file:{source}", "r", options=options, metadata_errors="replace") as container:
        if container.format.name != "mpegts":
            yield container
            return
    yield from open_flow(_chunks(source), multiplex or Multiplex(), _PARSING_ONLY, "mpegts")


def open_flow(
    chunks: Iterator[bytes], multiplex: Multiplex, options: dict[str, str], kind: str | None = None
) -> Containers:
    """Bytes as they come, in the format `kind` or in the one that they turn out to have."""
    if kind is None:
        head = b""
        while len(head) < _SNIFFED_BYTES and (chunk := next(chunks, None)):
            head += chunk
        chunks, kind = chain([head], chunks), "mpegts" if finds_step(head[:_SNIFFED_BYTES]) else None
    flow = _Flow(multiplex.read(chunks) if kind == "mpegts" else chunks)
    while flow.resume():
        try:
            container = av.open(flow, "r", kind, options | {"protocol_whitelist": "none"}, metadata_errors="replace")
        except (av.FFmpegError, EOFError) as error:
            if flow.changed:  # too little lay between two changes
                continue
            raise flow.error or error from None
        with container:
            yield container
    if flow.error:
        raise flow.error


class _Flow:
    """A file to read that ends early at each None among its chunks."""

    def __init__(self, chunks: Iterator[bytes | None]) -> None:
        self._chunks, self._ready = chunks, io.BytesIO()
        self.changed = True
        self.error: Exception | None = None
        """What ended the flow. It is kept from the demuxer, which then gives up the packets that it holds."""

    def read(self, size: int) -> bytes:
        while not ((data := self._ready.read(size)) or self.changed or self.error):
            try:
                chunk = next(self._chunks)
            except StopIteration:
                break
            except Exception as error:
                self.error = error
            else:
                self._ready, self.changed = io.BytesIO(chunk or b""), chunk is None
        return data

    def resume(self) -> bool:
        """Whether more follows what has been read."""
        changed, self.changed = self.changed, False
        return changed


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


@cache
def _video_decoders() -> str:
    codecs = []
    for name in av.codecs_available:
        with suppress(ValueError):
            codecs.append(av.Codec(name))
    return ",".join(codec.name for codec in codecs if codec.type == "video")
