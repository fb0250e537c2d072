"""Text files that people write, and tables in them as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from reelwatch.model.errors import ReelwatchError

_HEADER_WITHIN = 50
"""Rows of titles and notes that may stand above the header."""


class TableError(ReelwatchError):
    """A file, or one row of it, cannot be read."""


Cells = Sequence[tuple[str, Any]]
Rows = Iterator[tuple[int, Cells | TableError]]
Spellings = Mapping[str, str]
"""For each column, a pattern for the other headings that mean it."""


def read_lines(path: Path, most_bytes: int) -> list[str]:
    try:
        if path.stat().st_size > most_bytes:
            raise TableError(f"is larger than the limit of {most_bytes >> 20} MiB; split it")
        return list(io.StringIO(path.read_text("utf-8-sig"), newline=None))
    except OSError as error:
        raise TableError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise TableError('is not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)') from error


def column_of(heading: str, spellings: Spellings) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return next((column for column, pattern in spellings.items() if re.fullmatch(pattern, name)), name)


def read_table(lines: Sequence[str], key: str, spellings: Spellings) -> Rows:
    """The header is the first row with the column `key`, and the delimiter is the one that gives it most columns."""

    def columns_of(cells: Sequence[str]) -> list[str]:
        return [column_of(cell, spellings) for cell in cells]

    headers = [
        (line, cells, delimiter)
        for delimiter in ",;\t"
        for line, cells in islice(_records(lines, delimiter), _HEADER_WITHIN)
        if cells and key in columns_of(cells)
    ]
    if not headers:
        raise TableError(f"has no header with a column named {key}; add one above the rows")
    top, headings, delimiter = min(headers, key=lambda header: (header[0], -len(header[1])))
    columns = columns_of(headings)
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise TableError(f"line {top} has two columns for {twice[0]!r}; rename one")
    keys = {key, headings[columns.index(key)].lower()}
    for line, cells in _records(lines, delimiter):
        if line <= top or (cells and keys.intersection(map(str.lower, cells)) and columns_of(cells) == columns):
            continue
        if cells is None:
            yield line, TableError('has a quote that is not closed; inside quotes, write a quote as ""')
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
