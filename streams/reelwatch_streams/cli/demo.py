"""demo: the real pipeline on a small generated broadcast."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.model.machine import usable_cores
from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import print_event, print_json, print_table, progress_bar, say
from reelwatch_streams.cli.report import write_page
from reelwatch_streams.cli.streams import run_until_stopped
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.text import describe_edits, plural, span
from reelwatch_streams.wire.events import Event

if TYPE_CHECKING:
    from reelwatch.synthetic import Airing

log = logging.getLogger(__name__)


@click.command()
@options.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Leave the footage, the catalog and the report in this new folder, to try other commands on.",
)
@options.as_json
def demo(keep: Path | None, as_json: bool) -> None:
    """Make a small broadcast, watch it, and show what aired beside what was found."""
    if keep and keep.exists() and any(keep.iterdir()):
        raise click.BadParameter(f"{keep} is not empty", param_hint="--keep")
    with tempfile.TemporaryDirectory(prefix="reelwatch-demo-") as scratch:
        airings, events = _run(keep or Path(scratch), as_json)
    matches = [event["data"] for event in events if event["type"] == "reelwatch.match.ended"]
    matches = [match for match in matches if match["reason"] != "overtaken"]
    rows = list(_compare(airings, matches))
    found = sum(1 for airing, match in rows if airing and match)
    false = sum(1 for airing, _ in rows if not airing)
    if not as_json:
        say("")
        print_table(["stream", "reference", "", "when", "how"], (line for row in rows for line in _lines(*row)))
        say(f"Found {found} of {plural(len(airings), 'airing')}, with {plural(false, 'false alert')}.")
    _report(events, keep)
    if found < len(airings) or false:
        sys.exit(1)


def _report(events: list[Event], keep: Path | None) -> None:
    from reelwatch_streams.report.log import AiringLog

    airings = AiringLog()
    for event in events:
        airings.add(event)
    if keep:
        write_page(airings, keep / "report.html")
    else:
        descriptor, name = tempfile.mkstemp(prefix="reelwatch-demo-", suffix=".html")
        os.close(descriptor)
        write_page(airings, Path(name))


def _run(folder: Path, as_json: bool) -> tuple[list["Airing"], list[Event]]:
    from reelwatch.catalog import Catalog
    from reelwatch.synthetic import write_demo
    from reelwatch_streams.app import embedded
    from reelwatch_streams.inputs.sources import name_sources
    from reelwatch_streams.ops.metrics import Metrics
    from reelwatch_streams.publish.feed import Reading
    from reelwatch_streams.publish.lineup import fixed

    log.info("Making adverts, and channels that air them")
    broadcast, settings = write_demo(folder), MonitorSettings(folder / "catalog", usable_cores())
    log.info("Adding %s (the very first run also compiles the kernels)", plural(len(broadcast.references), "reference"))
    with Catalog(settings.data) as catalog, progress_bar("Adding", len(broadcast.references)) as progress:
        for done, path in enumerate(broadcast.references, 1):
            catalog.add(path)
            progress(done)
    events = []

    def on_event(event: Event) -> None:
        (print_json if as_json else print_event)(event)
        events.append(event)

    sources = name_sources(map(str, broadcast.streams))
    log.info("Watching %s", " and ".join(sources))
    run_until_stopped(
        lambda stop: embedded.watch(fixed(sources), settings, Metrics(settings.data), on_event, stop, Reading())
    )
    return broadcast.airings, events


def _compare(
    airings: Sequence["Airing"], matches: Sequence[dict[str, Any]]
) -> Iterator[tuple["Airing | None", dict[str, Any] | None]]:
    """Each airing with the match that overlaps it, then the matches that are left over."""
    left = list(matches)
    for airing in airings:
        for match in left:
            overlaps = match["stream_start"] < airing.stream_end and airing.stream_start < match["stream_end"]
            if overlaps and (match["stream"], match["reference"]) == (airing.stream, airing.reference):
                left.remove(match)
                yield airing, match
                break
        else:
            yield airing, None
    yield from ((None, match) for match in left)


def _lines(airing: "Airing | None", match: dict[str, Any] | None) -> Iterator[list[str]]:
    """What aired, and under it what was found."""
    if airing:
        yield [airing.stream, airing.reference, "aired", span(airing.stream_start, airing.stream_end), airing.edit]
    if match:
        names = ["", "", "found"] if airing else [match["stream"], match["reference"], "false"]
        how = f"{describe_edits(match['edits']) or 'plain'}, score {match['score']:.2f}"
        yield [*names, span(match["stream_start"], match["stream_end"]), how]
    else:
        yield ["", "", "missed", "", ""]
