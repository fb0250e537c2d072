"""search: which references does a clip show?"""

from dataclasses import asdict
from pathlib import Path

import click

from ..settings import KafkaSettings
from . import options
from .catalog import local_references
from .output import print_json, print_table, say, span


@click.command()
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@options.option("--top", type=click.IntRange(min=1), default=10, metavar="K", help="The most results to show.")
@options.data(None, f"The local catalog's folder. By default {options.LOCAL_DATA}, or {options.WORKER_DATA} on Kafka.")
@options.as_json
@options.kafka(required=False)
def search(file: Path, top: int, data: Path | None, as_json: bool, kafka: KafkaSettings | None) -> None:
    """Find the references that a clip shows, best first.

    With --broker, the folder is first brought up to date with the catalog topic, unless a worker is doing that.
    """
    from reelwatch.catalog import Catalog

    data = data or Path(options.WORKER_DATA if kafka else options.LOCAL_DATA)
    if kafka:
        import asyncio

        from ..kafka.clients import plain_errors
        from ..kafka.follower import update_copy

        with plain_errors(kafka):
            asyncio.run(update_copy(kafka, data))
    local_references(data)
    with Catalog(data) as catalog:
        results = catalog.search(file, top=top)
    if as_json:
        for result in results:
            print_json(asdict(result))
    elif results:
        rows = (
            [r.reference, span(r.reference_start, r.reference_end), f"{r.score:.2f}", "yes" if r.verified else "no"]
            for r in results
        )
        print_table(["reference", "where in it", "score", "verified"], rows)
    else:
        say("No reference resembles this clip.")
