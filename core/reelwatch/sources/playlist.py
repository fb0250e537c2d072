"""The text of an HLS playlist (RFC 8216), read into what is needed to follow it."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import m3u8

from reelwatch.model.errors import VideoError
from reelwatch.sources.locations import describe

ENOUGH_LINES = 360
"""The smallest rendition with this many lines is watched: larger ones cost more to decode and match no better."""
MAX_SOUND_RENDITIONS = 4
"""Each is one more download for every segment."""


@dataclass(frozen=True, slots=True)
class Resource:
    """A file that a playlist names, or some bytes of one."""

    uri: str
    span: range | None


@dataclass(frozen=True, slots=True)
class ListedSegment:
    """One segment of a playlist."""

    media: Resource
    header: Resource | None
    """What must go before the media for it to decode (EXT-X-MAP)."""
    seconds: float
    wall_time: float | None
    discontinuity: bool
    absent: bool
    """The packager says that it has no media for this time (EXT-X-GAP)."""


@dataclass(frozen=True, slots=True)
class MediaPlaylist:
    first_number: int
    entries: list[ListedSegment]
    target_seconds: float
    ended: bool


@dataclass(frozen=True, slots=True)
class MasterPlaylist:
    rendition: str
    """The URI of the media playlist to watch."""
    sound: list[str]
    """The URIs of the playlists that hold its sound, the default first."""


def is_playlist(data: bytes) -> bool:
    """Whether a file that begins with these bytes is a playlist."""
    return _text(data[:64]).lstrip().startswith("#EXTM3U")


def parse_playlist(data: bytes, location: str) -> MediaPlaylist | MasterPlaylist:
    name = describe(location)
    if not is_playlist(data):
        raise VideoError(f"{name}: not an HLS playlist (it does not begin with #EXTM3U)")
    try:
        parsed = m3u8.parse(_text(data))
        if parsed["playlists"]:
            variant = max(parsed["playlists"], key=_preference)
            return MasterPlaylist(variant["uri"], _sound(variant, parsed["media"]))
        if methods := [key["method"] for key in parsed["keys"] if key and key["method"] != "NONE"]:
            raise VideoError(f"{name}: encrypted playlists are not supported (method {methods[0]!r})")
        return MediaPlaylist(
            first_number=parsed["media_sequence"] or 0,
            entries=_entries(parsed["segments"]),
            target_seconds=max(parsed.get("targetduration", 2), 1),
            ended=parsed["is_endlist"] or parsed["playlist_type"] == "vod",
        )
    except KeyError as error:
        raise VideoError(f"{name}: malformed playlist (a tag lacks its {error.args[0]})") from None
    except (ValueError, OverflowError) as error:
        raise VideoError(f"{name}: malformed playlist ({error})") from None


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape")


def _preference(rendition: dict[str, Any]) -> tuple[int, int, float]:
    """Ranks renditions. Where none states its size the richest wins, since the poorest may be sound alone."""
    info = rendition["stream_info"]
    lines = min(int(side) for side in info.get("resolution", "0x0").strip('"').lower().split("x"))
    return min(lines, ENOUGH_LINES), -lines, info.get("bandwidth", 0) * (-1 if lines else 1)


def _sound(variant: dict[str, Any], media: list[dict[str, Any]]) -> list[str]:
    group = variant["stream_info"].get("audio")
    own = [entry for entry in media if entry.get("type") == "AUDIO" and group and entry.get("group_id") == group]
    own.sort(key=lambda entry: entry.get("default") != "YES")
    uris = dict.fromkeys(entry.get("uri") for entry in own)
    return [uri for uri in uris if uri and uri != variant["uri"]][:MAX_SOUND_RENDITIONS]


def _entries(segments: list[dict[str, Any]]) -> list[ListedSegment]:
    entries = []
    offset = 0
    for segment in segments:
        if "uri" not in segment:  # announced, but not yet whole
            continue
        seconds = segment["duration"]
        if not 0 <= seconds < math.inf:
            raise ValueError(f"a segment lasts {seconds} s")
        span = _span(segment.get("byterange"), offset)
        offset = span.stop if span else 0
        header = segment.get("init_section")
        entries.append(
            ListedSegment(
                media=Resource(segment["uri"], span),
                header=Resource(header["uri"], _span(header.get("byterange"), 0)) if header else None,
                seconds=seconds,
                wall_time=_timestamp(segment.get("current_program_date_time")),
                discontinuity=segment["discontinuity"],
                absent=bool(segment["gap_tag"]),
            )
        )
    return entries


def _span(byte_range: str | None, default_offset: int) -> range | None:
    """The bytes that `LENGTH[@OFFSET]` stands for."""
    if byte_range is None:
        return None
    length, _, offset = byte_range.partition("@")
    start = int(offset or default_offset)
    if start < 0 or int(length) <= 0:
        raise ValueError(f"byte range {byte_range!r}")
    return range(start, start + int(length))


def _timestamp(moment: datetime | None) -> float | None:
    return None if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
