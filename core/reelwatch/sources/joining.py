"""Where to begin in a playlist: at a first start, after a restart, and when coming from another variant."""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from reelwatch.sources.bookmark import Place
from reelwatch.sources.playlist import ListedSegment, MediaPlaylist

EDGE_SEGMENTS = 3
"""A first start takes this many of the newest segments, as players do."""
STALE_SEGMENTS = 3
"""A cache may serve a playlist this many segments old. One that is further back comes from a restarted packager."""
LEEWAY_SECONDS = 60
"""A playlist that leaps this far beyond the time that has really passed was renumbered, or had its clock set."""

_SAME_MOMENT = 0.25
_CLOCK_WAS_SET = 3600
"""Between two runs, a packager's dates gain this many seconds on this machine's only if its clock was set."""


class Join(NamedTuple):
    number: int
    """That of the first segment to read."""
    gap: float = 0.0
    """The seconds that are missed before it."""


def at_offset(playlist: MediaPlaylist, offset: float) -> Join:
    """At the segment that holds this many seconds from the playlist's start, or else the nearest."""
    index = max(bisect_right(playlist.offsets()[:-1], offset) - 1, 0)
    if not playlist.ended:  # some packagers pad a new live playlist with entries for the time before they began
        index = max(index, next((n for n, e in enumerate(playlist.entries) if not e.absent), len(playlist.entries)))
    return Join(playlist.first_number + index)


def near_edge(playlist: MediaPlaylist, start: float | None, waited: float) -> Join:
    """At the offset of EXT-X-START, or else at the newest segments and all that aired while they were waited for."""
    offsets = playlist.offsets()
    if start is None:
        return at_offset(playlist, min(offsets[max(len(playlist.entries) - EDGE_SEGMENTS, 0)], offsets[-1] - waited))
    return at_offset(playlist, start if start >= 0 else offsets[-1] + start)


def in_recording(playlist: MediaPlaylist, seconds: float) -> Join | None:
    """At the first segment that repeats nothing of a recording's first `seconds`."""
    return _first_from(playlist, playlist.offsets()[:-1], seconds)


def after_restart(
    playlist: MediaPlaylist, place: Place, checksum: Callable[[ListedSegment], int | None]
) -> Join | None:
    """Just after a place in the same variant, or else at the oldest segment. None while there is nothing new."""
    dates, behind = _dates(playlist), time.time() - place.aired
    if place.dated is not None and dates and -LEEWAY_SECONDS < dates[-1] - place.dated < behind + _CLOCK_WAS_SET:
        return _by_date(playlist, dates, place, place.dated)
    late = behind - playlist.offsets()[-1]  # from the place to the oldest segment, by the clock
    last = playlist.entry(place.number - 1)
    rewritten = last and place.checksum is not None and checksum(last) not in (place.checksum, None)
    if rewritten or not _numbers_fit(playlist, place):
        return Join(playlist.first_number, max(late, 0.0))
    if playlist.end_number <= place.number:
        return None
    if last:
        return Join(place.number)
    gone = playlist.seconds_gone(place.number)
    return Join(playlist.first_number, late if late > 0 and abs(late - gone) > 2 * playlist.target_seconds else gone)


def from_other_variant(playlist: MediaPlaylist, place: Place, moving: bool) -> Join | None:
    """At the first segment that repeats nothing before a place. None until the playlist lists one.

    Variants need not share their numbers or their clock. One that fits neither may just as well have stopped long ago,
    so it is used only once it is `moving`.
    """
    dates, behind = _dates(playlist), time.time() - place.aired
    if place.dated is not None and dates and -LEEWAY_SECONDS < dates[-1] - place.dated < behind + LEEWAY_SECONDS:
        return _by_date(playlist, dates, place, place.dated)
    if playlist.target_seconds == place.target_seconds and _numbers_fit(playlist, place):
        number = max(place.number, playlist.first_number)
        return Join(number, playlist.seconds_gone(place.number)) if playlist.entry(number) else None
    if not moving or not playlist.entries:
        return None
    # The newest segment ended up to its own length ago. That doubt goes into the gap, so that nothing is read twice.
    offsets, doubt = playlist.offsets(), playlist.entries[-1].seconds
    join = _first_from(playlist, offsets[:-1], offsets[-1] - behind + doubt)
    return join and Join(join.number, join.gap + doubt)


def _dates(playlist: MediaPlaylist) -> list[float]:
    """When each entry aired, if all of them say."""
    dates = [entry.wall_time for entry in playlist.entries if entry.wall_time is not None]
    return dates if len(dates) == len(playlist.entries) else []


def _by_date(playlist: MediaPlaylist, dates: list[float], place: Place, dated: float) -> Join | None:
    """Dates wobble, so the expected number is taken if its date is near."""
    entry = playlist.entry(place.number) if playlist.target_seconds == place.target_seconds else None
    if entry and abs(dates[entry.number - playlist.first_number] - dated) < entry.seconds / 2:
        return Join(place.number)
    return _first_from(playlist, dates, dated)


def _numbers_fit(playlist: MediaPlaylist, place: Place) -> bool:
    """Whether the playlist's numbers can have run on from a place in the time that has passed."""
    behind = time.time() - place.aired
    too_far = playlist.seconds_gone(place.number) > 1.1 * behind + LEEWAY_SECONDS
    return playlist.end_number >= place.number - STALE_SEGMENTS and not too_far


def _first_from(playlist: MediaPlaylist, starts: Sequence[float], moment: float) -> Join | None:
    for number, start in enumerate(starts, playlist.first_number):
        if start > moment - _SAME_MOMENT:
            return Join(number, start - moment if start > moment + _SAME_MOMENT else 0.0)
    return None
