"""add: videos into the local catalog, or with --broker into the catalog topic."""

import dataclasses
import logging
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from reelwatch.model.reference import Reference
from reelwatch.model.times import clock
from reelwatch.search.results import NearTwin
from reelwatch.sources.locations import place_of, stem
from reelwatch_streams.cli import options
from reelwatch_streams.cli.catalog import reference_fields, where_is, writing_catalog
from reelwatch_streams.cli.output import print_json, progress_bar, say
from reelwatch_streams.cli.policies import policy_options, warn_if_unmatchable
from reelwatch_streams.cli.train import read_codebooks
from reelwatch_streams.cli.twins import find_twins, print_twins
from reelwatch_streams.inputs.manifests import ManifestError, Row, is_manifest, read_manifest
from reelwatch_streams.inputs.policies import PolicyChange
from reelwatch_streams.settings import KafkaSettings

if TYPE_CHECKING:
    from reelwatch.ingest import Added
    from reelwatch.store.writer import Writer
    from reelwatch_streams.indexing.catalog_topic import TopicCatalog

log = logging.getLogger(__name__)

_FINGERPRINTED = "added", "replaced", "upgraded"


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@options.option("--id", metavar="ID", help="The reference's id, for a single file. By default the file's stem.")
@options.option("--replace", is_flag=True, help="Give an id that is already there other content.")
@options.option(
    "--codebook",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Start a new catalog with this codebook from `train`, in place of the default one.",
)
@policy_options
@options.option(
    "--twins/--no-twins",
    default=None,
    help="Name near-twins for every file, or for none. By default, for those that get a new fingerprint.",
)
@options.data(
    None, f"The local catalog's folder, by default {options.LOCAL_DATA}. With --broker, a copy to find twins in."
)
@options.as_json
@options.kafka(required=False)
def add(
    paths: tuple[str, ...],
    id: str | None,
    replace: bool,
    codebook: Path | None,
    change: PolicyChange,
    twins: bool | None,
    data: Path | None,
    as_json: bool,
    kafka: KafkaSettings | None,
) -> None:
    """Add videos to the catalog as references: files, folders, URLs, or the rows of a .csv, .tsv or .jsonl manifest."""
    from reelwatch.ingest import Failed, Wanted, add_videos

    folder = data or Path(options.LOCAL_DATA)
    where, outcomes, videos = where_is(folder, kafka), Counter[str](), []
    for row in _rows(paths, id):
        if isinstance(row, ManifestError):
            log.error("%s", row)
            outcomes["failed"] += 1
        else:
            videos.append(Wanted(row.id, row.path, (change | row.change).apply))
    if any(isinstance(video.path, str) for video in videos):
        _unwind_when_terminated()
    codebooks = read_codebooks(codebook) if codebook else None
    done: list[Added] = []
    found: dict[str, list[NearTwin]] = {}
    try:
        with (
            writing_catalog(folder, kafka, create=True, codebooks=codebooks) as sink,
            progress_bar("Adding", len(videos)) as progress,
        ):
            for result in add_videos(sink, videos, replace=replace, progress=progress):
                if isinstance(result, Failed):
                    log.error("%s", result.error)
                    outcomes["failed"] += 1
                    continue
                outcomes[result.outcome] += 1
                done.append(result)
                warn_if_unmatchable(result.reference)
                if not as_json:
                    say(f"{result.outcome:9}  {result.reference.id}  {clock(result.reference.duration)}")
                elif twins is False:
                    _print_added(result, where, None)
            ids = {one.reference.id for one in done if twins or (twins is None and one.outcome in _FINGERPRINTED)}
            asked = [reference for id in sorted(ids) if (reference := sink.get(id))]
            alone = len(asked) == 1 and len(sink.references()) == 1
        found = {one.id: [] for one in asked} if alone else _twins(asked, sink, data if kafka else folder, kafka)
    finally:  # what has been added is told even if the command is interrupted
        for added in done if as_json and twins is not False else ():
            _print_added(added, where, found.get(added.reference.id))
    for name, its_twins in () if as_json else found.items():
        print_twins(name, its_twins)
    if not as_json:
        say(f"{', '.join(f'{count} {outcome}' for outcome, count in sorted(outcomes.items()))}; catalog: {where}")
    if outcomes["failed"]:
        sys.exit(1)


def _unwind_when_terminated() -> None:
    """So that temporary downloads are removed."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, before))


def _twins(
    asked: list[Reference], sink: "Writer | TopicCatalog", data: Path | None, kafka: KafkaSettings | None
) -> dict[str, list[NearTwin]]:
    if not asked:
        return {}
    if data is None and not cast("TopicCatalog", sink).small:
        log.info(
            "twins were not looked for, as the topic is too large to copy each time; "
            "add the files again with --twins --data DIR, which keeps a copy there"
        )
        return {}
    return find_twins(asked, data, kafka)


def _print_added(result: "Added", where: str, twins: list[NearTwin] | None) -> None:
    fields = {"outcome": result.outcome, "path": str(result.path), "catalog": where}
    told = None if twins is None else list(map(dataclasses.asdict, twins))
    print_json(reference_fields(result.reference) | fields | {"twins": told})


def _rows(paths: Sequence[str], id: str | None) -> Iterator[Row | ManifestError]:
    from reelwatch.ingest import find_videos

    places = dict.fromkeys(map(place_of, paths))
    urls = [place for place in places if isinstance(place, str)]
    files: list[Path | str] = [*find_videos(place for place in places if isinstance(place, Path)), *urls]
    if id is not None and len(files) > 1:
        raise click.UsageError(f"--id names one reference, and there are {len(files)} files")
    for file in files:
        if isinstance(file, str) or not is_manifest(file):
            yield Row(stem(file) if id is None else id, file, PolicyChange())
        elif id is None:
            yield from read_manifest(file)
        else:
            raise click.UsageError("--id names one reference; a manifest gives ids in its id column")
