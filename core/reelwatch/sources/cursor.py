"""Places the entries of a changing playlist in stream time."""

import time
from collections.abc import Callable
from pathlib import PurePosixPath

from reelwatch.sources.bookmark import Place
from reelwatch.sources.joining import LEEWAY_SECONDS, STALE_SEGMENTS, at_offset
from reelwatch.sources.outages import Arrivals
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist

_REMEMBERED = 64


class PlaylistCursor:
    """Where the next entry lies, in the playlist's numbering and in the stream's."""

    def __init__(self, checksum: Callable[[MediaPlaylist, ListedSegment], int | None], resumed: Place | None) -> None:
        self.sequence = self.number = 0
        self.seconds = 0.0
        self.restarted = False
        self._checksum = checksum
        self._dated = resumed.dated if resumed else None
        """The packager's wall-clock time for the next entry."""
        self._origin = resumed.aired if resumed else None
        """When stream time 0 aired, going by the last run. It dates the first entries, so that wall times run on."""
        self._read: dict[int, tuple[ListedSegment, int]] = {}
        self._grown_at = time.monotonic()
        self._arrivals: Arrivals | None = None

    def join(self, number: int) -> None:
        """Go on at this number, in a playlist whose segments have not been seen."""
        self.number, self.restarted, self._grown_at = number, False, time.monotonic()
        self._read.clear()

    def skip(self, seconds: float) -> None:
        """Count time that no entry stands for, as one segment."""
        self.sequence += 1
        self.seconds += seconds
        self._dated = None if self._dated is None else self._dated + seconds

    def unread(self, playlist: MediaPlaylist) -> list[ListedSegment]:
        """The entries still to be read. Those that left the playlist unread, or were never made, become a gap."""
        if not playlist.entries:
            return []
        first, waited = playlist.first_number, time.monotonic() - self._grown_at
        missed = playlist.seconds_gone(self.number)
        self.restarted |= missed > waited + LEEWAY_SECONDS or self._starts_again(playlist)
        if self.restarted:
            self.number, missed = at_offset(playlist, -1).number, 0.0
            self._read.clear()
        self.sequence += max(first - self.number, 0)
        self.number = max(first, self.number)
        unread = playlist.entries[self.number - first :]
        if not unread:
            return []
        listed = sum(entry.seconds for entry in unread)
        if self.sequence and (missed or self.restarted or (unread[0].discontinuity and self._arrivals)):
            late = waited - listed
            gap = missed or (late if self.restarted or late > playlist.target_seconds else 0.0)
            if self._dated is not None and unread[0].wall_time is not None:
                dated = unread[0].wall_time - self._dated
                gap = dated if -1 < dated <= waited + LEEWAY_SECONDS else gap
            self.seconds += max(gap, 0.0)
            if self._arrivals:
                self._arrivals, self._origin = Arrivals(), None
        if self._arrivals or self._origin or not playlist.ended:
            self._arrive(self.seconds + listed)
        self._dated, self._grown_at = unread[0].wall_time, time.monotonic()
        return unread

    def wall_time(self, entry: ListedSegment | None) -> float | None:
        """When the next entry aired: as the packager says or else, if it is live, going by when it was listed."""
        dated = entry.wall_time if entry else self._dated
        return self._aired() if dated is None else dated

    def advance(self, entry: ListedSegment, checksum: int | None) -> None:
        if checksum is not None:
            self._read[self.number] = entry, checksum
        self._read.pop(self.number - _REMEMBERED, None)
        self.number += 1
        self._dated, self.restarted = entry.wall_time, False
        self.skip(entry.seconds)

    def place(self, rank: int, target_seconds: float) -> Place | None:
        """None in a recording."""
        aired, last = self._aired(), self._read.get(self.number - 1)
        if aired is None:
            return None
        return Place(rank, self.number, target_seconds, aired, self._dated, last[1] if last else None)

    def _arrive(self, end: float) -> None:
        if self._arrivals or (self._origin and time.time() - self._origin - end > LEEWAY_SECONDS):
            self._origin = None
        self._arrivals = self._arrivals or Arrivals()
        self._arrivals.note(end)
        if self._origin:
            self._arrivals.note(time.time() - self._origin)

    def _aired(self) -> float | None:
        if self._origin:
            return round(self._origin + self.seconds, 3)
        return self._arrivals.wall(self.seconds) if self._arrivals else None

    def _starts_again(self, playlist: MediaPlaylist) -> bool:
        """Whether numbers that were read now stand for other video. Where that is in doubt, the bytes decide."""
        first, end = playlist.first_number, playlist.end_number
        if end < self.number - STALE_SEGMENTS:
            return True
        known = [seen for seen in self._read if first <= seen < end]
        if not known:
            return False
        entry, (before, checksum) = playlist.entries[max(known) - first], self._read[max(known)]
        stalled = time.monotonic() - self._grown_at > 2 * before.seconds
        doubtful = end < self.number or stalled or _file_name(entry) != _file_name(before)
        return doubtful and (entry.absent or self._checksum(playlist, entry) not in (checksum, None))


def _file_name(entry: ListedSegment) -> str:
    return PurePosixPath(entry.media.uri.partition("?")[0]).name
