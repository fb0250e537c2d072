"""add, remove and list: on the local catalog, or with --broker on the catalog topic."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.errors import CatalogError
from reelwatch.reference import Reference

from ..settings import KafkaSettings
from . import options
from .output import clock, plural, print_json, print_table, progress_bar, say
from .train import read_codebooks

if TYPE_CHECKING:
    from reelwatch.index.codebook import Codebooks
    from reelwatch.index.store import Store
    from reelwatch.index.writer import Writer

    from ..kafka.catalog_topic import TopicCatalog

log = logging.getLogger(__name__)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@options.option("--id", metavar="ID", help="The reference's id, for a single file. By default the file's stem.")
@options.option("--replace", is_flag=True, help="Give an id that is already there other content.")
@options.option(
    "--codebook",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Start a new catalog with this codebook from `train`, in place of the default one.",
)
@options.data()
@options.as_json
@options.kafka(required=False)
def add(
    paths: tuple[Path, ...],
    id: str | None,
    replace: bool,
    codebook: Path | None,
    data: Path,
    as_json: bool,
    kafka: KafkaSettings | None,
) -> None:
    """Add videos, or folders of them, to the catalog as references."""
    from reelwatch.ingest import Failed, add_videos, find_videos

    files = find_videos(paths)
    if id is not None and len(files) > 1:
        raise click.UsageError(f"--id names one reference, and there are {len(files)} files")
    videos = [(file.stem if id is None else id, file) for file in files]
    where, outcomes = _where(data, kafka), Counter[str]()
    codebooks = read_codebooks(codebook) if codebook else None
    with (
        _writing(data, kafka, create=True, codebooks=codebooks) as sink,
        progress_bar("Adding", len(videos)) as progress,
    ):
        for result in add_videos(sink, videos, replace=replace, progress=progress):
            if isinstance(result, Failed):
                log.error("%s", result.error)
                outcomes["failed"] += 1
                continue
            outcomes[result.outcome] += 1
            if as_json:
                fields = {"outcome": result.outcome, "path": str(result.path), "catalog": where}
                print_json(_fields(result.reference) | fields)
            else:
                say(f"{result.outcome:9}  {result.reference.id}  {clock(result.reference.duration)}")
    if not as_json:
        say(f"{', '.join(f'{count} {outcome}' for outcome, count in sorted(outcomes.items()))}; catalog: {where}")
    if outcomes["failed"]:
        sys.exit(1)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.data()
@options.as_json
@options.kafka(required=False)
def remove(ids: tuple[str, ...], data: Path, as_json: bool, kafka: KafkaSettings | None) -> None:
    """Remove references from the catalog."""
    where, all_known = _where(data, kafka), True
    with _writing(data, kafka, create=False) as catalog:
        for id in dict.fromkeys(ids):
            if not catalog.remove(id):
                log.error("there is no reference %r in %s", id, where)
                all_known = False
            elif as_json:
                print_json({"id": id, "outcome": "removed", "catalog": where})
            else:
                say(f"removed {id} from {where}")
    if not all_known:
        sys.exit(1)


@click.command("list")
@options.data()
@options.as_json
@options.kafka(required=False)
def list_references(data: Path, as_json: bool, kafka: KafkaSettings | None) -> None:
    """List the references in the catalog."""
    if kafka:
        from ..kafka.catalog_topic import open_topic_catalog

        with open_topic_catalog(kafka, create=False) as topic:
            references = topic.references()
    else:
        with open_store(data) as store:
            references = store.references()
    if as_json:
        print_json(*map(_fields, references))
        return
    if references:
        print_table(["id", "duration", "version"], ([r.id, clock(r.duration), r.version] for r in references))
    total = clock(sum(reference.duration for reference in references))
    say(f"{plural(len(references), 'reference')}, {total} in all; catalog: {_where(data, kafka)}")


def open_store(data: Path) -> "Store":
    """Raises if there is no catalog, where opening a Catalog would make an empty one."""
    from reelwatch.index.store import Store

    return Store(data)


def _fields(reference: Reference) -> dict[str, Any]:
    return {"id": reference.id, "version": reference.version, "duration": reference.duration}


def _where(data: Path, kafka: KafkaSettings | None) -> str:
    return f"topic {kafka.catalog} at {','.join(kafka.brokers)}" if kafka else str(data.absolute())


@contextmanager
def _writing(
    data: Path, kafka: KafkaSettings | None, *, create: bool, codebooks: "Codebooks | None" = None
) -> Iterator["Writer | TopicCatalog"]:
    if kafka:
        from ..kafka.catalog_topic import open_topic_catalog

        with open_topic_catalog(kafka, create=create, codebooks=codebooks) as topic:
            yield topic
        return
    from reelwatch.catalog import Catalog

    if not create:
        open_store(data).close()
    with Catalog(data, codebooks) as catalog:
        if catalog.position is not None:
            raise CatalogError(f"{data} is a worker's copy of a catalog topic; change it with --broker")
        with catalog.writer() as writer:
            yield writer
        catalog.merge()
