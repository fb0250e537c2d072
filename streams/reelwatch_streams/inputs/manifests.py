"""Manifests: CSV or JSON Lines files that list videos to add, with their ids and policies."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reelwatch.model.errors import ReelwatchError
from reelwatch.sources.locations import place_of, stem
from reelwatch_streams.inputs.policies import FIELDS, PolicyChange, read_field, refuse_spreadsheet_times
from reelwatch_streams.inputs.tables import Cells, Rows, TableError, column_of, read_lines, read_table

MAX_MANIFEST_BYTES = 256 * 2**20
_SPELLINGS = {
    "path": "file_path|filepath",
    "min_seconds": "min(imum)?_(match_)?(seconds|length)",
    "authorized": "authori[sz]ed(_streams)?",
    "excluded": "excluded?(_ranges)?",
    "expires": "(expires|expiry|expiration)(_date|_at|_on)?",
}


class ManifestError(TableError):
    """A manifest, or one row of it, cannot be read."""


class Row(NamedTuple):
    id: str
    path: Path | str
    """A file, or as a string a URL."""
    change: PolicyChange


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".jsonl")


def read_manifest(manifest: Path) -> Iterator[Row | ManifestError]:
    """Each row, or what is wrong with it. A manifest that cannot be read at all gives one error."""
    lines_of_ids: dict[str, int] = {}
    try:
        lines = read_lines(manifest, MAX_MANIFEST_BYTES)
        found = list(_objects(lines) if manifest.suffix.lower() == ".jsonl" else read_table(lines, "path", _SPELLINGS))
        if not found:
            raise ManifestError("lists no videos")
    except TableError as error:
        yield ManifestError(f"{manifest}: {error}")
        return
    for line, cells in found:
        try:
            if isinstance(cells, TableError):
                raise cells
            row = _row(cells, manifest.parent)
            if (first := lines_of_ids.setdefault(row.id, line)) != line:
                raise ManifestError(f"the id {row.id!r} is also on line {first}; give each row an id of its own")
            yield row
        except ReelwatchError as error:
            yield ManifestError(f"{manifest}, line {line}: {error}")


def _objects(lines: Sequence[str]) -> Rows:
    for line, text in enumerate(lines, 1):
        if text.strip():
            fields = None
            with suppress(ValueError, RecursionError):
                fields = json.loads(text)
            if isinstance(fields, dict):
                yield line, [(column_of(key, _SPELLINGS), value) for key, value in fields.items()]
            else:
                yield line, ManifestError('is not a JSON object; write one a line, as in {"path": "advert.mp4"}')


def _row(cells: Cells, folder: Path) -> Row:
    given = {column: value for column, value in cells if value not in (None, "")}
    if "" in given:
        cell = "a cell" if "://" in str(given) else repr(str(given[""])[:60])  # it may be part of a URL
        raise ManifestError(f"{cell} is in no column; name its column, or quote the cell before it")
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
    id = _as_text(given.pop("id", stem(path)))
    if not id and isinstance(path, str):
        raise ManifestError("its URL has no file name, or one that may be a token; give the row an id")
    nested = given.pop("metadata") if isinstance(given.get("metadata"), Mapping) else {}
    return Row(id, path, PolicyChange(fields, {key: _as_text(value) for key, value in (given | nested).items()}))


def _locate(folder: Path, name: str) -> Path | str:
    """Backslashes separate folders, as on Windows, unless a file has them in its name."""
    if isinstance(place_of(name), str):
        return name
    for path in folder / name, folder / name.replace("\\", "/"):
        with suppress(OSError):
            if path.is_file():
                return path
    raise ManifestError(f"there is no file {str(folder / name)[:300]!r}; paths start from the manifest's folder")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
