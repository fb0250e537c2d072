"""The text of an HLS playlist (RFC 8216), read into what is needed to follow it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate

from reelwatch.model.errors import VideoError
from reelwatch.sources.encryption import Key, KeyTags, ProtectedError
from reelwatch.sources.locations import UnreachableError, describe, is_remote
from reelwatch.sources.master import MasterPlaylist, read_master
from reelwatch.sources.tags import Tags, seconds, start_offset, text, whole_number

_MASTER = re.compile(rb"[\r\n][ \t]*#EXT-X-STREAM-INF")


@dataclass(frozen=True, slots=True)
class Resource:
    """A file that a playlist names, or some bytes of one."""

    uri: str
    span: range | None
    key: Key | None


@dataclass(frozen=True, slots=True)
class ListedSegment:
    """One segment of a playlist."""

    number: int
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
    location: str = field(repr=False)
    """What its URIs are relative to."""
    first_number: int
    entries: list[ListedSegment]
    target_seconds: float
    ended: bool
    start: float | None
    """The offset of EXT-X-START."""

    @property
    def end_number(self) -> int:
        """That of the next segment to be listed."""
        return self.first_number + len(self.entries)

    def entry(self, number: int) -> ListedSegment | None:
        return self.entries[number - self.first_number] if self.first_number <= number < self.end_number else None

    def offsets(self) -> list[float]:
        """The seconds from the playlist's start to each entry's, and last to its end."""
        return list(accumulate((entry.seconds for entry in self.entries), initial=0.0))

    def seconds_gone(self, number: int) -> float:
        """About how long the segments from this number on lasted that have left the playlist."""
        usual = self.offsets()[-1] / max(len(self.entries), 1)
        return max(self.first_number - number, 0) * max(usual, 0.001)


def is_playlist(data: bytes) -> bool:
    """Whether a file that begins with these bytes is a playlist."""
    return text(data[:64]).lstrip().startswith("#EXTM3U")


def whole_lines(data: bytes) -> bytes:
    """A live playlist without a last line that may be half written."""
    if b"#EXT-X-ENDLIST" in data or _MASTER.search(data):
        return data
    return data[: data.rfind(b"\n") + 1] or data


def parse_playlist(
    data: bytes, location: str, imports: Mapping[str, str] | None = None
) -> MediaPlaylist | MasterPlaylist:
    """`imports` are the variables of the master playlist that named this one."""
    name = describe(location)
    if not is_playlist(data):
        kind = UnreachableError if is_remote(location) else VideoError  # a server may say so that a channel is off
        raise kind(f"{name}: not an HLS playlist ({'it does not begin with #EXTM3U' if data else 'it is empty'})")
    tags = Tags(data, location, imports or {})
    try:
        return read_master(tags, location) if _MASTER.search(data) else _read_media(tags, location)
    except ProtectedError as error:
        raise VideoError(f"{name}: is encrypted with {error}, which is not supported") from None
    except ValueError as error:
        raise VideoError(f"{name}: malformed playlist ({error})") from None


def _read_media(tags: Tags, location: str) -> MediaPlaylist:
    entries: list[ListedSegment] = []
    keys, own = KeyTags(), dict[str, str]()  # `own` holds the tags since the last URI
    first, target, ended, offset = 0, 2.0, False, 0
    start = header = wall_time = None
    for tag, value in tags:
        match tag:
            case "MEDIA-SEQUENCE" if not entries:
                first = whole_number(value, "EXT-X-MEDIA-SEQUENCE")
            case "TARGETDURATION":
                target = max(seconds(value, "EXT-X-TARGETDURATION"), 1)
            case "ENDLIST" | "PLAYLIST-TYPE":
                ended |= tag == "ENDLIST" or value.upper() == "VOD"
            case "START":
                start = start_offset(tags.attributes(value))
            case "KEY":
                keys.add(tags.attributes(value))
            case "MAP":
                header = _header(tags.attributes(value), keys)
            case "PROGRAM-DATE-TIME":
                wall_time = _timestamp(value)
            case "INF" | "BYTERANGE" | "DISCONTINUITY" | "GAP":
                own[tag] = value
            case "URI" if "INF" in own:
                number, length = first + len(entries), seconds(own["INF"].partition(",")[0], "EXTINF")
                media = Resource(value, _span(own.get("BYTERANGE"), offset), keys.key(number))
                marks = "DISCONTINUITY" in own, "GAP" in own
                entries.append(ListedSegment(number, media, header, length, wall_time, *marks))
                own, offset = {}, media.span.stop if media.span else 0
                wall_time = None if wall_time is None else round(wall_time + length, 6)
            case "URI" if "BYTERANGE" in own:
                raise ValueError("a segment lacks its duration")
    return MediaPlaylist(location, first, entries, target, ended, start)


def _header(attributes: Mapping[str, str], keys: KeyTags) -> Resource:
    if not attributes.get("URI"):
        raise ValueError("EXT-X-MAP lacks its URI")
    return Resource(attributes["URI"], _span(attributes.get("BYTERANGE"), 0), keys.key(None))


def _span(byte_range: str | None, default_offset: int) -> range | None:
    """The bytes that `LENGTH[@OFFSET]` stands for."""
    if byte_range is None:
        return None
    length, _, offset = byte_range.partition("@")
    start = whole_number(offset, "a byte range") if offset else default_offset
    if not (span := range(start, start + whole_number(length, "a byte range"))):
        raise ValueError("a byte range is empty")
    return span


def _timestamp(value: str) -> float | None:
    """None for a date before 1970 or centuries ahead, which comes from a clock that was never set."""
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise ValueError("EXT-X-PROGRAM-DATE-TIME needs a date and time as in ISO 8601") from None
    timestamp = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return timestamp if 0 <= timestamp < 1e10 else None


def dated_back(playlist: MediaPlaylist) -> MediaPlaylist:
    """Some live packagers date only their newest entries."""
    entries = playlist.entries.copy()
    for index in reversed(range(len(entries) - 1)):
        entry, after = entries[index : index + 2]
        if entry.wall_time is None and after.wall_time and after.wall_time > entry.seconds and not after.discontinuity:
            entries[index] = replace(entry, wall_time=after.wall_time - entry.seconds)
    return replace(playlist, entries=entries)
