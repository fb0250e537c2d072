"""What commands print. Results go to stdout; progress, notes and errors go to stderr."""

import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from reelwatch.model.alert import Part, is_logo
from reelwatch.model.errors import ReelwatchError
from reelwatch.model.ranges import union
from reelwatch.model.times import clock
from reelwatch_streams.cli.failures import client_errors
from reelwatch_streams.delivery import unmatched
from reelwatch_streams.support.text import (
    a_few,
    describe_ambiguity,
    describe_edits,
    describe_shown,
    plural,
    printable,
    span,
    spans,
)
from reelwatch_streams.wire.events import Event

_MAX_FITTED_ROWS = 200
"""Fitting a table to the terminal takes a fifth of a millisecond a row."""
_EXPLAINED_ROWS = 6


def say(text: str) -> None:
    print(printable(text), flush=True)


def print_json(*values: Mapping[str, Any]) -> None:
    print("".join(f"{json.dumps(value)}\n" for value in values), end="", flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    cells = [list(map(printable, row)) for row in rows]
    (_print_fitted if sys.stdout.isatty() and len(cells) <= _MAX_FITTED_ROWS else _print_unwrapped)(headings, cells)


def _print_unwrapped(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    columns = []
    for column in zip(headings, *rows, strict=True):
        sizes = [len(cell) if cell.isascii() else cell_len(cell) for cell in column]
        width = max(sizes)
        columns.append([cell + " " * (width - size) for cell, size in zip(column, sizes, strict=True)])
    head, *lines = map("  ".join, zip(*columns, strict=True))
    print("\n".join(map(str.rstrip, [head, "─" * len(head), *lines])), flush=True)


def _print_fitted(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[float], None]]:
    """Shown on a terminal only. Lines printed meanwhile appear above it."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    hidden = not sys.stderr.isatty()
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def check_writable(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a file to write before the work is done, not after."""
    if not out.parent.is_dir():
        raise ReelwatchError(f"cannot write {out}: there is no folder {out.parent}")
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise ReelwatchError(f"cannot write {out}: permission denied")
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise ReelwatchError(f"cannot write {out}: it is also an input")


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReelwatchError(f"cannot write {out}: {error.strerror}") from error


def print_event(event: Event) -> None:
    """One line an alert, as they come."""
    if event["type"] == unmatched.TYPE:
        _print_explanation(event["data"])
        return
    data, kind = event["data"], event["type"].rpartition(".")[2]
    if event["type"].startswith("reelwatch.stream."):
        line = _describe_stream(data)
    else:
        line = _describe_match(data, repeat=event["type"].startswith("reelwatch.repeat."))
    colour = {"started": "yellow", "ended": "green", "down": "red", "gap": "red"}.get(kind)
    click.echo(f"{click.style(f'{printable(kind):7}', fg=colour)}  {printable(line)}")


def _describe_stream(data: Mapping[str, Any]) -> str:
    def join(*fields: str, by: str, form: Callable[[Any], str] = str) -> str:
        return by.join(form(data[field]) for field in fields if data.get(field) is not None)

    where = f"{data['stream']} {join('stream_start', 'stream_end', by='-', form=clock)}".rstrip()
    return "  ".join(filter(None, [where, join("wall_start", "wall_end", by=" to "), join("reason", "cause", by=": ")]))


def _describe_match(data: Mapping[str, Any], repeat: bool) -> str:
    notes = [f"score {data['score']:.2f}", f"coverage {data['coverage']:.0%}", describe_edits(data["edits"])]
    notes += _close_notes(data)
    if data["better_fit"]:
        notes.append(f"{data['better_fit']} fits better")
    if data["reason"]:
        notes.append(data["reason"].replace("_", " "))
    parts = (Part(*(one[field.name] for field in fields(Part))) for one in data.get("parts") or [data])
    return (
        f"{data['stream']} {span(data['stream_start'], data['stream_end'])}  "
        f"{'repeats ' if repeat else ''}{data['reference']} {describe_shown(parts)}  "
        f"{', '.join(filter(None, notes))}"
    )


def _close_notes(data: Mapping[str, Any]) -> Iterator[str]:
    """What the close look found, if it is news. The events of an earlier release lack these fields."""
    if len(parts := data.get("parts", ())) > 1:
        yield f"in {len(parts)} parts"
    if data.get("sound") in ("different", "silent"):
        yield "silent" if data["sound"] == "silent" else "other sound"
    differences = (one for one in data.get("differences") or () if not is_logo(one["region"]))
    if altered := union((one["stream_start"], one["stream_end"]) for one in differences):
        yield f"altered at {a_few(spans(altered), 1)}"
    if data.get("ambiguous"):
        yield describe_ambiguity(data["also"])


def _print_explanation(data: Mapping[str, Any]) -> None:
    """The candidates that came furthest get a line each, and the rest are counted."""
    rows, rest = data["candidates"], Counter[str]()
    total = plural(sum(row["count"] for row in rows), "candidate") if rows else "no candidates"
    say(f"nothing  {data['stream']} {span(data['stream_start'], data['stream_end'])}  {total}")
    for row in rows[:_EXPLAINED_ROWS]:
        more = f" (and {row['count'] - 1} more)" if row["count"] > 1 else ""
        say(
            f"         {clock(row['stream_time'])}  {row['reference']} {clock(row['reference_time'])}{more}  "
            f"{row['gate']}: {row['reason']}"
        )
    for row in rows[_EXPLAINED_ROWS:]:
        rest[row["gate"]] += row["count"]
    if rest:
        say(f"         the rest by gate: {', '.join(f'{gate} {count}' for gate, count in rest.items())}")


class _Notes(logging.Handler):
    """One line a note. It looks up stderr each time, as a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "" if record.levelno < logging.WARNING else f"{record.levelname.capitalize()}: "
        cause = f" ({record.exc_info[1]!r})" if record.exc_info and record.exc_info[1] else ""
        print(printable(f"{prefix}{record.getMessage()}{cause}"), file=sys.stderr, flush=True)


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_Notes()], force=True)
    logging.getLogger("reelwatch_streams").setLevel(logging.INFO)
    # What a Kafka client cannot get over, it also raises. Only a worker runs long enough for the rest to matter.
    client = logging.getLogger("aiokafka")
    client.setLevel(logging.ERROR)
    client.addHandler(client_errors)
    client.propagate = False
    logging.getLogger("faust.agents.actor").addFilter(_is_unexplained)


def _is_unexplained(record: logging.LogRecord) -> bool:
    """Faust logs what stops an agent. If that is a ReelwatchError, the command ends with its line anyway."""
    return not (record.exc_info and isinstance(record.exc_info[1], ReelwatchError))


def report_client_errors() -> None:
    """Each kind at most once a minute: the client repeats them many times a second while a broker is away."""
    reported: dict[object, float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        place = record.pathname, record.lineno
        setting_up = "GroupCoordinatorNotAvailableError" in record.getMessage()  # a new cluster's first group
        if setting_up or record.created - reported.get(place, 0) < 60:
            return False
        reported[place] = record.created
        return True

    logging.getLogger("aiokafka").propagate = True
    for handler in logging.getLogger().handlers:
        handler.addFilter(is_news)
