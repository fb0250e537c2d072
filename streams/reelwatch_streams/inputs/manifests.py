"""Manifests: CSV or JSON Lines files that list videos to add, with their ids and policies."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.inputs.policies import FIELDS, PolicyChange, read_field, refuse_spreadsheet_times

MAX_MANIFEST_BYTES = 256 * 2**20
_HEADER_WITHIN = 50
"""Rows of titles and notes that may stand above the header."""
_SPELLINGS = {
    "path": "file_path|filepath",
    "min_seconds": "min(imum)?_(match_)?(seconds|length)",
    "authorized": "authori[sz]ed(_streams)?",
    "excluded": "excluded?(_ranges)?",
    "expires": "(expires|expiry|expiration)(_date|_at|_on)?",
}


class ManifestError(ReelwatchError):
    """A manifest, or one row of it, cannot be read."""


class Row(NamedTuple):
    id: str
    path: Path
    change: PolicyChange


_Cells = Sequence[tuple[str, Any]]
_Lines = Iterator[tuple[int, _Cells | ManifestError]]


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".jsonl")


def read_manifest(manifest: Path) -> Iterator[Row | ManifestError]:
    """Each row, or what is wrong with it. A manifest that cannot be read at all gives one error."""
    lines_of_ids: dict[str, int] = {}
    try:
        lines = list(io.StringIO(_text(manifest), newline=None))
        found = list(_objects(lines) if manifest.suffix.lower() == ".jsonl" else _table(lines))
        if not found:
            raise ManifestError("lists no videos")
    except ManifestError as error:
        yield ManifestError(f"{manifest}: {error}")
        return
    for line, cells in found:
        try:
            if isinstance(cells, ManifestError):
                raise cells
            row = _row(cells, manifest.parent)
            if (first := lines_of_ids.setdefault(row.id, line)) != line:
                raise ManifestError(f"the id {row.id!r} is also on line {first}; give each row an id of its own")
            yield row
        except ReelwatchError as error:
            yield ManifestError(f"{manifest}, line {line}: {error}")


def _text(manifest: Path) -> str:
    try:
        if manifest.stat().st_size > MAX_MANIFEST_BYTES:
            raise ManifestError(f"is larger than the limit of {MAX_MANIFEST_BYTES >> 20} MiB; split it")
        return manifest.read_text("utf-8-sig")
    except OSError as error:
        raise ManifestError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise ManifestError('is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)') from error


def _column(heading: str) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return next((column for column, spellings in _SPELLINGS.items() if re.fullmatch(spellings, name)), name)


def _objects(lines: Sequence[str]) -> _Lines:
    for line, text in enumerate(lines, 1):
        if text.strip():
            fields = None
            with suppress(ValueError, RecursionError):
                fields = json.loads(text)
            if isinstance(fields, dict):
                yield line, [(_column(key), value) for key, value in fields.items()]
            else:
                yield line, ManifestError('is not a JSON object; write one a line, as in {"path": "advert.mp4"}')


def _table(lines: Sequence[str]) -> _Lines:
    """The header is the first row with a path column, and the delimiter is the one that gives it most columns."""
    headers = [
        (line, columns, delimiter)
        for delimiter in ",;\t"
        for line, cells in islice(_records(lines, delimiter), _HEADER_WITHIN)
        if cells and "path" in (columns := list(map(_column, cells)))
    ]
    if not headers:
        raise ManifestError("has no header with a column named path; add one above the rows")
    top, columns, delimiter = min(headers, key=lambda header: (header[0], -len(header[1])))
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise ManifestError(f"line {top} has two columns for {twice[0]!r}; rename one")
    for line, cells in _records(lines, delimiter):
        if line <= top or (cells and "path" in map(str.lower, cells) and list(map(_column, cells)) == columns):
            continue
        if cells is None:
            yield line, ManifestError('has a quote that is not closed; inside quotes, write a quote as ""')
        else:
            yield line, list(zip_longest(columns, cells, fillvalue=""))


def _records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """The rows that are not blank, by their first line. One that is badly quoted is None, and costs one line only."""
    start = 0
    while start < len(lines):
        rest = (lines[number] for number in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            if any(cells := [cell.strip() for cell in next(reader)]):
                yield start + 1, cells
            start += reader.line_num
        except csv.Error:
            start += 1
            yield start, None


def _row(cells: _Cells, folder: Path) -> Row:
    given = {column: value for column, value in cells if value not in (None, "")}
    if "" in given:
        raise ManifestError(f"{str(given[''])[:60]!r} is in no column; name its column, or quote the cell before it")
    if not isinstance(name := given.pop("path", None), str):
        raise ManifestError("has no path")
    path, fields = _locate(folder, name), {}
    for column in [column for column in FIELDS if column in given]:
        try:
            if column in ("min_seconds", "excluded"):
                refuse_spreadsheet_times(given[column])
            fields[column] = read_field(column, given.pop(column))
        except ReelwatchError as error:
            raise ManifestError(f"{column}: {error}") from error
    id = _as_text(given.pop("id", path.stem))
    nested = given.pop("metadata") if isinstance(given.get("metadata"), Mapping) else {}
    return Row(id, path, PolicyChange(fields, {key: _as_text(value) for key, value in (given | nested).items()}))


def _locate(folder: Path, name: str) -> Path:
    """Backslashes separate folders, as on Windows, unless a file has them in its name."""
    for path in folder / name, folder / name.replace("\\", "/"):
        with suppress(OSError):
            if path.is_file():
                return path
    raise ManifestError(f"there is no file {str(folder / name)[:300]!r}; paths start from the manifest's folder")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
