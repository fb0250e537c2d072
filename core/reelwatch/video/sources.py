"""Turns a source, which is a video file or an HLS playlist, into segments."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from reelwatch.errors import VideoError
from reelwatch.video.hls import follow_playlist
from reelwatch.video.locations import Fetcher, describe, is_remote
from reelwatch.video.playlist import is_playlist
from reelwatch.video.remux import cut_segments
from reelwatch.video.segment import Segment


def stream_name(source: str) -> str:
    """The name that a stream has unless it is given one: its source's stem, or a bare URL's host."""
    if "://" not in source:
        return Path(source).stem
    host, _, path = describe(source).partition("://")[2].partition("/")
    return PurePosixPath(unquote(path)).stem or host


def read_segments(source: str, stream: str | None = None) -> Iterator[Segment]:
    """The segments of a file or playlist, given as a path or an http(s) URL. Blocks while a live one has no more.

    Raises VideoError if the source cannot be read or holds no video.
    """
    if "://" in source and not is_remote(source):
        raise VideoError(f"{describe(source)}: a source must be a path or an http(s) URL")
    stream = stream or stream_name(source)
    with closing(Fetcher()) as fetcher:
        if _names_playlist(source, fetcher):
            yield from follow_playlist(source, stream, fetcher)
        else:
            yield from cut_segments(source, stream)


def _names_playlist(source: str, fetcher: Fetcher) -> bool:
    if describe(source).lower().endswith((".m3u8", ".m3u")):
        return True
    if not is_remote(source) and Path(source).is_fifo():  # looking would use up its bytes
        return False
    head, _ = fetcher.read(source, range(64))
    if not head:
        raise VideoError(f"{describe(source)}: the file is empty")
    return is_playlist(head)
