"""What `watch` learns belongs to that run, and is cleared from the catalog after it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reelwatch.store.reader import Store


@contextmanager
def learning_for_a_run(data: Path) -> Iterator[None]:
    """Makes the catalog if there is none. Runs that overlap share what they learn, and the last one clears it."""
    from reelwatch.catalog import Catalog

    Catalog(data).close()
    clear_learned(data)
    try:
        with (data / "learning.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield
    finally:
        clear_learned(data)


def clear_learned(data: Path) -> None:
    """Remove the learned streams, unless a run is still learning or the catalog is a worker's copy."""
    with Store(data) as store:
        if store.position is not None or not store.learned_streams():
            return
    from reelwatch.catalog import Catalog

    with (data / "learning.lock").open("a") as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with Catalog(data) as catalog:
            with catalog.writer() as writer:
                for reference in writer.learned_streams():
                    writer.remove(reference.id)
            catalog.merge()
