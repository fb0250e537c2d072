"""Which segments a track has in a period, and where each lies: by a template, a list or an index."""

import re
from collections.abc import Callable, Iterator
from math import ceil, floor, inf
from typing import NamedTuple
from xml.etree.ElementTree import Element

from reelwatch.sources.dash.indexes import Index
from reelwatch.sources.dash.manifest import Period, Track
from reelwatch.sources.dash.markup import byte_range, whole
from reelwatch.sources.joining import LEEWAY_SECONDS
from reelwatch.sources.locations import resolve
from reelwatch.sources.playlist import Resource

Indexes = Callable[[str, range | None], Index]
"""Gives the index of a file, from where the manifest says that it lies."""

_SCHEMES = "SegmentBase", "SegmentList", "SegmentTemplate"
_SLIVER = 0.1
"""A period may outlast its last segment by this many seconds, as when its sound is a little longer."""
_MAX_ADDRESS = 8192
_INDEX_SCALE = 1_000_000


class Piece(NamedTuple):
    """One segment."""

    start: float
    """In presentation time."""
    seconds: float
    media: Resource
    header: Resource | None
    opens: bool
    """It is the first of its period."""


class Window(NamedTuple):
    """The presentation times between which a live segment must end, to be on the server."""

    oldest: float = -inf
    newest: float = inf


class _Run(NamedTuple):
    """Segments of one length in a row. Times are in ticks of the track's own clock."""

    position: int
    """How many segments come before it."""
    time: int
    ticks: int
    length: int


class Segments:
    """They are counted by arithmetic and made only when asked for, so a huge repeat count costs nothing."""

    def __init__(self, track: Track, period: Period, window: Window, indexes: Indexes, *, aired: bool) -> None:
        """`aired` says that the manifest is live, or has been."""
        self._track, self._period = track, period
        self._scheme = scheme = _inherited(track)
        self._scale, self._zero = whole(scheme, "timescale", 1, 1), whole(scheme, "presentationTimeOffset", 0)
        self._first_number = whole(scheme, "startNumber", 1)
        self._header, self._listed, self._pattern = self._initialization(), list[Resource](), ""
        self._nominal = scheme.tag != "SegmentBase" and scheme.find("SegmentTimeline") is None
        if scheme.tag == "SegmentTemplate":
            self._pattern = self._template("media")
            runs = self._by_duration(window) if self._nominal else self._by_timeline(window)
        elif scheme.tag == "SegmentList":
            self._listed = [self._resource(one, "media", "mediaRange") for one in scheme.findall("SegmentURL")]
            runs = self._by_count(aired) if self._nominal else self._by_timeline(window)
            runs = [run._replace(length=min(run.length, len(self._listed) - run.position)) for run in runs]
        else:
            runs = self._by_index(indexes(track.base, byte_range(scheme, "indexRange")))
        self._runs = [run for run in runs if run.length > 0]
        self.count = sum(run.length for run in self._runs)

    def newest_first(self) -> Iterator[Piece]:
        start, end = self._period.start, self._period.start + self._period.seconds
        for run in reversed(self._runs):
            for step in reversed(range(run.length)):
                position, time = run.position + step, run.time + step * run.ticks
                if self._pattern:
                    media = Resource(self._pattern.format(self._first_number + position, time), None, None)
                else:
                    media = self._listed[position]
                at, seconds = start + (time - self._zero) / self._scale, run.ticks / self._scale
                seconds = min(seconds, end - at) if self._nominal and at < end else seconds
                yield Piece(at, seconds, media, self._header, at < start + seconds / 2)

    def _ticks(self, seconds: float) -> float:
        """A presentation time on the track's own clock, from the period's start."""
        return (seconds - self._period.start) * self._scale

    def _clipped(self, position: int, time: int, ticks: int, length: float, window: Window) -> _Run:
        """Less the segments that lie outside the period or the window."""
        since = time - self._zero
        sliver = _SLIVER if self._nominal else 0.0
        length = min(length, ((self._period.seconds - sliver) * self._scale - since) / ticks)
        if window.newest < self._period.start + self._period.seconds:
            length = min(length, floor((self._ticks(window.newest) - since) / ticks))
        if length == inf:
            raise ValueError("a recording does not say how long it is")
        passed = max(floor((max(self._ticks(window.oldest), 0) - since) / ticks), 0)
        return _Run(position + passed, time + passed * ticks, ticks, ceil(length) - passed)

    def _by_duration(self, window: Window) -> list[_Run]:
        last = whole(self._scheme, "endNumber") if "endNumber" in self._scheme.attrib else inf
        return [self._clipped(0, self._zero, self._duration(), last - self._first_number + 1, window)]

    def _by_count(self, aired: bool) -> list[_Run]:
        """A live list slides by raising its startNumber, unless that would take it past its period's end."""
        ticks, passed = self._duration(), self._first_number - 1
        slides = aired and (passed + len(self._listed) - 1) * ticks < self._period.seconds * self._scale
        return [_Run(0, self._zero + slides * passed * ticks, ticks, len(self._listed))]

    def _duration(self) -> int:
        """Without one, a single segment fills the period."""
        alone = len(self._listed) < 2 and "{0" not in self._pattern and self._period.seconds < inf
        return whole(self._scheme, "duration", ceil(self._period.seconds * self._scale) if alone else None, 1)

    def _by_timeline(self, window: Window) -> list[_Run]:
        """What it lists is taken to be there, whatever the clock says, unless it runs far into the future."""
        steps = self._scheme.findall("SegmentTimeline/S")
        spans: list[tuple[int, int, int, float]] = []
        position, time, end = 0, 0, 0.0
        for number, step in enumerate(steps, 1):
            time, ticks, length = whole(step, "t", time), whole(step, "d", least=1), whole(step, "r", 0, -1) + 1
            if "n" in step.attrib and self._pattern:
                position = whole(step, "n") - self._first_number
            if not length and number < len(steps):  # it repeats up to the next
                length = max(ceil((whole(steps[number], "t") - time) / ticks), 1)
            spans.append((position, time, ticks, length or inf))
            position, time = position + length, time + length * ticks
            end = time - self._zero if length else inf
        if end <= self._ticks(window.newest + LEEWAY_SECONDS) and end < inf:
            window = Window()
        return [self._clipped(*span, window) for span in spans]

    def _by_index(self, index: Index) -> list[_Run]:
        self._zero, self._scale = self._zero * _INDEX_SCALE // self._scale, _INDEX_SCALE
        self._header = self._header or (Resource(self._track.base, index.header, None) if index.header else None)
        self._listed = [Resource(self._track.base, part.span, None) for part in index.parts]
        return [
            self._clipped(position, round(start * self._scale), max(round(seconds * self._scale), 1), 1, Window())
            for position, (_, start, seconds) in enumerate(index.parts)
        ]

    def _initialization(self) -> Resource | None:
        if "initialization" in self._scheme.attrib:
            return Resource(self._template("initialization").format(0, 0), None, None)
        element = self._scheme.find("Initialization")
        return None if element is None else self._resource(element, "sourceURL", "range")

    def _resource(self, element: Element, address: str, span: str) -> Resource:
        base, uri = self._track.base, element.get(address, "").strip()
        return Resource(_checked(resolve(base, uri) if uri else base), byte_range(element, span), None)

    def _template(self, name: str) -> str:
        """A whole address, as a format of the segment's number and its time."""
        representation = self._track.levels[-1]

        def fill(found: re.Match[str]) -> str:
            form = f"0{found[2] or 1}{(found[3] or 'd').replace('i', 'd').replace('u', 'd')}"
            if found[1] in ("Number", "Time"):
                return f"{{{int(found[1] == 'Time')}:{form}}}"
            if found[1] == "Bandwidth":
                return format(whole(representation, "bandwidth"), form)
            return _literal(_checked(representation.get("id", ""))) if found[1] else "$"

        if not (template := _checked(self._scheme.get(name, "").strip())):
            raise ValueError(f"SegmentTemplate lacks its {name}")
        names = r"\$(?:(RepresentationID|Number|Time|Bandwidth)(?:%0?([0-9]{0,2})([diuxXo]))?)?\$"
        return _checked(resolve(_literal(self._track.base), re.sub(names, fill, _literal(template))))


def _inherited(track: Track) -> Element:
    """The lowest level's way of addressing, with what it inherits from the same element on higher ones."""
    found = [child for level in track.levels for tag in _SCHEMES if (child := level.find(tag)) is not None]
    merged = Element(found[-1].tag if found else "SegmentBase")
    for element in (element for element in found if element.tag == merged.tag):
        merged.attrib |= element.attrib
        own = {child.tag for child in element}
        merged[:] = [*(child for child in merged if child.tag not in own), *element]
    return merged


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _checked(address: str) -> str:
    if len(address) > _MAX_ADDRESS:
        raise ValueError(f"an address has over {_MAX_ADDRESS:,} characters")
    return address
