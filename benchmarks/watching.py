"""Streams per core through `reelwatch watch`, beside vPDQ and the floor on the same video.

    python -m benchmarks.watching --footage DIR --work DIR [--large DIR]

The floor is demuxing and decoding the I-frames alone. With --large, the cost is also plotted against catalog size.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av

from benchmarks.measuring import cpu_of, heading, hours, parse_arguments, row, run, size, vpdq_cpu
from benchmarks.media import HEVC, LONG_GOP, P1080, PROGRAMME, Media, Stream
from reelwatch.model.machine import usable_cores

STREAMS = 8
PLOT = Path(__file__).parent.parent / "docs" / "images" / "cost-by-catalog.svg"


@dataclass(frozen=True)
class Pace:
    streams_per_core: float
    cores: float
    found: int
    """Streams on which the programme was found."""


def watch(media: Media, streams: Sequence[Stream], catalog: Path) -> Pace:
    """Start-up is taken out by a run on each stream's first segment alone."""
    arguments = "--json", "--data", catalog
    run("watch", *media.sources([streams[0].opening]), *arguments)  # compiles the kernels if need be
    opening = run("watch", *media.sources([stream.opening for stream in streams]), *arguments)
    whole = run("watch", *media.sources(streams), *arguments)
    seconds, cpu = sum(stream.seconds - stream.segment_seconds for stream in streams), whole.cpu - opening.cpu
    matches = [json.loads(line)["data"] for line in whole.stdout.splitlines()]
    found = {match["stream"] for match in matches if match.get("reference") == PROGRAMME}
    return Pace(seconds / cpu, cpu / (whole.wall - opening.wall), len(found))


def decode_i_frames(video: Path) -> None:
    with av.open(video, options={"skip_frame": "all"}) as container:
        decoder = container.streams.video[0].codec_context
        decoder.options, decoder.thread_count = {"skip_loop_filter": "all"}, 1
        for packet in container.demux(video=0):
            if packet.is_keyframe or not packet.size:
                decoder.decode(packet)


def plot(costs: dict[float, float], vpdq: float, floor: float) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(vpdq, color="tab:red", linestyle="--", label="vPDQ, hashing only")
    axes.plot(list(costs), list(costs.values()), "o-", label="reelwatch watch")
    axes.axhline(floor, color="gray", linestyle=":", label="decoding the I-frames alone")
    for point in costs.items():
        axes.annotate(f"{point[1]:.1f}", point, xytext=(0, 6), textcoords="offset points", ha="center")
    axes.set(xscale="log", ylim=(0, None), xlabel="hours of references", ylabel="CPU ms per second of 720p video")
    axes.legend(loc="center left")
    PLOT.parent.mkdir(exist_ok=True)
    with rc_context({"svg.hashsalt": "reelwatch", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main() -> None:
    arguments = parse_arguments(__doc__)
    media = Media(arguments.footage, arguments.work)
    quiet, half = media.quiet(), STREAMS // 2
    cases = {
        "720p H.264, 2 s GOPs, no match": [quiet] * 2 * STREAMS,
        "1080p": [media.quiet(P1080)] * STREAMS,
        "720p HEVC": [media.quiet(HEVC)] * STREAMS,
        "6 s GOPs": [media.quiet(LONG_GOP)] * half,
        "matching all the time": [media.matching()] * STREAMS,
        "advert break on half the streams": [quiet, media.advert_break()] * half,
    }

    @cache
    def peers(stream: Stream) -> tuple[float, float]:
        """Streams per core of vPDQ and of the floor."""
        video = stream.joined(media.work / "joined.ts")
        floor = min(cpu_of(lambda: decode_i_frames(video)) for _ in range(3))
        return stream.seconds / vpdq_cpu(video), stream.seconds / floor

    def report(name: str, streams: Sequence[Stream], catalog: Path) -> Pace:
        pace, (vpdq, floor) = watch(media, streams, catalog), peers(streams[0])
        ours = pace.streams_per_core
        figures = f"{ours:.0f}", f"{vpdq:.1f}", f"{ours / vpdq:.1f}", f"{floor:.0f}", f"{ours / floor:.0%}"
        row(name, *figures, f"{pace.cores:.1f}", f"{pace.found} of {len(streams)}")
        return pace

    print(f"{usable_cores()} cores; the small catalog holds {size(media.catalog)}")
    columns = "streams per core", "vPDQ", "times vPDQ", "floor", "share of floor", "cores used", "streams matched"
    heading("case", *columns)
    paces = [report(name, streams, media.catalog) for name, streams in cases.items()]
    if arguments.large:
        heading("720p, no match, against", *columns)
        costs = {hours(media.catalog): 1000 / paces[0].streams_per_core}
        for catalog in arguments.large:
            costs[hours(catalog)] = 1000 / report(size(catalog), [quiet] * 2 * STREAMS, catalog).streams_per_core
        vpdq, floor = peers(quiet)
        plot(costs, 1000 / vpdq, 1000 / floor)


if __name__ == "__main__":
    main()
