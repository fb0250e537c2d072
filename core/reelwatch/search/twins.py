"""The near-twins of a reference, and how it differs from each."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reelwatch.index.entry import Entry
from reelwatch.match.close.twins import Twin, Twins, still_interval
from reelwatch.match.options.close import CloseOptions, StillOptions
from reelwatch.model.errors import CatalogError
from reelwatch.model.ranges import Range, length, union
from reelwatch.search.footage import Moments, moments_at, same_pictures, samples, shown_along, shown_anywhere
from reelwatch.search.results import NearTwin
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE

_OPTIONS = CloseOptions(stills=StillOptions(twin_level=20.0), twin_share=0.2)
"""More candidates than matching takes, since a cut-down has few of its master's keyframes. And fewer differences:
a patch must differ by twice the level, where two encodings reached 32 and one other digit gave at least 62."""
_SHARED = 0.5
"""The share of the shorter reference that the other must show, and of its moving moments too."""
_FEW = 3
"""Fewer samples than this prove nothing: that a reference moves, or that its footage has been moved about."""
_SLIVER = 0.25
"""Seconds by which two lengths may differ and be the same."""
_SCANNED_SECONDS = 4 * 3600
"""How much of other references' strips is searched, for the sake of one reference, when they do not run in step."""
_RELATIONS = "identical", "version", "not compared", "shares footage"


class _Kin(NamedTuple):
    """A twin that the strips bear out."""

    entry: Entry
    offset: float | None
    """None unless the two run in step."""
    distance: float = np.inf
    moves: bool = True


class TwinFinder:
    """Keeps what it has read, so use one for many references of a catalog."""

    def __init__(self, catalog: StoredCatalog) -> None:
        self._catalog, self._twins = catalog, Twins(catalog, _OPTIONS)
        self._samples = lru_cache(128)(self._read_samples)
        self._moments = lru_cache(128)(self._read_moments)
        self._scanned = 0.0

    def of(self, id: str, compare: int | None = None) -> list[NearTwin]:
        """The closest first. Only `compare` of them are looked at closely, which is most of the work."""
        clusters = self._catalog.clusters()
        if not (entry := clusters.entries.get(id)) or entry.reference.learned:
            raise CatalogError(f"there is no reference {id!r} in the catalog at {self._catalog.path}")
        self._scanned = 0.0
        candidates = sorted(self._twins.of(clusters, entry, self._twins.content(entry)), key=lambda twin: -twin.share)
        kin = sorted(filter(None, (self._check(entry, twin) for twin in candidates)), key=lambda one: one.distance)
        found = (self._describe(entry, one, compare is None or number < compare) for number, one in enumerate(kin))
        return sorted(filter(None, found), key=lambda twin: (_RELATIONS.index(twin.relation), twin.reference))

    def _check(self, entry: Entry, twin: Twin) -> _Kin | None:
        """The index also proposes the same scene at another moment, so the two must move alike."""
        other, offset = twin.entry, twin.offset
        if other.reference.version == entry.reference.version:
            return _Kin(other, 0.0, -1.0)
        ours_shorter = self._seconds(entry) <= self._seconds(other)
        shorter, longer = (entry, other) if ours_shorter else (other, entry)
        sampled = self._samples(shorter)
        if not len(sampled.frames):
            return None
        moves, along, in_step = bool(sampled.moving.sum() >= _FEW), np.zeros(len(sampled.frames), bool), None

        def enough(shown: np.ndarray) -> bool:
            return bool(shown.mean() >= _SHARED and (not moves or shown[sampled.moving].mean() >= _SHARED))

        if offset is not None:
            shift = round(RATE * (offset if ours_shorter else -offset))
            theirs = self._moments(longer, tuple((sampled.frames + shift).tolist()))
            if enough(along := shown_along(sampled, theirs)):
                in_step = _Kin(other, offset, float(np.square(sampled.pictures - theirs.pictures).sum()), moves)
        unexplained = sampled.moving & ~along
        if unexplained.sum() < _FEW or self._scanned >= _SCANNED_SECONDS:
            return in_step
        self._scanned += longer.reference.duration
        anywhere = shown_anywhere(sampled, self._strip(longer))
        if in_step and (anywhere & unexplained).sum() < _FEW:
            return in_step
        return _Kin(other, None) if enough(anywhere | along) else None

    def _describe(self, entry: Entry, kin: _Kin, closely: bool) -> NearTwin | None:
        other, offset, id = kin.entry, kin.offset, kin.entry.reference.id
        if other.reference.version == entry.reference.version:
            return NearTwin(id, "identical")
        longer_by = round(self._seconds(entry) - self._seconds(other), 1)
        longer_by = longer_by if abs(longer_by) >= _SLIVER else 0.0
        shares = NearTwin(id, "shares footage", longer_by) if kin.moves else None
        if offset is None:
            return shares
        (start, end), (first, last) = self._twins.content(entry), self._twins.content(other)
        during = max(start, first - offset), min(end, last - offset)
        if min(self._seconds(entry), self._seconds(other)) - length([during]) >= _SLIVER:
            return shares  # each has an end that the other lacks
        if kin.moves and not closely:
            return NearTwin(id, "not compared", longer_by)
        if (unpaired := self._unpaired(entry, other, offset, during)) is None:
            return shares
        picture, sound = self._twins.differences(entry, other, offset, during)
        picture = union(picture + unpaired, 0.15)
        if not kin.moves and length(picture) > _SHARED * length([during]):
            return None  # one backdrop with other words, or a person who sits still
        if sound is None and self._has_sound(entry) != self._has_sound(other):
            sound = [during]
        if not (picture or sound or longer_by):
            return NearTwin(id, "identical")
        return NearTwin(id, "version", longer_by, _rounded(picture), _rounded(sound or []))

    def _unpaired(self, entry: Entry, other: Entry, offset: float, during: Range) -> list[Range] | None:
        """Where only one has stills, as when the other is blank. None if the strips show no difference there."""
        times = []
        for one, two, shift, origin in (entry, other, offset, 0.0), (other, entry, -offset, offset):
            stills = self._catalog.closeups.stills(one, during[0] + origin, during[1] + origin)
            keys = self._twins.contrasts.counterparts(stills, two, shift)
            times += [still.time - origin for still, key in zip(stills, keys, strict=True) if key is None]
        frames = np.rint(np.array(times) * RATE).astype(int)
        theirs = moments_at(self._strip(other), frames + round(offset * RATE))
        if same_pictures(moments_at(self._strip(entry), frames), theirs).any():
            return None
        return [(time, min(time + still_interval(entry), during[1])) for time in times]

    def _read_samples(self, entry: Entry) -> Moments:
        return samples(self._strip(entry), self._twins.content(entry))

    def _read_moments(self, entry: Entry, frames: tuple[int, ...]) -> Moments:
        return moments_at(self._strip(entry), np.array(frames))

    def _strip(self, entry: Entry) -> Strip:
        return Strip(self._catalog.strips, entry)

    def _seconds(self, entry: Entry) -> float:
        return length([self._twins.content(entry)])

    def _has_sound(self, entry: Entry) -> bool:
        return len(self._catalog.closeups.sound(entry, 0, 1)) > 0


def _rounded(ranges: list[Range]) -> tuple[Range, ...]:
    return tuple((round(start, 1), round(end, 1)) for start, end in ranges)
