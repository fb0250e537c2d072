"""Follows an HLS playlist and passes its segments on as they are, without opening them."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

from reelwatch.errors import VideoError
from reelwatch.video.locations import Fetcher, MissingError, describe, is_remote, resolve
from reelwatch.video.playlist import Entry, MasterPlaylist, MediaPlaylist, Resource, is_playlist, parse_playlist
from reelwatch.video.segment import Segment

log = logging.getLogger(__name__)

LOCAL_POLL_SECONDS = 0.1
STALE_SEGMENTS = 3
"""A cache may serve a playlist this many segments old. One that is further back comes from a restarted packager."""


def follow_playlist(source: str, stream: str, fetcher: Fetcher) -> Iterator[Segment]:
    """Every segment from the first that is listed until the playlist ends. One that is missing leaves a gap."""
    timeline = _Timeline()
    loader = _Loader(fetcher)
    discontinuity = False
    found = False
    for playlist, location in _versions(source, fetcher):
        for entry in timeline.unread(playlist):
            discontinuity |= entry.discontinuity or timeline.restarted
            if data := loader.load(entry, location):
                yield Segment(
                    stream,
                    timeline.sequence,
                    data,
                    start=timeline.seconds,
                    wall_time=entry.wall_time,
                    discontinuity=discontinuity,
                )
                discontinuity, found = False, True
            timeline.advance(entry)
    if not found:
        cause = f"none of its {timeline.sequence} segments is there" if timeline.sequence else "it lists no segments"
        raise VideoError(f"{describe(source)}: {cause}")


def _versions(source: str, fetcher: Fetcher) -> Iterator[tuple[MediaPlaylist, str]]:
    """The media playlist each time it changes, with the location that its URIs are relative to."""
    loaded_at = time.monotonic()
    data, location = fetcher.read(source)
    playlist = parse_playlist(_whole_lines(data), location)
    if isinstance(playlist, MasterPlaylist):
        source = resolve(location, playlist.rendition)
        data, location = fetcher.read(source)
        playlist = parse_playlist(_whole_lines(data), location)
    parsed = _whole_lines(data)
    while isinstance(playlist, MediaPlaylist):
        yield playlist, location
        if playlist.ended:
            return
        wait, fresh = playlist.target_seconds, parsed
        while fresh == parsed or not is_playlist(fresh):  # empty while a packager rewrites it in place
            time.sleep(max(loaded_at + wait - time.monotonic(), 0) if is_remote(source) else LOCAL_POLL_SECONDS)
            loaded_at, wait = time.monotonic(), playlist.target_seconds / 2  # RFC 8216, 6.3.4
            before = data
            data, location = fetcher.read(source)
            fresh = data if data == before else _whole_lines(data)
        parsed = fresh
        playlist = parse_playlist(parsed, location)
    raise VideoError(f"{describe(source)}: a master playlist stands where a media playlist should")


def _whole_lines(data: bytes) -> bytes:
    """A live playlist without a last line that may be half written."""
    if b"#EXT-X-ENDLIST" in data or b"#EXT-X-STREAM-INF" in data:
        return data
    return data[: data.rfind(b"\n") + 1] or data


@dataclass(slots=True)
class _Timeline:
    """Where the next entry lies, in the playlist's numbering and in the stream's."""

    number: int | None = None
    sequence: int = 0
    seconds: float = 0.0
    wall_time: float | None = None
    restarted: bool = False

    def unread(self, playlist: MediaPlaylist) -> list[Entry]:
        """The entries still to be read. Those that left the playlist unread become a gap."""
        first, entries = playlist.first_number, playlist.entries
        if not entries:
            return []
        if self.number is None:
            self.number = first
        elif first + len(entries) < self.number - STALE_SEGMENTS:
            self.number, self.restarted = first, True
        elif first > self.number:
            missed = first - self.number
            if self.wall_time is not None and entries[0].wall_time is not None:
                self.seconds += max(entries[0].wall_time - self.wall_time, 0)
            else:
                self.seconds += missed * sum(entry.seconds for entry in entries) / len(entries)
            self.number = first
            self.sequence += missed
        return entries[self.number - first :]

    def advance(self, entry: Entry) -> None:
        self.number = (self.number or 0) + 1
        self.sequence += 1
        self.seconds += entry.seconds
        self.wall_time = None if entry.wall_time is None else entry.wall_time + entry.seconds
        self.restarted = False


class _Loader:
    """Fetches entries, and the header that they share only once."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._header: Resource | None = None
        self._header_data = b""

    def load(self, entry: Entry, playlist: str) -> bytes:
        """The entry as video that decodes on its own, or nothing if it is missing."""
        if entry.absent:
            return b""
        if entry.header != self._header:
            self._header_data = self._read(entry.header, playlist) if entry.header else b""
            self._header = entry.header
        try:
            media = self._read(entry.media, playlist)
        except MissingError as error:
            log.warning("%s; %.1f s of the stream go unwatched", error, entry.seconds)
            return b""
        return self._header_data + media

    def _read(self, resource: Resource, playlist: str) -> bytes:
        location = resolve(playlist, resource.uri)
        data, _ = self._fetcher.read(location, resource.span)
        if not data:
            raise MissingError(f"{describe(location)}: the file is empty")
        return data
