"""An airing log as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime

from reelwatch.model.times import utc_time
from reelwatch_streams.report.log import Timeline
from reelwatch_streams.report.rows import Airing
from reelwatch_streams.support.text import describe_edits, describe_place, printable, span

_COLUMNS = (
    *("stream", "reference", "status", "wall_start", "wall_end", "stream_start", "stream_end", "seconds"),
    *("reference_start", "reference_end", "coverage", "score", "authorized", "better_fit", "reason", "match_id"),
)
_WORKED_OUT: dict[str, Callable[[Airing], object]] = {
    "edits": lambda airing: describe_edits(asdict(airing.edits)),
    "whole": lambda airing: airing.whole,
    "missing": lambda airing: _listed(span(*one) for one in airing.lacking),
    "parts": lambda airing: len(airing.parts) or None,
    "sound": lambda airing: airing.sound,
    "altered": lambda airing: airing.altered,
    "differences": lambda airing: _listed(
        f"{span(one.stream_start, one.stream_end)} {describe_place(one.region)}"
        for one in airing.differences or ()
        if not one.logo
    ),
    "ambiguous": lambda airing: airing.ambiguous if airing.parts else None,
    "also": lambda airing: _listed(one.reference for one in airing.also),
    "also_authorized": lambda airing: _listed(one.reference for one in airing.also if one.authorized),
    "also_tied": lambda airing: _listed(one.reference for one in airing.also if one.tied),
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
"""What makes a spreadsheet run a cell, also in full width."""


def to_csv(timelines: list[Timeline]) -> str:
    airings = [airing for line in timelines for airing in line.airings]
    keys = sorted({key for airing in airings for key in airing.metadata})
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, [*_COLUMNS, *_WORKED_OUT, *(f"metadata.{key}" for key in keys)]))
    for airing in airings:
        fields = [getattr(airing, column) for column in _COLUMNS]
        fields += [work_out(airing) for work_out in _WORKED_OUT.values()]
        writer.writerow(map(_cell, [*fields, *map(airing.metadata.get, keys)]))
    return text.getvalue()


def _listed(items: Iterable[str]) -> str:
    return "; ".join(items)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return utc_time(value.timestamp())
    if isinstance(value, str):
        text = _CONTROL.sub(lambda found: printable(found[0]), value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA) else text
    return value
