"""Lists of streams: a table, a plain list or an M3U. No error quotes a row, since any part of one may be a secret."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from os.path import exists
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from reelwatch.model.errors import ReelwatchError
from reelwatch.sources.follow import stream_name
from reelwatch.sources.locations import STDIN, scheme
from reelwatch.sources.source import Source
from reelwatch_streams.inputs import m3u
from reelwatch_streams.inputs.sources import HEADER_NAME, check_headers, read_headers, read_start_time, split_name
from reelwatch_streams.inputs.tables import Cells, TableError, read_table
from reelwatch_streams.wire.records import MAX_NAME_BYTES, RecordError, check_stream_name

MAX_LIST_BYTES = 16 << 20
_SPELLINGS = {
    "source": "(source_|stream_)?(url|uri|address)|(file_?)?path|file",
    "name": "stream(_name)?|channel_name",
    "headers": "(request_|http_)?headers?",
    "start_time": "start(_?time|s_at|ed_at)?|air(_?time|ed|ed_at)",
    "original": "is_?original",
    "user_agent": "useragent",
    "referer": "referrer",
}
_HEADER_COLUMNS = {"user_agent": "User-Agent", "referer": "Referer"}
_ROOM_FOR_NUMBER = 12
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "-")


class _Row(NamedTuple):
    name: str
    address: str
    headers: m3u.Headers
    start_time: float | None = None
    original: bool = False


_Rows = Iterator[tuple[int, _Row | ReelwatchError]]


@dataclass(slots=True)
class StreamList:
    sources: dict[str, Source] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each stream is listed."""
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The lines that cannot be read, and why."""

    def put(self, line: int, name: str, source: Source) -> None:
        if name in self.sources:
            self.faults.append((line, "has the same name as an earlier stream; give each a name of its own"))
        else:
            self.sources[name], self.lines[name] = source, line


def read_list(lines: Sequence[str], path: Path, before: Mapping[str, Source] | None = None) -> StreamList:
    """Raises TableError if it cannot be read at all. Channels that share a title keep the names they had `before`."""
    if not any(line.strip() for line in lines):
        raise TableError("is empty")
    if any("\0" in line for line in lines):
        raise TableError("is not a text file in UTF-8")
    folder, suffix = path.parent, path.suffix.lower()
    channels = suffix in (".m3u", ".m3u8") or m3u.is_m3u(lines)
    if channels:
        rows = _channels(lines)
    else:
        rows = _table(lines) if suffix in (".csv", ".tsv") or _has_header(lines) else _plain(lines, folder)
    listed, found = StreamList(), []
    for line, row in rows:
        try:
            if isinstance(row, ReelwatchError):
                raise row
            source = _source(row, folder)
            found.append((line, _name(row.name, source, tidy=channels), source))
        except ReelwatchError as error:
            listed.faults.append((line, str(error)))
    for entry in _numbered(found, before or {}) if channels else found:
        listed.put(*entry)
    listed.faults.sort()
    return listed


def _has_header(lines: Sequence[str]) -> bool:
    with suppress(TableError):
        next(read_table([line for line in lines if not line.lstrip().startswith("#")], "source", _SPELLINGS), None)
        return True
    return False


def _plain(lines: Sequence[str], folder: Path) -> _Rows:
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            uncommented = re.split(r"\s#" if "://" in line else r"\s#(?:\s|$)", line)[0].strip()
            name, address = split_name(_unquoted(uncommented), folder)
            yield number, _Row((name or "").strip(), *m3u.split_headers(_unquoted(address.strip())))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _channels(lines: Sequence[str]) -> _Rows:
    for line, channel in m3u.read_m3u(lines):
        yield line, channel if isinstance(channel, TableError) else _Row(*channel)


def _table(lines: Sequence[str]) -> _Rows:
    for line, cells in read_table(lines, "source", _SPELLINGS):
        try:
            yield line, cells if isinstance(cells, TableError) else _row(cells)
        except ReelwatchError as error:
            yield line, error


def _row(cells: Cells) -> _Row:
    given: dict[str, str] = {column: value for column, value in cells if value}
    if "" in given:
        raise TableError("has a cell in no column; name its column, or quote the cell before it")
    address, headers = m3u.split_headers(given.get("source", ""))
    headers += [(name, given[column]) for column, name in _HEADER_COLUMNS.items() if column in given]
    headers += read_headers(re.split(rf"\n|\|(?= *{HEADER_NAME}:)", given.get("headers", ""))).items()
    start_time = read_start_time(given["start_time"]) if "start_time" in given else None
    return _Row(given.get("name") or given.get("channel", ""), address, headers, start_time, _original(given))


def _original(given: Mapping[str, str]) -> bool:
    if (answer := given.get("original", "no").lower()) not in _YES + _NO:
        raise TableError("has neither yes nor no in the column original")
    return answer in _YES


def _source(row: _Row, folder: Path) -> Source:
    address = row.address
    if not address:
        raise TableError("has no source")
    if address == STDIN:
        raise TableError("standard input cannot be listed; give - as an argument")
    if "\n" in address or ("://" in address and not re.match(r"[A-Za-z][A-Za-z0-9+]{1,9}://\S+( \S+)*$", address)):
        raise TableError("has a source that is neither a path nor a URL")
    try:
        if scheme(address) == "file":
            address = unquote(address.removeprefix(f"{address[:7]}{urlsplit(address).netloc}"))
        source = Source.parse(address if "://" in address else _locate(folder, address))
    except (ReelwatchError, ValueError):
        raise TableError("has a malformed source; #program= takes a number from 1 to 65535") from None
    return replace(source, headers=check_headers(row.headers), start_time=row.start_time, original=row.original)


def _locate(folder: Path, name: str) -> str:
    """Backslashes separate folders, as on Windows, unless a file has them in its name."""
    path = folder.absolute() / name
    found = exists(Source.parse(str(path)).location)  # noqa: PTH110 - Path raises at a long name
    return str(path if found else folder.absolute() / name.replace("\\", "/"))


def _name(given: str, source: Source, *, tidy: bool) -> str:
    """Nobody edits a provider's titles, so those are made to fit."""
    if tidy:
        letters = "".join(letter for letter in " ".join(given.split()) if letter.isprintable())
        given = _shortened(letters)
    if "://" in given:
        raise TableError("has a URL for its name")
    try:
        return check_stream_name(given.replace("\xa0", " ") or stream_name(source))
    except RecordError:
        raise TableError(f"needs a name of 1 to {MAX_NAME_BYTES} bytes of printable text") from None


def _shortened(title: str) -> str:
    return title.encode()[: MAX_NAME_BYTES - _ROOM_FOR_NUMBER].decode(errors="ignore").strip()


def _numbered(found: list[tuple[int, str, Source]], before: Mapping[str, Source]) -> list[tuple[int, str, Source]]:
    """A title that repeats gets a number, as in News (2). A channel that is listed twice counts once."""
    earlier: dict[tuple[str, str, int | None], str] = {}
    for name, source in before.items():
        for title in name, re.sub(r" \(\d+\)$", "", name):
            earlier[title, source.location, source.program] = name
    distinct = {(title, source.location, source.program): (line, source) for line, title, source in found}
    named = {earlier[key]: key for key in distinct if key in earlier}
    kept, numbers = set(named.values()), {title: count(2) for title, *_ in distinct}
    for key in distinct:
        if key not in kept:
            name = title = key[0]
            while name in named or (name != title and name in numbers):
                name = f"{_shortened(title)} ({next(numbers[title])})"
            named[name] = key
    return sorted((distinct[key][0], name, distinct[key][1]) for name, key in named.items())
