"""Sources as people write them, in arguments and in lists: their names, request headers and start times."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC
from os.path import exists
from pathlib import Path

from reelwatch.model.errors import ReelwatchError
from reelwatch.sources.follow import stream_name
from reelwatch.sources.locations import STDIN
from reelwatch.sources.source import Source
from reelwatch_streams.inputs.policies import possible_moments
from reelwatch_streams.wire.records import check_stream_name

HEADER_NAME = r"[A-Za-z0-9!#$%'*+.^_`~-]+"


@dataclass(frozen=True, slots=True)
class Defaults:
    """What a command's options say of all its sources. A source's own word comes first."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    start_time: float | None = None
    from_start: bool = False

    def apply(self, source: Source) -> Source:
        start_time = self.start_time if source.start_time is None else source.start_time
        headers = check_headers([*self.headers.items(), *source.headers.items()])
        return replace(source, headers=headers, start_time=start_time, from_start=self.from_start)


def name_sources(arguments: Iterable[str]) -> dict[str, Source]:
    """Turn SOURCE and NAME=SOURCE arguments into sources by stream name."""
    sources: dict[str, Source] = {}
    for argument in arguments:
        name, text = split_name(argument)
        source = Source.parse(text)
        name = check_stream_name(stream_name(source) if name is None else name)
        if name in sources:
            raise ReelwatchError(f"two sources would both be the stream {name!r}; name each with NAME=SOURCE")
        if source.location == STDIN and any(other.location == STDIN for other in sources.values()):
            raise ReelwatchError("standard input can be only one source")
        sources[name] = source
    return sources


def split_name(text: str, folder: Path = Path()) -> tuple[str | None, str]:
    """NAME=SOURCE, unless the sign belongs to a URL, to `#program=` or to the name of a file in `folder`."""
    name, equals, source = text.partition("=")
    files = folder / text, folder / text.rsplit("#program=", 1)[0]
    if not equals or "/" in name or name.endswith("#program") or any(map(exists, files)):  # Path raises at a long URL
        return None, text
    return name, source


def read_headers(lines: Iterable[str]) -> dict[str, str]:
    """From `Name: value` lines."""
    pairs = [line.partition(":") for line in lines if line.strip()]
    if not all(colon and not value.startswith("//") for _, colon, value in pairs):
        raise ReelwatchError("write a request header as Name: value")
    return check_headers((name, value) for name, _, value in pairs)


def check_headers(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Of two with one name the later counts. Errors quote neither name nor value, as either may be a secret."""
    headers: dict[str, tuple[str, str]] = {}
    for name, value in pairs:
        if not re.fullmatch(HEADER_NAME, name := name.strip()):
            raise ReelwatchError("a request header's name is letters, digits and dashes; write Name: value")
        if not re.fullmatch(r"[ -~\t]*", value := value.strip()):
            raise ReelwatchError("a request header's value is one line of ASCII")
        headers[name.lower()] = name, value
    return dict(headers.values())


def read_start_time(text: str) -> float:
    """Seconds since 1970. A time with no zone is in UTC."""
    text = re.sub(r" ?(UTC|GMT)$", "", text.strip())
    readings = possible_moments(text) if len(text) < 60 and re.search(r":|\dT\d", text) else []
    if not readings or not all(1970 < moment.year < 3000 for moment in readings):
        raise ReelwatchError("a start time is a date and a time, such as 2026-03-01T18:00+01:00")
    if len(readings) > 1:
        raise ReelwatchError(f"{text!r} is ambiguous; write {' or '.join(moment.isoformat() for moment in readings)}")
    return readings[0].replace(tzinfo=readings[0].tzinfo or UTC).timestamp()
