"""One track of a manifest as a playlist, whose numbers hold from each version of the manifest to the next."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from reelwatch.sources.dash.addressing import Indexes, Piece, Segments, Window
from reelwatch.sources.dash.manifest import Manifest, Period, Track
from reelwatch.sources.encryption import ProtectedError
from reelwatch.sources.joining import STALE_SEGMENTS
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist, Resource
from reelwatch.video.packets import JITTER

MAX_RECORDED_SEGMENTS = 200_000
MAX_LIVE_SEGMENTS = 10_000
"""Of a longer window, only the newest are listed."""
LATE_SECONDS = 1.0
"""A segment that only the clock announces is asked for this long after it is due."""

_MAX_ADDRESS_BYTES = 128 << 20
_SAME_ORIGIN = 2.0
"""Packagers correct their availabilityStartTime by less than this many seconds. More is a restart."""
_NOTHING = Resource("", None, None)


class Choice(NamedTuple):
    """Which track is taken in each period."""

    rank: int
    sound: bool = False

    def of(self, period: Period) -> Track | None:
        if self.sound:
            return period.sound[self.rank] if self.rank < len(period.sound) else None
        return period.video[min(self.rank, len(period.video) - 1)] if period.video else None


class Playlists:
    """DASH knows a segment by its time. Each version is numbered from the last segment that the one before listed."""

    def __init__(self, choice: Choice, indexes: Indexes) -> None:
        self._choice, self._indexes = choice, indexes
        self._origin: float | None = None
        self._last: MediaPlaylist | None = None
        self._newest = 0.0
        """The presentation time of the middle of the last segment listed."""
        self._break: int | None = None
        """The number of the segment with which the manifest last began anew."""

    def update(self, manifest: Manifest, now: float) -> MediaPlaylist:
        """Raises ValueError if the manifest is malformed, and ProtectedError if the track is encrypted."""
        origin = self._origin if manifest.origin is None else manifest.origin
        window = Window()
        if manifest.origin is not None:
            window = Window(now - manifest.origin - manifest.depth, now - manifest.origin - LATE_SECONDS)
        pieces = list(_with_holes(self._pieces(manifest, window, aired=origin is not None)))
        over = not manifest.updated and all(one.start + one.seconds <= window.newest for one in manifest.periods[-1:])
        ended, last = over and (bool(manifest.periods) or not manifest.live), self._last
        target = min(max([1.0, *(piece.seconds for piece in pieces[-10:] if piece.media is not _NOTHING)]), 60.0)
        first = self._first_number(pieces, origin, target) if pieces else None
        if first is None:
            return replace(last, ended=ended) if last else MediaPlaylist(manifest.location, 0, [], target, ended, None)
        entries = [
            ListedSegment(
                number,
                piece.media,
                piece.header,
                piece.seconds,
                wall_time=None if origin is None else round(origin + piece.start, 3),
                discontinuity=number == self._break or (piece.opens and number > 0),
                absent=piece.media is _NOTHING,
            )
            for number, piece in enumerate(pieces, first)
        ]
        self._origin, self._newest = origin, pieces[-1].start + pieces[-1].seconds / 2
        self._last = MediaPlaylist(manifest.location, first, entries, target, ended, None)
        return self._last

    def _pieces(self, manifest: Manifest, window: Window, *, aired: bool) -> list[Piece]:
        pieces, size = list[Piece](), 0
        most = MAX_LIVE_SEGMENTS if aired else MAX_RECORDED_SEGMENTS
        for period in reversed(manifest.periods):
            if len(pieces) == most and aired:
                break
            if (track := self._choice.of(period)) is None:
                continue
            if track.drm:
                raise ProtectedError(f"DRM ({track.drm})")
            segments = Segments(track, period, window, self._indexes, aired=aired)
            if not aired and len(pieces) + segments.count > most:
                raise ValueError(f"it has over {most:,} segments")
            for piece in islice(segments.newest_first(), most - len(pieces)):
                pieces.append(piece)
                if (size := size + len(piece.media.uri)) > _MAX_ADDRESS_BYTES:
                    raise ValueError("its addresses are too long in all")
        return pieces[::-1]

    def _first_number(self, pieces: list[Piece], origin: float | None, target: float) -> int | None:
        """None if they are a little older than the last version, as from a cache."""
        if self._last is None:
            return 0
        if abs((origin or 0) - (self._origin or 0)) < _SAME_ORIGIN:
            behind = self._newest - pieces[-1].start - pieces[-1].seconds
            if 0 <= behind < STALE_SEGMENTS * target:
                return None
            if behind < 0 and (known := bisect_right(pieces, self._newest, key=lambda piece: piece.start)):
                return self._last.end_number - known
        self._break = self._last.end_number
        return self._break


def _with_holes(pieces: list[Piece]) -> Iterator[Piece]:
    """With an absent piece wherever time passes between two."""
    end = None
    for piece in pieces:
        if end is not None and piece.start - end > JITTER:
            yield Piece(end, piece.start - end, _NOTHING, None, False)
        yield piece
        end = piece.start + piece.seconds
