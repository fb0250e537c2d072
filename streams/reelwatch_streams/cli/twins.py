"""The near-twins that `add` names. Whatever goes wrong here, the references have been added."""

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from reelwatch.model.errors import CatalogError, ReelwatchError
from reelwatch.model.reference import Reference
from reelwatch.search.results import NearTwin
from reelwatch_streams.cli.output import progress_bar, say
from reelwatch_streams.settings import KafkaSettings
from reelwatch_streams.support.text import a_few, spans

log = logging.getLogger(__name__)

_NAMED = 4
_COMPARED = 200
"""The close comparisons that one command shares among its references. Each gets at least as many as are named."""
_WORKER_PATIENCE = 10.0
"""Seconds to wait for a worker's copy to take in what was added."""


def find_twins(added: Sequence[Reference], data: Path | None, kafka: KafkaSettings | None) -> dict[str, list[NearTwin]]:
    """By id, for those that could be looked at. Without a folder, the topic is copied to a temporary one."""
    found: dict[str, list[NearTwin]] = {}
    try:
        from reelwatch.catalog import Catalog

        with ExitStack() as held:
            data = data or Path(held.enter_context(tempfile.TemporaryDirectory(prefix="reelwatch-twins-")))
            if kafka:
                _copy(kafka, data, added)
            catalog = held.enter_context(Catalog(data))
            progress = held.enter_context(progress_bar("Looking for twins", len(added)))
            for reference in added:
                found[reference.id] = catalog.twins(reference.id, compare=max(_NAMED, _COMPARED // len(added)))
                progress(len(found))
    except Exception as error:
        cause = error if isinstance(error, ReelwatchError) else repr(error)
        log.warning("twins were not looked for%s: %s", f" after the first {len(found)}" if found else "", cause)
    return found


def print_twins(id: str, twins: Sequence[NearTwin]) -> None:
    for twin in twins[:_NAMED]:
        say(f"twin       {id}  of {twin.reference}: {describe_twin(twin)}")
    if twins[_NAMED:]:
        say(f"twin       {id}  of {len(twins) - _NAMED} more")


def describe_twin(twin: NearTwin) -> str:
    notes: list[str] = [] if twin.relation == "version" else [twin.relation]
    if twin.picture:
        notes.append(f"picture at {a_few(spans(twin.picture))}")
    if twin.sound:
        notes.append(f"sound {'' if twin.picture or twin.longer_by else 'only, '}at {a_few(spans(twin.sound))}")
    if twin.longer_by:
        notes.append(f"{'longer' if twin.longer_by > 0 else 'shorter'} by {abs(twin.longer_by):.1f} s")
    return "; ".join(notes)


def _copy(kafka: KafkaSettings, data: Path, added: Sequence[Reference]) -> None:
    import asyncio

    from reelwatch.store.reader import Store
    from reelwatch_streams.indexing.follower import update_copy
    from reelwatch_streams.kafka.clients import plain_errors

    with plain_errors(kafka), _quietly():
        asyncio.run(update_copy(kafka, data))
    deadline = time.monotonic() + _WORKER_PATIENCE
    with Store(data) as store:
        while any(store.get(reference.id) != reference for reference in added):
            if time.monotonic() > deadline:
                raise CatalogError(f"the copy at {data} does not have what was added yet")
            time.sleep(0.1)
            store.refresh()


@contextmanager
def _quietly() -> Iterator[None]:
    """The command has read the topic once, and has warned of its faults."""
    logger = logging.getLogger("reelwatch_streams.indexing")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
