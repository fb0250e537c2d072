"""Tells what a path or a web address holds, by its suffix or else by its first bytes."""

import re
from pathlib import Path
from typing import Literal

from reelwatch.model.errors import VideoError
from reelwatch.sources.dash.markup import is_manifest
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import UnreachableError, is_remote
from reelwatch.sources.playlist import is_playlist
from reelwatch.sources.web_file import HEAD_BYTES, WebFile

Kind = Literal["file", "hls", "dash"]

_BY_SUFFIX: dict[str, Kind] = {"m3u8": "hls", "m3u": "hls", "mpd": "dash"}
_LIVE_SUFFIXES = "", "ts", "mpegts", "php", "cgi", *_BY_SUFFIX


def recognise(location: str, fetcher: Fetcher) -> Kind | WebFile:
    """Video on a web server comes back open, so that it need not be asked for twice."""
    if kind := _BY_SUFFIX.get(_suffix(location)):
        return kind
    if is_remote(location):
        web = WebFile(location, fetcher)
        if kind := listing_kind(web.head):
            web.close()
        return kind or web
    if Path(location).is_fifo():  # looking would use up its bytes
        return "file"
    head, _ = fetcher.read(location, range(HEAD_BYTES))
    if not head:
        raise VideoError(f"{location}: the file is empty")
    return listing_kind(head) or "file"


def listing_kind(head: bytes) -> Kind | None:
    """None unless a file that begins so lists segments."""
    return "hls" if is_playlist(head) else "dash" if is_manifest(head) else None


def may_come_up(location: str, error: VideoError) -> bool:
    """Whether a source that has never been read is worth another try, as a live one that is down."""
    return isinstance(error, UnreachableError) and _suffix(location) in _LIVE_SUFFIXES


def _suffix(location: str) -> str:
    """In lower case, with no dot. The end of a path such as /udp/239.0.0.1:5000 is none."""
    path = re.split("[?#;]", location.partition("://")[2].partition("/")[2])[0] if is_remote(location) else location
    found = re.search(r"\.(3?[a-z][a-z0-9]{0,5})$", path.lower())
    return found[1] if found else ""
