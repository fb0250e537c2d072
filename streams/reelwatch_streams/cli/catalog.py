"""remove, policy and list: on the local catalog, or with --broker on the catalog topic."""

import dataclasses
import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reelwatch.model.errors import CatalogError
from reelwatch.model.policy import NO_POLICY
from reelwatch.model.reference import Reference
from reelwatch.model.times import clock
from reelwatch_streams.cli import options
from reelwatch_streams.cli.output import print_json, print_table, say
from reelwatch_streams.cli.policies import describe_policy, policy_fields, policy_options, warn_if_unmatchable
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
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.data()
@options.as_json
@options.kafka(required=False)
def remove(ids: tuple[str, ...], data: Path, as_json: bool, kafka: KafkaSettings | None) -> None:
    """Remove references from the catalog."""
    where, all_known = where_is(data, kafka), True
    with writing_catalog(data, kafka, create=False) as catalog:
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
    where, all_done = where_is(data, kafka), True

    with ExitStack() as opened:
        writer = opened.enter_context(writing_catalog(data, kafka, create=False)) if change or clear else None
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
                print_json(
                    reference_fields(new) | {"outcome": "unchanged" if new == old else "updated", "catalog": where}
                )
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
        print_json(*map(reference_fields, references))
        return
    old = sum(reference.format == 1 for reference in references)
    columns = {
        "id": [reference.id for reference in references],
        "duration": [clock(reference.duration) for reference in references],
        "version": [reference.version for reference in references],
        "format": [f"{one.format}{' (old)' * (one.format == 1)}" for one in references if old],
        "policy": [_cut("; ".join(describe_policy(reference.policy))) for reference in references],
    }
    if shown := {heading: cells for heading, cells in columns.items() if any(cells)}:
        print_table(list(shown), zip(*shown.values(), strict=True))
    total = clock(sum(reference.duration for reference in references))
    say(f"{plural(len(references), 'reference')}, {total} in all; catalog: {where_is(data, kafka)}")
    if old:
        say(f"{old} of format 1, with no stills or sound to compare; add the same file again to upgrade one")


def open_store(data: Path) -> "Store":
    """Raises if there is no catalog, where opening a Catalog would make an empty one."""
    from reelwatch.store.reader import Store

    return Store(data)


def _cut(text: str) -> str:
    return text if len(text) <= _POLICY_WIDTH else f"{text[: _POLICY_WIDTH - 3]}..."


def reference_fields(reference: Reference) -> dict[str, Any]:
    fields = {"id": reference.id, "version": reference.version, "duration": reference.duration}
    return fields | policy_fields(reference.policy) | {"format": reference.format}


def where_is(data: Path, kafka: KafkaSettings | None) -> str:
    return f"topic {kafka.catalog} at {','.join(kafka.brokers)}" if kafka else str(data.absolute())


def _reading(data: Path, kafka: KafkaSettings | None) -> AbstractContextManager["Store | TopicCatalog"]:
    if not kafka:
        return open_store(data)
    from reelwatch_streams.indexing.catalog_topic import open_topic_catalog

    return open_topic_catalog(kafka, create=False)


@contextmanager
def writing_catalog(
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
