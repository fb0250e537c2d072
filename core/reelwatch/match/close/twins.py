"""Twins: references that show mostly the same footage, such as the versions of one advert."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf

import numpy as np

from reelwatch.fingerprint.sound import SOUND_RATE
from reelwatch.fingerprint.stills import LONG_INTERVAL, SHORT_INTERVAL, SHORT_SECONDS
from reelwatch.index.clusters import Clusters
from reelwatch.index.entry import Entry
from reelwatch.index.topk import CLIP_SLACK, detail, make_query, top_k
from reelwatch.match.close.hearing import BIN, rows_differ
from reelwatch.match.close.versions import Contrasts
from reelwatch.match.options import CloseOptions
from reelwatch.model.ranges import Range, union
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.closeups import StoredStill
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE

_PROBES = 3
_CACHED_CONTENTS = 10_000


@dataclass(frozen=True, slots=True)
class Twin:
    entry: Entry
    offset: float | None
    """By how many seconds it shows everything later. None if its stills are not of the same instants."""
    share: float
    """Of the keyframes that were sought, those that it seems to show."""


class Twins:
    def __init__(self, catalog: StoredCatalog, options: CloseOptions) -> None:
        self.contrasts = Contrasts(catalog.closeups, options.stills)
        self._catalog, self._options = catalog, options
        self._contents: dict[int, Range] = {}

    def of(self, clusters: Clusters, entry: Entry, during: Range = (0.0, inf)) -> list[Twin]:
        """The twins of a reference, or of some seconds of it, in order of id."""
        times, places = self._places(clusters, entry, during)
        twins = []
        for id, found in sorted(places.items()):
            other = clusters.entries[id]
            smaller = min(other.reference.duration / max((times[-1] - times[0]) / RATE, 1.0), 1.0)
            if len(found) >= max(self._options.twin_share * smaller * len(times), min(len(times), 2)):
                offset = self._offset(
                    entry, other, [np.array(at) - times[query] for query, at in found.items()], during
                )
                twins.append(Twin(other, offset, len(found) / len(times)))
        return twins

    def content(self, entry: Entry) -> Range:
        if (key := entry.blocks[0].serial) not in self._contents:
            if len(self._contents) >= _CACHED_CONTENTS:
                self._contents.clear()
            self._contents[key] = Strip(self._catalog.strips, entry).content()
        return self._contents[key]

    def other_footage(self, entry: Entry, other: Entry, offset: float, during: Range) -> list[float]:
        """The times of the first at which either has a still, and the other's differs in more than a part."""
        closeups, (start, end) = self._catalog.closeups, during
        stills, theirs = closeups.stills(entry, start, end), closeups.stills(other, start + offset, end + offset)
        contrasts = zip(stills, self.contrasts.along(stills, other, offset), strict=True)
        times = [still.time for still, found in contrasts if found.share > self._options.stills.twin_share]
        unpaired = zip(theirs, self.contrasts.counterparts(theirs, entry, -offset), strict=True)
        return sorted(times + [still.time - offset for still, key in unpaired if key is None])

    def differences(
        self, entry: Entry, other: Entry, offset: float, during: Range
    ) -> tuple[list[Range], list[Range] | None]:
        """The times of the first at which the pictures differ, and the sound. None unless both have sound."""
        closeups, (start, end) = self._catalog.closeups, during
        stills, step = closeups.stills(entry, start, end), still_interval(entry)
        contrasts = zip(stills, self.contrasts.along(stills, other, offset), strict=True)
        picture = union(
            ((still.time, min(still.time + step, end)) for still, found in contrasts if found.box), 0.3 * step
        )
        first, count = round(start * SOUND_RATE), max(round((end - start) * SOUND_RATE), 1)
        rows = closeups.sound(entry, first, count), closeups.sound(other, first + round(offset * SOUND_RATE), count)
        if (differ := rows_differ(*rows, self._options.sound)) is None:
            return picture, None
        bins = union(((start + n * BIN, start + (n + 1) * BIN) for n in np.flatnonzero(differ).tolist()), BIN + 0.01)
        return picture, [(first, last) for first, last in bins if last - first > BIN + 0.01]

    def _places(
        self, clusters: Clusters, entry: Entry, during: Range
    ) -> tuple[list[int], dict[str, dict[int, list[int]]]]:
        """Some keyframes' times, and for each other reference the times at which it shows each of them."""
        start, end, most = during[0] * RATE, during[1] * RATE, self._options.twin_keyframes
        touched = [placed for placed in entry.blocks if placed.first < end and placed.first + placed.frames > start]
        keyframes: dict[int, tuple[int, int]] = {}
        for block in filter(
            None, (self._catalog.block(placed.serial) for placed in touched[:: len(touched) // most + 1])
        ):
            columns = block.frame_times.tolist(), block.frame_cells, block.frame_codes
            keyframes |= {time: (cell, code) for time, cell, code in zip(*columns, strict=True) if start <= time < end}
        times = sorted(keyframes)[:: len(keyframes) // most + 1]
        places: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)
        if times:
            quantizer = clusters.codebooks.frames
            vectors = quantizer.decode(*map(np.array, zip(*(keyframes[time] for time in times), strict=True)))
            query = make_query(clusters, (vectors @ quantizer.basis.T + quantizer.mean)[:, None], CLIP_SLACK)
            near = detail(clusters, query, top_k(clusters, query, self._options.most_twins), self._options.twin_radius)
            for number, serial, time in zip(
                near.queries.tolist(), near.serials.tolist(), near.times.tolist(), strict=True
            ):
                other = clusters.owners[serial].reference
                if other.id != entry.reference.id and not other.learned:
                    places[other.id].setdefault(number, []).append(time)
        return times, places

    def _offset(self, entry: Entry, other: Entry, shifts: list[np.ndarray], during: Range) -> float | None:
        """The keyframes give it roughly, and the stills exactly. Most twins begin with the same picture."""
        closeups = self._catalog.closeups
        stills, theirs = closeups.stills(entry, *during), closeups.stills(other, 0.0, SHORT_SECONDS)
        if not stills or not theirs:
            return None
        tried = np.unique(np.concatenate(shifts))
        votes = sum(np.abs(tried[:, None] - found).min(axis=1) <= 2 for found in shifts)
        rough, middle = float(np.median(tried[votes == np.max(votes)])) / RATE, stills[len(stills) // 2].time
        near = closeups.stills(other, middle + rough - 0.6, middle + rough + 0.6)
        offsets = [theirs[0].time - still.time for still in closeups.stills(entry, 0.0, SHORT_SECONDS)[:1]]
        offsets += sorted((still.time - middle for still in near), key=lambda offset: abs(offset - rough))
        probes = stills[len(stills) // (2 * _PROBES) :: -(-len(stills) // _PROBES)]
        best, least = None, inf
        for offset in offsets:
            if (unlike := self._unlike(probes, other, offset)) < least:
                best, least = round(offset, 3), unlike
            if least == 0:
                break
        return best if least <= self._options.stills.twin_share else None

    def _unlike(self, probes: list[StoredStill], other: Entry, offset: float) -> float:
        """Going by the better probes, since one may lie where the two differ."""
        shares = sorted(found.share for found in self.contrasts.along(probes, other, offset))
        return shares[(len(shares) - 1) // 2]


def still_interval(entry: Entry) -> float:
    return SHORT_INTERVAL if is_short(entry) else LONG_INTERVAL


def is_short(entry: Entry) -> bool:
    """Whether every moment of a match is looked at."""
    return entry.reference.duration <= SHORT_SECONDS and not entry.reference.learned
