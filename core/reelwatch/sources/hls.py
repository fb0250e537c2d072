"""Follows an HLS playlist and passes its segments on without opening them."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Lost, Segment
from reelwatch.sources.failover import Rescued, Variants
from reelwatch.sources.http import Fetcher
from reelwatch.sources.joining import Join
from reelwatch.sources.listing import Listing, Opener, open_listings
from reelwatch.sources.locations import MissingError, UnreachableError, describe, is_remote
from reelwatch.sources.media import Media, MediaLoader
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist
from reelwatch.sources.position import Position
from reelwatch.sources.source import Source

log = logging.getLogger(__name__)

STALLED_TARGETS = 3
"""A live playlist may go this many target durations without a new segment, if that is longer than the timeout."""
FAILOVER_TARGETS = 2
"""After this many, other variants are asked."""
RETRY_PAUSES = 0.125, 0.25, 0.5
"""Between the tries of a segment, as shares of its length. Their sum is under 1, so a live stream is kept up with."""

_LONGEST_RETRIES = 4.0
_HOPELESS_LOSSES = 3
"""After this many segments of a recording are lost in a row, each gets one try."""


class Cue(NamedTuple):
    """Where the video is being read, so that its sound can be read from there too."""

    listing: Listing
    seconds: float
    """Its stream time."""
    behind: float
    """The seconds from there to the playlist's end."""


class PlaylistReader:
    """One source. Its sequence numbers and stream time run on from each attempt, and each variant, to the next.

    `on_cue` is told each time that reading begins in a variant.
    """

    def __init__(
        self,
        source: Source,
        stream: str,
        fetcher: Fetcher,
        on_cue: Callable[[Cue], None] = lambda _: None,
        opener: Opener = open_listings,
    ) -> None:
        self._open = opener
        self._source, self._stream, self._fetcher, self._on_cue = source.location, stream, fetcher, on_cue
        self._imports: Mapping[str, str] = {}
        self._loader = MediaLoader(fetcher)
        self._position = Position(source, self._loader.checksum)
        self._rescued: Rescued | None = None
        self._cued: Listing | None = None
        self._discontinuity = self._found = False
        self._losses, self._cause = 0, ""
        """How many segments in a row could not be had, and why the last could not."""
        self._delivered_at = 0.0
        self.live: bool | None = None
        """Whether the playlist was still growing when last read. None until it has been read."""

    def segments(self) -> Iterator[Segment]:
        """Every unread segment until the playlist ends. One that cannot be had is Lost."""
        polled_at = self._delivered_at = time.monotonic()
        variants = Variants(self._open(self._source, self._fetcher, self._imports), self._position, self._loader)
        seen = None
        while True:
            listing = variants.current
            if self._rescued or listing.playlist is not seen:
                seen = listing.playlist
                yield from self._read(variants)
            elif listing.playlist.ended:
                break
            elif not self._rescue_if_stalled(variants, polled_at - self._delivered_at):
                self._pause(listing.wait())
                polled_at = time.monotonic()
                variants.reload()
        if not self._found and (self._losses or not self._position.resumed):
            lost = f"none of its {self._losses} segments is there ({self._cause})"
            raise VideoError(f"{describe(self._source)}: {lost if self._losses else 'it lists no segments'}")

    def _rescue_if_stalled(self, variants: Variants, waited: float) -> bool:
        playlist = variants.current.playlist
        patience = max(self._fetcher.timeout, STALLED_TARGETS * playlist.target_seconds)
        if waited > min(FAILOVER_TARGETS * playlist.target_seconds, patience):
            self._rescued = variants.take_over(f"{describe(playlist.location)}: has no new segment")
        if waited > patience and not self._rescued:
            cause = f" ({self._cause})" if self._losses else ""
            raise VideoError(f"{describe(self._source)}: no new segment for {patience:g} s{cause}")
        return bool(self._rescued)

    def _read(self, variants: Variants) -> Iterator[Segment]:
        """The unread entries, up to one that is had from another playlist."""
        listing, position = variants.current, self._position
        playlist, loaded_at = listing.playlist, listing.loaded_at
        rescued, self._rescued = self._rescued, None
        self.live = not playlist.ended
        position.note(listing)
        if listing.rank != position.rank:
            if not (join := rescued.join if rescued else self._locate(listing)):
                return
            yield from self._enter(listing, join)
        cursor, offsets = position.cursor, playlist.offsets()
        unread = cursor.unread(playlist)
        if unread and listing is not self._cued:
            self._cued = listing
            self._on_cue(Cue(listing, cursor.seconds, sum(entry.seconds for entry in unread)))
        for entry in unread:
            if entry.discontinuity or cursor.restarted:
                self._discontinuity = True
                self._loader.forget()
            leaves_at = loaded_at + offsets[entry.number - playlist.first_number + 1]
            try:
                had = rescued.media if rescued and rescued.join.number == entry.number else None
                media = had or self._load(playlist, entry, leaves_at)
            except VideoError as error:
                self._rescued = variants.rescue(entry, error)
                if self._rescued:
                    return
                yield self._lose(entry, str(error))
            else:
                yield self._deliver(entry, media)
                self._delivered_at = time.monotonic()

    def _locate(self, listing: Listing) -> Join | None:
        return self._position.locate(listing)

    def _enter(self, listing: Listing, join: Join) -> Iterator[Lost]:
        self._discontinuity = changes = self._position.rank is not None
        self._position.enter(listing, join.number)
        if join.gap:
            missed = self._next(None)
            self._position.cursor.skip(join.gap)
            why = "its variants do not line up" if changes else "it no longer lists what aired after the last run"
            cause = f"{describe(self._source)}: {why}"
            self._miss(cause, join.gap)
            yield Lost.of(replace(missed, bookmark=self._position.bookmark()), cause, join.gap)

    def _load(self, playlist: MediaPlaylist, entry: ListedSegment, leaves_at: float) -> Media:
        """There are no more tries once a live playlist may have dropped the entry, lest later ones are dropped too."""
        length = min(entry.seconds, playlist.target_seconds, _LONGEST_RETRIES)
        for share in RETRY_PAUSES if self._retries(playlist) else ():
            try:
                return self._loader.load(playlist, entry)
            except (MissingError, UnreachableError):
                if self.live and time.monotonic() + share * length > leaves_at:
                    raise
            self._pause(share * length)
        return self._loader.load(playlist, entry)

    def _retries(self, playlist: MediaPlaylist) -> bool:
        return self._position.was_live or (is_remote(playlist.location) and self._losses < _HOPELESS_LOSSES)

    def _deliver(self, entry: ListedSegment, media: Media) -> Segment:
        segment = replace(self._pass(entry, media.checksum), data=media.data, discontinuity=self._discontinuity)
        self._discontinuity, self._found, self._losses = False, True, 0
        return segment

    def _lose(self, entry: ListedSegment, cause: str) -> Lost:
        self._losses, self._cause = self._losses + 1, cause
        if not entry.absent:
            self._miss(cause, entry.seconds)
        return Lost.of(self._pass(entry, None), cause, entry.seconds)

    def _pass(self, entry: ListedSegment, checksum: int | None) -> Segment:
        segment = self._next(entry)
        self._position.cursor.advance(entry, checksum)
        return replace(segment, bookmark=self._position.bookmark())

    def _next(self, entry: ListedSegment | None) -> Segment:
        cursor = self._position.cursor
        return Segment(self._stream, cursor.sequence, b"", cursor.seconds, wall_time=cursor.wall_time(entry))

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def _miss(self, cause: str, seconds: float) -> None:
        log.warning("%s; %.1f s of the stream go unwatched", cause, seconds)
