"""What `reelwatch add` costs: CPU beside vPDQ, cores, memory, in a large catalog, and to a monitor that is running.

python -m benchmarks.adding --footage DIR --work DIR [--large DIR]
"""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

import cv2
import psutil

from benchmarks.measuring import COMMAND, Run, heading, parse_arguments, row, run, scratch_copy, size, vpdq_cpu
from benchmarks.media import P360, P720, P1080, SECONDS, Format, Media
from reelwatch import Catalog, Monitor, Segment
from reelwatch.model.machine import usable_cores
from reelwatch.store.merge import MIN_BLOCKS
from reelwatch.warming import warm_up

TINY = Format(height=72, kilobits=40, fps=10)


def add(*paths: Path) -> Run:
    with TemporaryDirectory() as catalog:
        return run("add", *paths, "--data", catalog)


def copies(video: Path, number: int, folder: str) -> list[Path]:
    """The same file under as many ids."""
    links = [Path(folder, f"added-{index}{video.suffix}") for index in range(number)]
    for link in links:
        link.symlink_to(video)
    return links


def peak_megabytes(video: Path) -> float:
    """Sampled, because the kernel's own peak for a child starts from its parent's."""
    with TemporaryDirectory() as catalog:
        process, peak = psutil.Popen([*COMMAND, "add", str(video), "--data", catalog], stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"could not add {video}")
    return peak / 1e6


def against_vpdq(media: Media) -> None:
    opening = media.quiet(TINY).opening.segments[0]
    start_up = sorted((add(opening) for _ in range(3)), key=lambda done: done.cpu)[1]
    print(f"{usable_cores()} cores; start-up, which is left out, takes {start_up.cpu:.1f} s of CPU")
    heading("files", "CPU ms per second of video", "vPDQ", "share of vPDQ", "cores used")
    with TemporaryDirectory() as folder:
        for format, seconds, number in (P360, 180, 1), (P720, 72, 1), (P1080, 36, 1), (P360, 36, 3 * usable_cores()):
            stream = media.quiet(format)
            video = media.looped(stream, seconds)
            done = add(*copies(video, number, folder)) if number > 1 else add(video)
            cpu, wall = done.cpu - start_up.cpu, done.wall - start_up.wall
            ours, vpdq = 1000 * cpu / (seconds * number), 1000 * vpdq_cpu(media.looped(stream, SECONDS)) / SECONDS
            name = f"{number} of {seconds} s, {format.height}p"
            row(name, f"{ours:.1f}", f"{vpdq:.1f}", f"{ours / vpdq:.2f}", f"{cpu / wall:.1f}")


def by_catalog(media: Media, large: Sequence[Path]) -> None:
    heading(f"adding {SECONDS} s of 360p to", "CPU s", "wall s")
    with TemporaryDirectory() as folder:
        Catalog(empty := Path(folder, "empty")).close()
        videos = copies(media.programme, 3, folder)
        for catalog in empty, *large:
            with scratch_copy(catalog) as copy:
                runs = [run("add", video, "--data", copy) for video in videos]
            row(size(catalog), f"{median(one.cpu for one in runs):.2f}", f"{median(one.wall for one in runs):.2f}")


def delays(path: Path, media: Media, change: Callable[[], object]) -> tuple[float, float, float]:
    """The median time of a segment, and the worst delays before and during `change`, in seconds.

    A segment's delay is what it takes beyond its own median time.
    """
    data, numbers = [segment.read_bytes() for segment in media.quiet().segments], count()
    with Catalog(path) as catalog:
        warm_up(catalog)
        monitor = Monitor(catalog)

        def lap() -> list[float]:
            times = []
            for video in data:
                number, start = next(numbers), time.perf_counter()
                monitor.process(Segment("channel", number, video, start=number * P720.gop_seconds))
                times.append(time.perf_counter() - start)
                time.sleep(0.02)
            return times

        before, shards = [lap() for _ in range(4)][1:], catalog.clusters().files.keys()
        (changing := Thread(target=change)).start()
        during = []
        while changing.is_alive():
            during.append(lap())
        during.append(lap())
        if catalog.clusters().files.keys() == shards:
            raise SystemExit("the monitor saw no merge")
    usual = [median(times) for times in zip(*before, strict=True)]
    idle, busy = (max(a - b for one in laps for a, b in zip(one, usual, strict=True)) for laps in (before, during))
    return median(usual), idle, busy


def while_watching(media: Media, catalogs: Sequence[Path]) -> None:
    heading("catalog", "a segment, ms", "worst delay when left alone, ms", "worst while adding and merging, ms")
    for catalog in catalogs:
        with scratch_copy(catalog) as copy, TemporaryDirectory() as folder:
            videos = copies(media.matching(P360).segments[0], MIN_BLOCKS + 1, folder)

            def change(copy: Path = copy, videos: list[Path] = videos) -> None:
                for some in videos[:1], videos[1:]:
                    run("add", *some, "--data", copy)
                run("remove", videos[0].stem, "--data", copy)

            row(size(catalog), *(f"{1000 * seconds:.0f}" for seconds in delays(copy, media, change)))


def main() -> None:
    arguments = parse_arguments(__doc__)
    media, largest = Media(arguments.footage, arguments.work), arguments.large[-1:]
    cv2.setNumThreads(1)
    against_vpdq(media)
    by_catalog(media, largest)
    while_watching(media, [media.catalog, *largest])
    heading("a 72p file of", "peak memory, MB")
    for name, seconds in ("3 minutes", 180), ("3 hours", 3 * 3600):
        row(name, f"{peak_megabytes(media.looped(media.quiet(TINY), seconds)):.0f}")


if __name__ == "__main__":
    main()
