"""add, remove, policy and list: on the local catalog, or with --broker on the catalog topic."""

import dataclasses
import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.model.errors import CatalogError
from reelwatch.model.policy import NO_POLICY
from reelwatch.model.reference import Reference
from reelwatch.model.times import clock
from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import print_json, print_table, progress_bar, say
from reelwatch_streams.cli.policies import describe_policy, policy_fields, policy_options, warn_if_unmatchable
from reelwatch_streams.cli.train import read_codebooks
from reelwatch_streams.inputs.manifests import ManifestError, Row, is_manifest, read_manifest
from reelwatch_streams.inputs.policies import PolicyChange
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import plural

if TYPE_CHECKING:
    from reelwatch.index.codebook import Codebooks
    from reelwatch.store.reader import Store
    from reelwatch.store.writer import Writer
    from reelwatch_streams.indexing.catalog_topic import TopicCatalog

log = logging.getLogger(__name__)

_POLICY_WIDTH = 120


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
@policy_options
@options.data()
@options.as_json
@options.kafka(required=False)
def add(
    paths: tuple[Path, ...],
    id: str | None,
    replace: bool,
    codebook: Path | None,
    change: PolicyChange,
    data: Path,
    as_json: bool,
    kafka: KafkaSettings | None,
) -> None:
    """Add videos to the catalog as references: files, folders, or the rows of a .csv, .tsv or .jsonl manifest."""
    from reelwatch.ingest import Failed, Wanted, add_videos

    where, outcomes, videos = _where(data, kafka), Counter[str](), []
    for row in _rows(paths, id):
        if isinstance(row, ManifestError):
            log.error("%s", row)
            outcomes["failed"] += 1
        else:
            videos.append(Wanted(row.id, row.path, (change | row.change).apply))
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
            warn_if_unmatchable(result.reference)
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


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@policy_options
@options.option("--clear", is_flag=True, help="Drop the whole policy, metadata too, before the other options apply.")
@options.data()
@options.as_json
@options.kafka(required=False)
def policy(
    ids: tuple[str, ...], change: PolicyChange, clear: bool, data: Path, as_json: bool, kafka: KafkaSettings | None
) -> None:
    """Show the policies of references, or change them without the video."""
    where, all_done = _where(data, kafka), True

    with ExitStack() as opened:
        writer = opened.enter_context(_writing(data, kafka, create=False)) if change or clear else None
        catalog = writer or opened.enter_context(_reading(data, kafka))
        for id in dict.fromkeys(ids):
            try:
                if not (old := catalog.get(id)) or old.learned:
                    raise CatalogError(f"there is no such reference in {where}")
                new = dataclasses.replace(old, policy=change.apply(NO_POLICY if clear else old.policy))
            except CatalogError as error:
                log.error("%r: %s", id, error)
                all_done = False
                continue
            if writer and new != old:
                writer.commit(new)
            warn_if_unmatchable(new)
            if as_json:
                print_json(_fields(new) | {"outcome": "unchanged" if new == old else "updated", "catalog": where})
            else:
                say(id if new == old else f"{id}  updated")
                for note in describe_policy(new.policy) or ["no policy"]:
                    say(f"  {note}")
    if not all_done:
        sys.exit(1)


@click.command("list")
@options.data()
@options.as_json
@options.kafka(required=False)
def list_references(data: Path, as_json: bool, kafka: KafkaSettings | None) -> None:
    """List the references in the catalog."""
    with _reading(data, kafka) as catalog:
        references = catalog.references()
    if as_json:
        print_json(*map(_fields, references))
        return
    if references:
        rows = [[r.id, clock(r.duration), r.version, _cut("; ".join(describe_policy(r.policy)))] for r in references]
        columns = 4 if any(row[3] for row in rows) else 3
        print_table(["id", "duration", "version", "policy"][:columns], (row[:columns] for row in rows))
    total = clock(sum(reference.duration for reference in references))
    say(f"{plural(len(references), 'reference')}, {total} in all; catalog: {_where(data, kafka)}")


def open_store(data: Path) -> "Store":
    """Raises if there is no catalog, where opening a Catalog would make an empty one."""
    from reelwatch.store.reader import Store

    return Store(data)


def _rows(paths: Sequence[Path], id: str | None) -> Iterator[Row | ManifestError]:
    from reelwatch.ingest import find_videos

    files = find_videos(paths)
    if id is not None and len(files) > 1:
        raise click.UsageError(f"--id names one reference, and there are {len(files)} files")
    for file in files:
        if not is_manifest(file):
            yield Row(file.stem if id is None else id, file, PolicyChange())
        elif id is None:
            yield from read_manifest(file)
        else:
            raise click.UsageError("--id names one reference; a manifest gives ids in its id column")


def _cut(text: str) -> str:
    return text if len(text) <= _POLICY_WIDTH else f"{text[: _POLICY_WIDTH - 3]}..."


def _fields(reference: Reference) -> dict[str, Any]:
    fields = {"id": reference.id, "version": reference.version, "duration": reference.duration}
    return fields | policy_fields(reference.policy)


def _where(data: Path, kafka: KafkaSettings | None) -> str:
    return f"topic {kafka.catalog} at {','.join(kafka.brokers)}" if kafka else str(data.absolute())


def _reading(data: Path, kafka: KafkaSettings | None) -> AbstractContextManager["Store | TopicCatalog"]:
    if not kafka:
        return open_store(data)
    from reelwatch_streams.indexing.catalog_topic import open_topic_catalog

    return open_topic_catalog(kafka, create=False)


@contextmanager
def _writing(
    data: Path, kafka: KafkaSettings | None, *, create: bool, codebooks: "Codebooks | None" = None
) -> Iterator["Writer | TopicCatalog"]:
    if kafka:
        from reelwatch_streams.indexing.catalog_topic import open_topic_catalog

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
