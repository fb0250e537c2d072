"""Running and timing commands for the interface benchmarks. Needs Linux."""

import argparse
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from reelwatch.store.reader import Store

COMMAND = [sys.executable, "-m", "reelwatch_streams"]


def parse_arguments(description: str | None) -> argparse.Namespace:
    """`large` becomes a list of catalogs, smallest first."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--footage", type=Path, required=True, metavar="DIR", help="any folder of videos")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR", help="keeps the media for the next run")
    parser.add_argument("--large", type=Path, metavar="DIR", help="a catalog from large_catalog, or a folder of them")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch copies are cleared away
    arguments.work = arguments.work.absolute()
    arguments.work.mkdir(parents=True, exist_ok=True)
    given = arguments.large
    marks = [*given.glob("synthesis.json"), *given.glob("*/synthesis.json")] if given else []
    if given and not marks:
        parser.error(f"there is no finished large catalog in {given}")
    arguments.large = sorted((mark.parent.absolute() for mark in marks), key=hours)
    return arguments


def hours(catalog: Path) -> float:
    with Store(catalog) as store:
        return sum(reference.duration for reference in store.references()) / 3600


def size(catalog: Path) -> str:
    total = hours(catalog)
    return f"{total:,.0f} h" if total >= 10 else f"{total:.1f} h"


@contextmanager
def scratch_copy(catalog: Path) -> Iterator[Path]:
    """A copy to change at will. It lies beside the catalog, and has hard links to the files that never change."""

    def link_or_copy(source: str, target: str) -> None:
        (os.link if source.endswith((".sst", ".shard")) else shutil.copy)(source, target)

    with TemporaryDirectory(prefix=".copy-", dir=catalog.parent) as folder:
        yield shutil.copytree(catalog, Path(folder, "catalog"), copy_function=link_or_copy)


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    """With that of the command's child processes."""
    stdout: str


def run(*arguments: object, program: Sequence[str] = COMMAND) -> Run:
    before, start = _children_cpu(), time.perf_counter()
    done = subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments[0]} failed: {done.stderr}")
    return Run(time.perf_counter() - start, _children_cpu() - before, done.stdout)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_of(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def vpdq_cpu(video: Path) -> float:
    """Hashing alone, at vPDQ's fastest setting."""
    import vpdq

    options = {"seconds_per_hash": 1, "downsample_width": 64, "downsample_height": 64, "thread_count": 1}
    return cpu_of(lambda: vpdq.computeHash(str(video), **options))


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
