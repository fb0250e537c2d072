"""The media playlists of one HLS source, each as it was last loaded."""

import time
from collections.abc import Callable, Mapping
from math import inf

from reelwatch.model.errors import VideoError
from reelwatch.sources.http import Fetcher
from reelwatch.sources.locations import describe, is_remote, resolve
from reelwatch.sources.master import MasterPlaylist, Variant
from reelwatch.sources.playlist import MediaPlaylist, dated_back, is_playlist, parse_playlist, whole_lines
from reelwatch.sources.tags import MAX_PLAYLIST_BYTES

LOCAL_POLL_SECONDS = 0.1


class Listing:
    """One variant's media playlist. It is empty until it has been loaded."""

    def __init__(self, fetcher: Fetcher, master: MasterPlaylist, rank: int, source: str | None = None) -> None:
        """`source` is where the playlist lies, if no master playlist named it."""
        self.master, self.rank, self.variant = master, rank, master.variants[rank]
        self.playlist = MediaPlaylist("", 0, [], 1, False, None)
        self.moving = False
        """Whether it grew between its last two loads, and those were close together."""
        self.loaded_at = -inf
        self._fetcher, self._source = fetcher, source
        self._data = b""
        self._grew = True

    def load(self) -> None:
        recent = bool(self._data) and time.monotonic() - self.loaded_at < 4 * self.playlist.target_seconds
        self.loaded_at, self._grew, self.moving = time.monotonic(), False, False
        source = self._source or resolve(self.master.location, self.variant.uri)
        data, location = self._fetcher.read(source, limit=MAX_PLAYLIST_BYTES)
        if self._data and not is_playlist(data):  # it is empty while a packager rewrites it in place
            return
        if (data, location) != (self._data, self.playlist.location):
            self.keep(data, parse_playlist(whole_lines(data), location, self.master.variables))
            self.moving = recent and self._grew

    def keep(self, data: bytes, playlist: MediaPlaylist | MasterPlaylist) -> None:
        if isinstance(playlist, MasterPlaylist):
            raise VideoError(f"{describe(playlist.location)}: a master playlist stands where a media playlist should")
        self._grew = playlist.end_number != self.playlist.end_number
        was_live = self._data and not self.playlist.ended
        self.playlist, self._data = dated_back(playlist) if was_live or not playlist.ended else playlist, data

    def wait(self) -> float:
        """The seconds until it should be loaded again (RFC 8216, 6.3.4)."""
        if self._data and not is_remote(self.playlist.location):
            return LOCAL_POLL_SECONDS
        return max(self.loaded_at + self.playlist.target_seconds / (1 if self._grew else 2) - time.monotonic(), 0)

    def sound_opener(self, number: int) -> "Opener":
        """What opens this one of the variant's sound renditions."""
        return open_listings


Opener = Callable[[str, Fetcher, Mapping[str, str]], list[Listing]]
"""Does what `open_listings` does, for a source of its own kind."""


def open_listings(source: str, fetcher: Fetcher, imports: Mapping[str, str]) -> list[Listing]:
    """A master playlist's variants, the best first and none loaded, or else the one media playlist, loaded."""
    began = time.monotonic()
    data, location = fetcher.read(source, limit=MAX_PLAYLIST_BYTES)
    playlist = parse_playlist(whole_lines(data), location, imports)
    if isinstance(playlist, MasterPlaylist):
        return [Listing(fetcher, playlist, rank) for rank in range(len(playlist.variants))]
    listing = Listing(fetcher, MasterPlaylist(location, [Variant(source)], imports), 0, source)
    listing.keep(data, playlist)
    listing.loaded_at = began
    return [listing]
