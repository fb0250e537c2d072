"""search: which references show a clip, an image, or a part of an image?"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reelwatch.model.alert import Part
from reelwatch.model.times import clock
from reelwatch.search.results import SearchResult
from reelwatch_streams.cli import options
from reelwatch_streams.cli.catalog import open_store
from reelwatch_streams.cli.output import check_writable, print_json, print_table, say, writing
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import describe_speed, span

if TYPE_CHECKING:
    from reelwatch.search.query_image import Region

log = logging.getLogger(__name__)

_SHOWN_SPANS = 3
_DRIFT = 0.25
"""Seconds that a part must gain or lose for its speed to be more than noise."""


def _region(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    if value is not None and not re.fullmatch(r"( *[0-9]{1,9} *,){3} *[0-9]{1,9} *", value):
        raise click.BadParameter("give left, top, width and height as whole pixels, such as 40,20,320,180")
    return None if value is None else tuple(map(int, value.split(",")))


@click.command()
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@options.option("--region", metavar="X,Y,W,H", callback=_region, help="The part of an image to look for, in pixels.")
@options.option("--top", type=click.IntRange(min=1), default=10, metavar="K", help="The most results to show.")
@options.out("Draw the results in this PNG file.")
@options.data(None, f"The local catalog's folder. By default {options.LOCAL_DATA}, or {options.WORKER_DATA} on Kafka.")
@options.as_json
@options.kafka(required=False)
def search(
    file: Path,
    region: "Region | None",
    top: int,
    out: Path | None,
    data: Path | None,
    as_json: bool,
    kafka: KafkaSettings | None,
) -> None:
    """Find the references that show a clip or an image, best first.

    With --broker, the folder is first brought up to date with the catalog topic, unless a worker is doing that.
    """
    if out and out.suffix.lower() != ".png":
        raise click.BadParameter("the name must end in .png", param_hint="--out")
    if out:
        check_writable(out, [file])
    data = data or Path(options.WORKER_DATA if kafka else options.LOCAL_DATA)
    if kafka:
        _update_copy(kafka, data)
    open_store(data).close()
    results = _search(data, file, region, top, out)
    if as_json:
        for result in results:
            print_json(asdict(result))
    else:
        _print_results(results)


def _update_copy(kafka: KafkaSettings, data: Path) -> None:
    import asyncio

    from reelwatch_streams.indexing.follower import update_copy
    from reelwatch_streams.kafka.clients import plain_errors

    with plain_errors(kafka):
        asyncio.run(update_copy(kafka, data))


def _search(data: Path, file: Path, region: "Region | None", top: int, out: Path | None) -> list[SearchResult]:
    from reelwatch.catalog import Catalog
    from reelwatch.search.drawing import MAX_ROWS, draw_parts, draw_results
    from reelwatch.search.query_image import read_still

    with Catalog(data) as catalog:
        results = catalog.search(file, top=top, region=region)
        if out:
            image = read_still(file, region)
            sheet = draw_results(catalog, image, results, clock) if image else draw_parts(catalog, file, results, clock)
            with writing(out):
                sheet.save(out, "PNG")
            drawn = f"first {MAX_ROWS} rows" if sum(len(one.pieces) for one in results) > MAX_ROWS else "results"
            log.info("drew the %s in %s", drawn, out)
    return results


def _print_results(results: Sequence[SearchResult]) -> None:
    if not results:
        say("No reference resembles it.")
    elif results[0].region:
        rows = ([r.reference, clock(r.reference_start), *_verdict(r), _place(r), _spans(r)] for r in results)
        print_table(["reference", "at", "score", "result", "region", "shown during"], rows)
    else:
        rows = (row for result in results for row in _clip_rows(result))
        print_table(["reference", "where in it", "score", "result", "in the clip", "pace"], rows)


def _clip_rows(result: SearchResult) -> Iterator[list[str]]:
    """One for each part. Only the first names the reference."""
    for number, part in enumerate(Part(*astuple(piece)) for piece in result.pieces):
        name, *verdict = ("", "", "") if number else (result.reference, *_verdict(result))
        drifts = result.verified and abs(part.speed - 1) * part.seconds > _DRIFT
        where, during = span(part.reference_start, part.reference_end), span(part.stream_start, part.stream_end)
        yield [name, where, *verdict, during, describe_speed(part.speed) if drifts else ""]


def _verdict(result: SearchResult) -> tuple[str, str]:
    return f"{result.score:.2f}", "verified" if result.verified else "similar"


def _place(result: SearchResult) -> str:
    return ",".join(f"{share:.0%}" for share in result.region or ())


def _spans(result: SearchResult) -> str:
    more = [f"and {len(result.spans) - _SHOWN_SPANS} more"] if len(result.spans) > _SHOWN_SPANS else []
    return " ".join([*(span(*one) for one in result.spans[:_SHOWN_SPANS]), *more])
