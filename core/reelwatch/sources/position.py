"""How far an HLS source has been read, across its variants and from one run to the next."""

import time
from collections.abc import Callable

from reelwatch.sources import joining
from reelwatch.sources.bookmark import Bookmarks
from reelwatch.sources.cursor import PlaylistCursor
from reelwatch.sources.joining import Join
from reelwatch.sources.listing import Listing
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist
from reelwatch.sources.source import Source


class Position:
    def __init__(self, source: Source, checksum: Callable[[MediaPlaylist, ListedSegment], int | None]) -> None:
        self._bookmarks, self._checksum = Bookmarks(source.location), checksum
        self.resumed = self._bookmarks.read(source.bookmark)
        """Where the last run stopped."""
        self.cursor = PlaylistCursor(checksum, self.resumed)
        self.rank: int | None = None
        """Of the variant that the cursor is in."""
        self.was_live = False
        self._target = 0.0
        self._from_start, self._started_at = source.from_start, time.monotonic()
        self._seen_empty: set[int] = set()

    def note(self, listing: Listing) -> None:
        """This playlist is about to be read."""
        self.was_live |= not listing.playlist.ended
        if self.resumed and not self.was_live:  # a recording is read whole
            self.resumed, self.cursor = None, PlaylistCursor(self._checksum, None)
        if not listing.playlist.entries:
            self._seen_empty.add(listing.rank)
        if listing.rank == self.rank:
            self._target = listing.playlist.target_seconds

    def locate(self, listing: Listing) -> Join | None:
        """Where the stream goes on in a playlist. None if it does not list that yet."""
        playlist, cursor = listing.playlist, self.cursor
        if not playlist.entries:
            return None
        if listing.rank == self.rank:
            return Join(max(cursor.number, playlist.first_number)) if cursor.number < playlist.end_number else None
        if not self.was_live:
            return joining.in_recording(playlist, cursor.seconds)
        place = self.resumed if self.rank is None else cursor.place(self.rank, self._target)
        if place is None:
            return self._first(listing)
        if place.rank == listing.rank:
            return joining.after_restart(playlist, place, lambda entry: self._checksum(playlist, entry))
        return joining.from_other_variant(playlist, place, listing.moving)

    def enter(self, listing: Listing, number: int) -> None:
        self.rank, self._target = listing.rank, listing.playlist.target_seconds
        self.cursor.join(number)

    def bookmark(self) -> bytes | None:
        """None in a recording."""
        place = self.cursor.place(self.rank or 0, self._target)
        return self._bookmarks.write(place) if place else None

    def _first(self, listing: Listing) -> Join:
        playlist = listing.playlist
        if self._from_start or listing.rank in self._seen_empty:
            return joining.at_offset(playlist, -1)
        start = playlist.start if listing.master.start is None else listing.master.start
        return joining.near_edge(playlist, start, time.monotonic() - self._started_at)
