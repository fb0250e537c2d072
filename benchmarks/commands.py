"""How long each command and Python call takes on a small and a large catalog, and how much memory a worker needs.

    python -m benchmarks.commands --footage DIR --work DIR [--large DIR]

Commands are timed whole, from the start of the interpreter, with their output going to a pipe.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import av

from benchmarks.measuring import heading, parse_arguments, row, run, scratch_copy, size
from benchmarks.media import P360, PROGRAMME, SECONDS, Media
from benchmarks.workers import Topics, running_broker, running_worker
from reelwatch import Catalog, Monitor

PROCESSES = 4
Figures = dict[str, str]


def queries(media: Media) -> tuple[Path, Path]:
    """A clip and an image of the programme."""
    image = media.work / "query.jpg"
    with av.open(media.matching(P360).segments[3]) as container:
        next(container.decode(video=0)).to_image().save(image)  # type: ignore[no-untyped-call]
    return Path(shutil.copy(media.programme, media.work / "query.ts")), image


def best(*arguments: object, rounds: int = 3) -> str:
    return f"{min(run(*arguments).wall for _ in range(rounds)):.2f}"


def commands(media: Media, data: Path) -> Figures:
    (clip, image), where = queries(media), ("--data", data)
    opening = media.sources([media.quiet().opening])
    return {
        "`list`": best("list", *where),
        "`list --json`": best("list", "--json", *where),
        "`watch`, one segment": best("watch", *opening, *where, rounds=2),
        f"`search`, a {SECONDS} s clip": best("search", clip, *where, rounds=1),
        "`search`, an image": best("search", image, *where, rounds=2),
        f"`add`, {SECONDS} s of 360p": best("add", clip, *where, rounds=1),
        "`remove`": best("remove", clip.stem, *where, rounds=1),
    }


def calls(media: Media, data: Path) -> Figures:
    """Calls that change nothing are timed the second time, when their kernels are loaded."""
    clip, image = queries(media)

    def timed(call: Callable[[], object], rounds: int = 2) -> str:
        for _ in range(rounds):
            start = time.perf_counter()
            call()
        return f"{time.perf_counter() - start:.3f}"

    with Catalog(data) as catalog:
        return {
            "`Catalog(path)`": timed(lambda: Catalog(data).close()),
            "`catalog.get`": timed(lambda: catalog.get(PROGRAMME)),
            "`catalog.references`": timed(catalog.references),
            "`catalog.search`, the clip": timed(lambda: catalog.search(clip)),
            "`catalog.search`, the image": timed(lambda: catalog.search(image)),
            "`monitor.watch`, the clip": timed(lambda: list(Monitor(catalog).watch(clip))),
            "`catalog.add`, the clip": timed(lambda: catalog.add(clip), rounds=1),
            "`catalog.remove`": timed(lambda: catalog.remove(clip.stem), rounds=1),
        }


def worker(media: Media, topics: Topics, data: Path) -> Figures:
    """Shard files are mapped, so they count once in PSS however many processes read them."""
    topics.adopt(data)
    start = time.perf_counter()
    with running_worker(topics, data, "--processes", str(PROCESSES)) as running:
        ready = time.perf_counter() - start
        running.monitor(media, [media.quiet(), media.matching()] * PROCESSES, "channel")
        processes = running.processes()
        maps = [mapped for process in processes for mapped in process.memory_maps()]
    shards = sum(mapped.pss for mapped in maps if mapped.path.endswith(".shard"))
    rest = sum(mapped.pss for mapped in maps) - shards
    return {
        "`worker`, start to ready": f"{ready:.1f}",
        f"a worker with {PROCESSES} monitor processes, PSS": f"{(shards + rest) / 1e6:,.0f} MB",
        "of which shard files": f"{shards / 1e6:,.0f} MB",
        "shard files on disk": f"{sum(file.stat().st_size for file in data.rglob('*.shard')) / 1e6:,.0f} MB",
    }


def main() -> None:
    arguments = parse_arguments(__doc__)
    media, columns = Media(arguments.footage, arguments.work), {}
    with ExitStack() as stack:
        copies = scratch_copy(media.catalog), *map(media.beside, arguments.large[-1:])
        catalogs = {size(data): data for data in map(stack.enter_context, copies)}
        for name, data in catalogs.items():
            columns[name] = commands(media, data) | calls(media, data)
        heading("with no catalog", "seconds")
        row("`--help`", best("--help"))
        row("`demo`", best("demo", rounds=1))
        broker = stack.enter_context(running_broker(media.work))
        for number, (name, data) in enumerate(catalogs.items()):
            columns[name] |= worker(media, Topics(broker, f"benchmark{number}"), data)
        options = Topics(broker, "publishing").options
        row("`publish`, one segment", best("publish", *media.sources([media.quiet().opening]), *options, rounds=2))
        row(f"`publish`, 8 times {SECONDS} s", best("publish", *media.sources([media.quiet()] * 8), *options, rounds=1))
    heading("seconds, with a catalog of", *columns)
    for name in next(iter(columns.values())):
        row(name, *(figures[name] for figures in columns.values()))


if __name__ == "__main__":
    main()
