"""report: alerts in, an airing log out."""

import json
import logging
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.model.errors import ReelwatchError
from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import check_writable, writing
from reelwatch_streams.cli.streams import run_until_stopped
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import plural

if TYPE_CHECKING:
    from reelwatch_streams.report.log import AiringLog

log = logging.getLogger(__name__)

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_MAX_COMPLAINTS = 5


def _moment(_context: click.Context, _parameter: click.Parameter, value: str | None) -> datetime | None:
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise click.BadParameter("give a time like 2026-03-01 or 2026-03-01T12:00+01:00") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@options.option("--html", type=_FILE, metavar="FILE", help="Write one page with totals, timelines and evidence.")
@options.option("--csv", type=_FILE, metavar="FILE", help="Write a row for each airing.")
@options.option(
    "--evidence",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save each airing's picture here, as MATCH_ID.jpg.",
)
@options.option("--since", metavar="TIME", callback=_moment, help="Only airings that began at or after this (UTC).")
@options.option("--until", metavar="TIME", callback=_moment, help="Only airings that began before this (UTC).")
@options.kafka(required=False)
def report(
    files: tuple[str, ...],
    html: Path | None,
    csv: Path | None,
    evidence: Path | None,
    since: datetime | None,
    until: datetime | None,
    kafka: KafkaSettings | None,
) -> None:
    """Turn alerts into an airing log.

    Reads JSON Lines files, or else the alert topic with --broker, or else standard input. Prints CSV unless told
    what to write.
    """
    from reelwatch_streams.report.log import AiringLog

    if since and until and since >= until:
        raise click.UsageError("--since must be before --until")
    if html and csv and html.resolve() == csv.resolve():
        raise click.UsageError("--html and --csv need a file each")
    if not files and not kafka and sys.stdin.isatty():
        raise click.UsageError("give a file of alerts or --broker, or pipe in `watch --json`")
    for out in filter(None, (html, csv)):
        check_writable(out, map(Path, files))
    reader = _Reader(AiringLog(since, until))
    if kafka and not files:
        reader.read_topic(kafka)
    else:
        for name in files or ("-",):
            with click.open_file(name, "rb") as lines:
                reader.read_lines("standard input" if name == "-" else name, lines)
    if reader.refused and not reader.taken:
        raise ReelwatchError("there is no alert in the input; it must be UTF-8, as `watch --json` prints it")
    _write(reader.airings, html, csv, evidence)
    if reader.refused:
        raise ReelwatchError(f"the report leaves out {plural(reader.refused, 'record')} that could not be read")


class _Reader:
    """Feeds a log, and goes on past what is no alert, such as a last line that was cut off."""

    def __init__(self, airings: "AiringLog") -> None:
        self.airings, self.taken, self.refused = airings, 0, 0

    def read_lines(self, name: str, lines: Iterable[bytes]) -> None:
        for number, line in enumerate(lines, 1):
            if line.strip():
                self._take(f"{name}, line {number}", line)

    def read_topic(self, kafka: KafkaSettings) -> None:
        import asyncio

        from reelwatch_streams.kafka.alerts import read_alerts
        from reelwatch_streams.support.tasks import race

        def on_event(event: dict[str, Any]) -> None:
            self._take(f"event {event.get('id')} of {kafka.alerts}", event)

        async def read(stop: asyncio.Event) -> bool:
            await race(read_alerts(kafka, on_event, from_start=True, follow=False), stop.wait())
            return not stop.is_set()

        if not run_until_stopped(read, kafka):
            raise click.Abort

    def _take(self, place: str, event: bytes | dict[str, Any]) -> None:
        from msgspec import ValidationError

        try:
            self.airings.add(json.loads(event.decode("utf-8-sig")) if isinstance(event, bytes) else event)
            self.taken += 1
        except (ValueError, ValidationError, RecursionError) as error:
            self.refused += 1
            if self.refused <= _MAX_COMPLAINTS:
                log.warning("%s is not an alert: %s", place, error)


def _write(airings: "AiringLog", html: Path | None, csv: Path | None, evidence: Path | None) -> None:
    from reelwatch_streams.report.table import to_csv

    timelines = airings.timelines()
    if html:
        write_page(airings, html)
    if csv:
        with writing(csv):
            csv.write_bytes(to_csv(timelines).encode("utf-8-sig"))  # without the mark, Excel misreads accents
    if evidence:
        with writing(evidence):
            evidence.mkdir(parents=True, exist_ok=True)
            for airing in (airing for line in timelines for airing in line.airings):
                if jpeg := airing.jpeg:
                    (evidence / f"{airing.match_id}.jpg").write_bytes(jpeg)
    if not (html or csv or evidence):
        click.echo(to_csv(timelines).encode(), nl=False)


def write_page(airings: "AiringLog", out: Path) -> None:
    from reelwatch_streams.report.page import to_html

    with writing(out):
        out.write_bytes(to_html(airings))
    log.info("The report is at %s", out.resolve())
