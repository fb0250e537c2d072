"""Chooses the variant of an HLS source that is read, and another when that one fails."""

import logging
import time
from contextlib import suppress
from math import inf
from typing import NamedTuple

from reelwatch.model.errors import VideoError
from reelwatch.sources.joining import Join
from reelwatch.sources.listing import Listing
from reelwatch.sources.locations import MissingError, UnreachableError, describe, is_remote
from reelwatch.sources.media import Media, MediaLoader
from reelwatch.sources.playlist import ListedSegment
from reelwatch.sources.position import Position

log = logging.getLogger(__name__)


class Rescued(NamedTuple):
    """The next segment, already downloaded, and its place in the playlist that had it."""

    join: Join
    media: Media


class Variants:
    """It keeps to a variant for as long as that works."""

    def __init__(self, listings: list[Listing], position: Position, loader: MediaLoader) -> None:
        """Raises VideoError if no variant's playlist can be read."""
        self._listings, self._position, self._loader = listings, position, loader
        self._broken: set[int] = set()
        """The ranks of the playlists that failed when they were last loaded."""
        self.current = next((listing for listing in listings if listing.rank == position.rank), listings[0])
        if self.current.loaded_at == -inf:
            self.reload()

    def reload(self) -> None:
        """Load the current playlist, or else change to the best other that loads."""
        try:
            self.current.load()
        except VideoError as error:
            errors = [error]
            for other in self._others():
                try:
                    other.load()
                except VideoError as also:
                    errors.append(also)
                    continue
                over = other.playlist.ended and self._position.was_live and not self._position.locate(other)
                if not over:  # a backup that ended long ago must not end the stream
                    self._change(other, error)
                    return
            raise next((each for each in errors if isinstance(each, UnreachableError)), error) from None

    def rescue(self, entry: ListedSegment, error: VideoError) -> Rescued | None:
        """An entry that failed, from an address that the playlist has renewed or else from another variant.

        Raises VideoError if the playlist fails too: then the server is down, and the entry may yet be had.
        """
        listing, down = self.current, None
        ended = listing.playlist.ended
        if not entry.absent and (not ended or is_remote(listing.playlist.location)):
            try:
                listing.load()
            except VideoError as also:
                down = also
        renewed = listing.playlist.entry(entry.number)
        if renewed and (renewed.media, renewed.header) != (entry.media, entry.header):
            with suppress(VideoError):
                return Rescued(Join(entry.number), self._loader.load(listing.playlist, renewed))
        rescued = self.take_over(error, inf if down and not ended else entry.seconds)
        if down and not rescued and not (ended and isinstance(error, MissingError)):
            raise error if ended else down
        return rescued

    def take_over(self, cause: object, longest_gap: float = inf) -> Rescued | None:
        """Change to the best other variant that has the next segment."""
        for other in self._others():
            join = self._position.locate(other) if self._refresh(other) else None
            if join and join.gap < longest_gap and (entry := other.playlist.entry(join.number)):
                with suppress(VideoError):
                    media = self._loader.load(other.playlist, entry)
                    self._change(other, cause)
                    return Rescued(join, media)
        return None

    def _refresh(self, listing: Listing) -> bool:
        """Loads a playlist unless it has ended, or failed only a moment ago. False if it is of no use."""
        recent = time.monotonic() - listing.loaded_at < self.current.playlist.target_seconds
        if listing.playlist.ended or (recent and listing.rank in self._broken):
            return listing.playlist.ended
        try:
            listing.load()
            self._broken.discard(listing.rank)
        except VideoError:
            self._broken.add(listing.rank)
        return listing.rank not in self._broken

    def _others(self) -> list[Listing]:
        return [listing for listing in self._listings if listing is not self.current]

    def _change(self, listing: Listing, cause: object) -> None:
        log.warning("%s; going on with %s", cause, describe(listing.playlist.location))
        self.current = listing
