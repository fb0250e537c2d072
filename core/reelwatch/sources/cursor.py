"""Places the entries of a changing playlist in stream time."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from reelwatch.sources.outages import Arrivals
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist

STALE_SEGMENTS = 3
"""A cache may serve a playlist this many segments old. One that is further back comes from a restarted packager."""
LEEWAY_SECONDS = 60
"""A playlist that leaps this far beyond the time that has really passed was renumbered, or had its clock set."""

_REMEMBERED = 64


class PlaylistCursor:
    """Where the next entry lies, in the playlist's numbering and in the stream's."""

    def __init__(self, checksum: Callable[[ListedSegment], int | None]) -> None:
        self.sequence = 0
        self.seconds = 0.0
        self.restarted = False
        self._checksum = checksum
        self._number: int | None = None
        self._dated: float | None = None
        """The packager's wall-clock time for the next entry."""
        self._read: dict[int, tuple[ListedSegment, int]] = {}
        self._grown_at = time.monotonic()
        self._arrivals: Arrivals | None = None

    def unread(self, playlist: MediaPlaylist) -> list[ListedSegment]:
        """The entries still to be read. Those that left the playlist unread, or were never made, become a gap."""
        first, entries = playlist.first_number, playlist.entries
        if not playlist.ended:
            entries = _dated_back(entries)
        if not entries:
            return []
        waited, missed = time.monotonic() - self._grown_at, 0.0
        if self._number is not None:
            missed = max(first - self._number, 0) * sum(entry.seconds for entry in entries) / len(entries)
            self.restarted |= missed > waited + LEEWAY_SECONDS or self._starts_again(first, entries, self._number)
        if self._number is None or self.restarted:
            # Some packagers pad a new live playlist with entries for the time before they began.
            padding = 0 if playlist.ended else next((n for n, e in enumerate(entries) if not e.absent), len(entries))
            self._number, missed = first + padding, 0.0
            self._read.clear()
        self.sequence += max(first - self._number, 0)
        self._number = max(first, self._number)
        unread = entries[self._number - first :]
        if not unread:
            return []
        listed = sum(entry.seconds for entry in unread)
        if self.sequence and (missed or self.restarted or unread[0].discontinuity):
            late = waited - listed
            gap = missed or (late if self.restarted or late > playlist.target_seconds else 0.0)
            if self._dated is not None and unread[0].wall_time is not None:
                dated = unread[0].wall_time - self._dated
                gap = dated if -1 < dated <= waited + LEEWAY_SECONDS else gap
            self.seconds += max(gap, 0.0)
            self._arrivals = self._arrivals and Arrivals()
        if self._arrivals or not playlist.ended:
            self._arrivals = self._arrivals or Arrivals()
            self._arrivals.note(self.seconds + listed)
        self._grown_at = time.monotonic()
        return unread

    def wall_time(self, entry: ListedSegment) -> float | None:
        """When the next entry aired: as the packager says or else, if it is live, going by when it was listed."""
        if entry.wall_time is None and self._arrivals:
            return self._arrivals.wall(self.seconds)
        return entry.wall_time

    def advance(self, entry: ListedSegment, checksum: int | None) -> None:
        number = self._number or 0
        if checksum is not None:
            self._read[number] = entry, checksum
        self._read.pop(number - _REMEMBERED, None)
        self._number = number + 1
        self.sequence += 1
        self.seconds += entry.seconds
        self._dated = None if entry.wall_time is None else entry.wall_time + entry.seconds
        self.restarted = False

    def _starts_again(self, first: int, entries: list[ListedSegment], number: int) -> bool:
        """Whether numbers that were read now stand for other video. Where that is in doubt, the bytes decide."""
        end = first + len(entries)
        if end < number - STALE_SEGMENTS:
            return True
        known = [seen for seen in self._read if first <= seen < end]
        if not known:
            return False
        entry, (before, checksum) = entries[max(known) - first], self._read[max(known)]
        stalled = time.monotonic() - self._grown_at > 2 * before.seconds
        doubtful = end < number or stalled or _file_name(entry) != _file_name(before)
        return doubtful and (entry.absent or self._checksum(entry) not in (checksum, None))


def _file_name(entry: ListedSegment) -> str:
    return PurePosixPath(entry.media.uri.partition("?")[0]).name


def _dated_back(entries: list[ListedSegment]) -> list[ListedSegment]:
    """Some packagers date only their newest entries."""
    entries = entries.copy()
    for index in reversed(range(len(entries) - 1)):
        entry, after = entries[index : index + 2]
        if entry.wall_time is None and after.wall_time is not None and not after.discontinuity:
            entries[index] = replace(entry, wall_time=after.wall_time - entry.seconds)
    return entries
