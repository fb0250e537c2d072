"""Follows an HLS playlist and passes its segments on as they are, without opening them."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources.cursor import PlaylistCursor
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import MissingError, describe, is_remote, resolve
from reelwatch.sources.playlist import (
    ListedSegment,
    MasterPlaylist,
    MediaPlaylist,
    Resource,
    is_playlist,
    parse_playlist,
)
from reelwatch.sources.source import Source

log = logging.getLogger(__name__)

LOCAL_POLL_SECONDS = 0.1
STALLED_TARGETS = 3
"""A live playlist may go this many target durations without a new segment, if that is longer than the timeout."""


class PlaylistReader:
    """One playlist. Its sequence numbers and stream time run on from each attempt to the next.

    Each time a master playlist is read, `on_master` is given its location and the URIs of its sound.
    """

    def __init__(
        self, source: Source, stream: str, fetcher: Fetcher, on_master: Callable[[str, list[str]], None] | None = None
    ) -> None:
        self._on_master = on_master
        self._source, self._stream, self._fetcher = source.location, stream, fetcher
        self._location = source.location
        """What the media playlist's URIs are relative to."""
        self._cursor = PlaylistCursor(self._checksum)
        self._header: Resource | None = None
        self._header_data = b""
        self._discontinuity = self._found = False
        self._delivered_at = 0.0
        self.live: bool | None = None
        """Whether the playlist was still growing when last read. None until it has been read."""

    def segments(self) -> Iterator[Segment]:
        """Every unread segment until the playlist ends. One that is missing leaves a gap."""
        cursor = self._cursor
        self._delivered_at = time.monotonic()
        for playlist in self._versions():
            self.live = not playlist.ended
            for entry in cursor.unread(playlist):
                self._discontinuity |= entry.discontinuity or cursor.restarted
                if entry.discontinuity or cursor.restarted:
                    self._header = None  # a restarted packager may write another under the same name
                media = self._load(entry)
                if media:
                    yield Segment(
                        self._stream,
                        cursor.sequence,
                        self._header_of(entry) + media,
                        start=cursor.seconds,
                        wall_time=cursor.wall_time(entry),
                        discontinuity=self._discontinuity,
                    )
                    self._discontinuity, self._found, self._delivered_at = False, True, time.monotonic()
                cursor.advance(entry, zlib.crc32(media) if media else None)
        if not self._found:
            count = cursor.sequence
            cause = f"none of its {count} segments is there" if count else "it lists no segments"
            raise VideoError(f"{describe(self._source)}: {cause}")

    def _versions(self) -> Iterator[MediaPlaylist]:
        """The media playlist each time it changes."""
        source, loaded_at = self._source, time.monotonic()
        data, self._location = self._fetcher.read(source)
        playlist = parse_playlist(_whole_lines(data), self._location)
        if isinstance(playlist, MasterPlaylist):
            source = resolve(self._location, playlist.rendition)
            if self._on_master:
                self._on_master(self._location, playlist.sound)
            data, self._location = self._fetcher.read(source)
            playlist = parse_playlist(_whole_lines(data), self._location)
        parsed = _whole_lines(data)
        while isinstance(playlist, MediaPlaylist):
            yield playlist
            if playlist.ended:
                return
            wait, fresh = playlist.target_seconds, parsed
            patience = max(self._fetcher.timeout, STALLED_TARGETS * playlist.target_seconds)
            while fresh == parsed or not is_playlist(fresh):  # empty while a packager rewrites it in place
                if time.monotonic() - self._delivered_at > patience:
                    raise VideoError(f"{describe(self._source)}: no new segment for {patience:g} s")
                self._pause(max(loaded_at + wait - time.monotonic(), 0) if is_remote(source) else LOCAL_POLL_SECONDS)
                loaded_at, wait = time.monotonic(), playlist.target_seconds / 2  # RFC 8216, 6.3.4
                before = data
                data, self._location = self._fetcher.read(source)
                fresh = data if data == before else _whole_lines(data)
            parsed = fresh
            playlist = parse_playlist(parsed, self._location)
        raise VideoError(f"{describe(source)}: a master playlist stands where a media playlist should")

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def _load(self, entry: ListedSegment) -> bytes:
        """The entry's media, or nothing if it is missing."""
        if entry.absent:
            return b""
        self._header_of(entry)
        try:
            return self._read(entry.media)
        except MissingError as error:
            self._miss(entry, error)
            return b""

    def _miss(self, entry: ListedSegment, error: VideoError) -> None:
        log.warning("%s; %.1f s of the stream go unwatched", error, entry.seconds)

    def _header_of(self, entry: ListedSegment) -> bytes:
        """What must go before the entry's media. Entries share it, so it is fetched only once."""
        if entry.header and entry.header != self._header:
            self._header_data, self._header = self._read(entry.header), entry.header
        return self._header_data if entry.header else b""

    def _checksum(self, entry: ListedSegment) -> int | None:
        try:
            return zlib.crc32(self._read(entry.media))
        except MissingError:
            return None

    def _read(self, resource: Resource) -> bytes:
        location = resolve(self._location, resource.uri)
        data, _ = self._fetcher.read(location, resource.span)
        if not data:
            raise MissingError(f"{describe(location)}: the file is empty")
        return data


def _whole_lines(data: bytes) -> bytes:
    """A live playlist without a last line that may be half written."""
    if b"#EXT-X-ENDLIST" in data or b"#EXT-X-STREAM-INF" in data:
        return data
    return data[: data.rfind(b"\n") + 1] or data
