"""A master playlist, read into the order in which its variants are tried."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from reelwatch.sources.tags import Tags, start_offset

ENOUGH_LINES = 360
"""The smallest rendition with this many lines is watched: larger ones cost more to decode and match no better."""
MAX_VARIANTS = 6
"""Each is one more request when a segment cannot be had."""
MAX_SOUND_RENDITIONS = 4
"""Each is one more download for every segment."""

_NOT_VIDEO = re.compile(r"\s*(mp4a|ac-[34]|ec-3|opus|flac|alac|mp3|mh[am]1|dts|wvtt|stpp)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Variant:
    uri: str
    sound: list[str] = field(default_factory=list)
    """The URIs of the playlists that hold its sound, the default first."""


@dataclass(frozen=True, slots=True)
class MasterPlaylist:
    location: str = field(repr=False)
    variants: list[Variant]
    """The one to watch, then its backups, then other renditions."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    start: float | None = None
    """The offset of EXT-X-START."""


def read_master(tags: Tags, location: str) -> MasterPlaylist:
    offers: dict[str, dict[str, str]] = {}
    media, announced, start = [], None, None
    for tag, value in tags:
        if tag == "STREAM-INF":
            announced = tags.attributes(value)
        elif tag == "MEDIA":
            media.append(tags.attributes(value))
        elif tag == "START":
            start = start_offset(tags.attributes(value))
        elif tag == "URI" and announced is not None:
            offers.setdefault(value, announced)
            announced = None
    if not offers:
        raise ValueError("EXT-X-STREAM-INF lacks its URI")
    # The sort is stable, so a backup, which is listed just like its variant, comes straight after it.
    ranked = sorted(offers, key=lambda uri: _preference(offers[uri]), reverse=True)
    sized = bool(_lines(offers[ranked[0]]))
    others = [uri for uri in ranked[1:] if _has_video(offers[uri], by_default=not sized)]
    variants = [Variant(uri, _sound(uri, offers[uri], media)) for uri in [ranked[0], *others][:MAX_VARIANTS]]
    return MasterPlaylist(location, variants, tags.variables, start)


def _lines(offer: Mapping[str, str]) -> int:
    size = re.fullmatch("([0-9]{1,6})[xX]([0-9]{1,6})", offer.get("RESOLUTION", ""))
    return min(int(size[1]), int(size[2])) if size else 0


def _has_video(offer: Mapping[str, str], by_default: bool) -> bool:
    if _lines(offer):
        return True
    return not all(map(_NOT_VIDEO.match, offer["CODECS"].split(","))) if offer.get("CODECS") else by_default


def _preference(offer: Mapping[str, str]) -> tuple[bool, int, int, int]:
    rate = re.match("[0-9]{1,20}", offer.get("BANDWIDTH", ""))
    return _has_video(offer, by_default=True), *preference(_lines(offer), int(rate[0]) if rate else 0)


def preference(lines: int, bandwidth: int) -> tuple[int, int, int]:
    """The greatest is watched. Where none states its size the richest wins, since the poorest may be sound alone."""
    return min(lines, ENOUGH_LINES), -lines, -bandwidth if lines else bandwidth


def _sound(video: str, offer: Mapping[str, str], media: list[dict[str, str]]) -> list[str]:
    group = offer.get("AUDIO")
    own = [entry for entry in media if entry.get("TYPE") == "AUDIO" and group and entry.get("GROUP-ID") == group]
    own.sort(key=lambda entry: entry.get("DEFAULT") != "YES")
    uris = dict.fromkeys(entry.get("URI") for entry in own)
    return [uri for uri in uris if uri and uri != video][:MAX_SOUND_RENDITIONS]
