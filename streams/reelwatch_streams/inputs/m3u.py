"""IPTV channel lists in M3U form."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from reelwatch_streams.inputs.tables import TableError

_HLS_TAGS = "#EXT-X-TARGETDURATION", "#EXT-X-MEDIA-SEQUENCE", "#EXT-X-STREAM-INF", "#EXT-X-ENDLIST"
_OPTIONS = {"http-user-agent": "User-Agent", "http-referrer": "Referer", "http-referer": "Referer"}
_OPTIONS |= {"http-origin": "Origin", "http-cookie": "Cookie"}
_INFO = re.compile(r'((?:[^",]|"[^"]*")*+),(.*)')
_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]++)=(?:"([^"]*)"|([^\s"]*))')

Headers = list[tuple[str, str]]


class Channel(NamedTuple):
    name: str
    """Empty if the list gives none."""
    address: str
    headers: Headers


def is_m3u(lines: Sequence[str]) -> bool:
    return any(line.lstrip().upper().startswith(("#EXTM3U", "#EXTINF:")) for line in lines)


def read_m3u(lines: Sequence[str]) -> Iterator[tuple[int, Channel | TableError]]:
    """Each channel by the line of its address, or what is wrong with it."""
    if any(line.lstrip().startswith(_HLS_TAGS) for line in lines):
        raise TableError("is the HLS playlist of one stream, not a list of streams; give it as a source")
    name, headers, announced = "", Headers(), 0
    no_address = TableError("has an #EXTINF with no address after it")
    for number, line in enumerate(map(str.strip, lines), 1):
        tag, _, rest = line.partition(":")
        if (tag := tag.upper()) == "#EXTINF":
            if announced:
                yield announced, no_address
                headers = []
            name, more = _describe(rest)
            headers, announced = headers + more, number
        elif tag == "#EXTVLCOPT":
            option, _, value = rest.partition("=")
            headers += _option(option, value.strip().strip('"'))
        elif tag == "#EXTHTTP":
            try:
                headers += _json_headers(rest)
            except TableError as error:
                yield number, error
        elif line and not line.startswith("#"):
            address, more = split_headers(line)
            yield number, Channel(name, address, headers + more)
            name, headers, announced = "", [], 0
        elif announced and re.match(r"#+\s*\w+://", line):  # the channel is commented out
            name, headers, announced = "", [], 0
    if announced:
        yield announced, no_address


def split_headers(text: str) -> tuple[str, Headers]:
    """URL|Name=value&Name=value, with the values escaped as in a URL."""
    found = re.search(r"\|(?=[\w-]+=)", text) if "://" in text else None
    if not found:
        return text, []
    pairs = (pair.partition("=") for pair in re.split(r"[&|](?=[\w-]+=)", text[found.end() :]))
    return text[: found.start()].strip(), [(name, unquote(value).strip('"')) for name, _, value in pairs]


def _describe(info: str) -> tuple[str, Headers]:
    """The name and the headers in what follows #EXTINF. Commas inside quotes do not begin the title."""
    found = _INFO.fullmatch(info)
    listed, title = found.groups() if found else info.partition(",")[::2]
    attributes = {key.lower(): quoted or bare for key, quoted, bare in _ATTRIBUTE.findall(listed)}
    names = attributes.get("tvg-name", ""), title, attributes.get("tvg-id", "")
    name = next((name for name in names if name.strip() and "://" not in name), "")
    return name, [header for option, value in attributes.items() for header in _option(option, value)]


def _option(option: str, value: str) -> Headers:
    name = _OPTIONS.get(option.strip().lower())
    return [(name, value)] if name and value else []


def _json_headers(text: str) -> Headers:
    with suppress(ValueError, RecursionError):
        if isinstance(headers := json.loads(text), dict):
            return [(name, str(value)) for name, value in headers.items()]
    raise TableError("has an #EXTHTTP that is not a JSON object")
