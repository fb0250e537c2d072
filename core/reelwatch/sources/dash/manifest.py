"""A manifest, read into its periods and the tracks of each that are worth watching."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from xml.etree.ElementTree import Element

from reelwatch.sources.dash import markup
from reelwatch.sources.locations import is_remote, resolve
from reelwatch.sources.master import MAX_SOUND_RENDITIONS, MAX_VARIANTS, preference

MAX_PERIODS = 5000

_MAX_SERVERS = 3
"""Of one representation, so that other renditions are left among the variants."""
_DRM_SYSTEMS = {
    "edef8ba9": "Widevine",
    "9a04f079": "PlayReady",
    "94ce86fb": "FairPlay",
    "5e629af5": "Marlin",
    "e2719d58": "ClearKey",
    "1077efec": "ClearKey",
}
"""By the start of their UUIDs."""
_VIDEO_CODEC = re.compile("avc|hev|hvc|vp0?[89]|av01|mp4v|dvh")
_WEB_CLOCK = re.compile("urn:mpeg:dash:utc:http-(iso|xsdate):")


@dataclass(frozen=True, slots=True)
class Track:
    """One representation, on one server."""

    levels: tuple[Element, Element, Element]
    """Its Period, AdaptationSet and Representation. Each inherits from those before it."""
    base: str = field(repr=False)
    """What its addresses are relative to."""
    drm: str | None


@dataclass(frozen=True, slots=True)
class Period:
    start: float
    seconds: float
    """Infinite while its end is not known."""
    video: list[Track]
    """The one to watch, then the same on other servers, then other renditions."""
    sound: list[Track]
    """One for each adaptation set, the main one first."""


@dataclass(frozen=True, slots=True)
class Manifest:
    location: str = field(repr=False)
    periods: list[Period]
    live: bool
    updated: bool
    """Whether there will be later versions of it."""
    origin: float | None
    """Of a live one: when presentation time 0 aired, in seconds since 1970."""
    depth: float
    """The seconds for which a live segment stays on the server."""
    moved_to: str | None = field(repr=False)
    clock: str | None = field(repr=False)
    """A URL that tells the packager's time."""


def read_manifest(data: bytes, location: str) -> Manifest:
    """Raises ValueError if it is malformed, and VideoError if it names an address that it may not."""
    root = markup.parse(data)
    if root.tag != "MPD":
        raise ValueError("its root is not MPD")
    live = root.get("type") == "dynamic"
    origin = markup.moment(root.get("availabilityStartTime", "")) if live else None
    if live and origin is None:
        raise ValueError("a dynamic MPD needs an availabilityStartTime")
    moved_to = (root.findtext("Location") or "").strip()
    clocks = [one.get("value", "") for one in root.findall("UTCTiming") if _WEB_CLOCK.match(one.get("schemeIdUri", ""))]
    return Manifest(
        location,
        list(_periods(root, _bases(root, [location]), live)),
        live,
        updated=live and "minimumUpdatePeriod" in root.attrib,
        origin=origin,
        depth=markup.duration(root, "timeShiftBufferDepth") or inf,
        moved_to=resolve(location, moved_to) if moved_to else None,
        clock=next(filter(is_remote, " ".join(clocks).split()), None),
    )


def _periods(root: Element, bases: list[str], live: bool) -> Iterator[Period]:
    elements = root.findall("Period")
    if len(elements) > MAX_PERIODS:
        raise ValueError(f"it has over {MAX_PERIODS:,} periods")
    starts = [markup.duration(element, "start") for element in elements]
    total, first = markup.duration(root, "mediaPresentationDuration") or inf, next(iter(starts), None) or 0.0
    if not live or total <= first:  # a recording that is cut from a live stream keeps its periods' starts
        total += first
    ends, end = [*starts[1:], total], 0.0
    for element, start, until in zip(elements, starts, ends, strict=False):
        start, seconds = end if start is None else start, markup.duration(element, "duration")
        if start == inf:
            if live:  # it is announced, but has no time yet
                return
            raise ValueError("a Period has no start, and the one before it no duration")
        end = min(inf if seconds is None else start + seconds, inf if until is None else until)
        if end > start:
            yield Period(start, end - start, *_tracks(element, _bases(element, bases)))


def _tracks(period: Element, bases: list[str]) -> tuple[list[Track], list[Track]]:
    video: list[tuple[tuple[object, ...], Element, Element, str | None]] = []
    sound: list[tuple[bool, bool, Track]] = []
    for group in period.findall("AdaptationSet"):
        if any("trickmode" in one.get("schemeIdUri", "") for one in group.findall("EssentialProperty")):
            continue
        roles, shared = {role.get("value") for role in group.findall("Role")}, _drm(group)
        aside, heard = bool(roles) and "main" not in roles, []
        for one in group.findall("Representation"):
            given, drm = Element(one.tag, group.attrib | one.attrib), shared or _drm(one)
            bandwidth, kind = markup.whole(given, "bandwidth", 0), _kind(given)
            if kind == "video":
                height = markup.whole(given, "height", 0)
                lines = min(height, markup.whole(given, "width", height))
                video.append(((not drm, not aside, preference(lines, bandwidth)), group, one, drm))
            elif kind == "audio":
                heard.append((drm, bandwidth, one))
        if heard:
            drm, _, one = min(heard, key=lambda offer: (bool(offer[0]), offer[1]))
            sound.append((bool(drm), aside, Track((period, group, one), _bases(one, _bases(group, bases))[0], drm)))
    video.sort(key=lambda offer: offer[0], reverse=True)
    sound.sort(key=lambda offer: offer[:2])
    variants = (
        Track((period, group, one), base, drm)
        for _, group, one, drm in video
        if not drm or video[0][3]
        for base in _bases(one, _bases(group, bases))
    )
    return list(islice(variants, MAX_VARIANTS)), [track for *_, track in sound[:MAX_SOUND_RENDITIONS]]


def _kind(given: Element) -> str:
    kind = given.get("contentType") or given.get("mimeType", "").partition("/")[0]
    return "video" if _VIDEO_CODEC.match(given.get("codecs", "")) else kind


def _drm(element: Element) -> str | None:
    schemes = [one.get("schemeIdUri", "").lower() for one in element.findall("ContentProtection")]
    names = {name for start, name in _DRM_SYSTEMS.items() for scheme in schemes if f"uuid:{start}" in scheme}
    return ", ".join(sorted(names)) or ("Common Encryption" if schemes else None)


def _bases(element: Element, above: Sequence[str]) -> list[str]:
    """Several BaseURLs in one element are the same files on several servers."""
    own = [text for one in element.findall("BaseURL") if (text := (one.text or "").strip())][:_MAX_SERVERS]
    return list(dict.fromkeys(_join(base, uri) for base in above for uri in own))[:_MAX_SERVERS] or list(above)


def _join(base: str, uri: str) -> str:
    """A path loses its last slash, so a local folder is given as a file in it."""
    location = resolve(base, uri)
    return f"{location}/_" if uri.endswith("/") and not is_remote(location) else location
