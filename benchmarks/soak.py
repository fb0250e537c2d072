"""A day of stream time through a worker, played fast, with references and streams coming and going.

    python -m benchmarks.soak [--hours 24]

Each round publishes an hour over four new streams, adds a reference that they air, and removes the oldest.
It fails if the worker's memory or open files grow from the second quarter of the run to the last.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import psutil

from reelwatch.synthetic import scene, write_video
from tools.broker import Broker, free_ports

SIZE, STREAMS, SEGMENTS, KEPT = (192, 108), 4, 450, 5
COMMAND = [sys.executable, "-m", "reelwatch_streams"]


def segments_of(playlist: Path) -> list[Path]:
    return [playlist.parent / line for line in playlist.read_text().split() if not line.startswith("#")]


def programme(path: Path, filler: list[Path], advert: list[Path]) -> Path:
    parts = ((filler * 7 + advert) * SEGMENTS)[:SEGMENTS]
    entries = "".join(f"#EXT-X-DISCONTINUITY\n#EXTINF:2.0,\n{part}\n" for part in parts)
    path.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{entries}#EXT-X-ENDLIST\n")
    return path


def counter(port: int, name: str) -> float:
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as response:
            found = re.search(rf"^reelwatch_{name} (\S+)", response.read().decode(), re.MULTILINE)
    except OSError:
        return 0.0
    return float(found[1]) if found else 0.0


def soak(folder: Path, address: str, hours: int) -> list[tuple[float, int]]:
    """After each hour, the megabytes and the open files of the worker and its monitor processes."""

    def run(*arguments: object) -> None:
        subprocess.run([*COMMAND, *map(str, arguments), "--broker", address], check=True, capture_output=True)

    filler, (port,), samples = segments_of(write_video(folder / "filler/a.m3u8", scene(0, 30, SIZE))), free_ports(1), []
    options = ["--data", str(folder / "worker"), "--processes", "1", "--metrics-port", str(port), "--broker", address]
    with psutil.Popen([*COMMAND, "worker", *options]) as worker:
        try:
            for hour in range(1, hours + 1):
                advert = list(scene(hour, 10, SIZE))
                run("add", write_video(folder / f"advert{hour}.mp4", advert))
                if hour > KEPT:
                    run("remove", f"advert{hour - KEPT}")
                aired = segments_of(write_video(folder / f"advert{hour}/a.m3u8", advert))
                playlist = programme(folder / "air.m3u8", filler, aired)
                run("publish", *(f"h{hour}-{number}={playlist}" for number in range(STREAMS)))
                while counter(port, "segments_total") < hour * STREAMS * SEGMENTS:
                    if worker.poll() is not None:
                        raise SystemExit("the worker has stopped")
                    time.sleep(0.2)
                processes = [worker, *worker.children()]
                samples.append((sum(p.memory_info().rss for p in processes) / 1e6, sum(p.num_fds() for p in processes)))
                matches = counter(port, "matches_total")
                print(f"| {hour} | {samples[-1][0]:.0f} | {samples[-1][1]} | {matches:.0f} |", flush=True)
        finally:
            worker.terminate()
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=int, default=24, choices=range(4, 10_000), metavar="N")
    hours = parser.parse_args().hours
    print("| hours | MB | open files | matches |\n| --- | --- | --- | --- |")
    with TemporaryDirectory() as name, Broker(Path(name, "kafka")) as broker:
        samples = soak(Path(name), broker.address, hours)
    for column, what in zip(zip(*samples, strict=True), ("memory", "open files"), strict=True):
        early, late = mean(column[hours // 4 : hours // 2]), mean(column[-(hours // 4) :])
        if late > 1.1 * early:
            raise SystemExit(f"{what} grew from {early:.0f} to {late:.0f}")


if __name__ == "__main__":
    main()
