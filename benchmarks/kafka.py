"""A worker on a real broker: its rate beside `watch`, and the time from a segment to its alert at half load.

    python -m benchmarks.kafka --footage DIR --work DIR [--large DIR]

With --large, the largest catalog is measured as well. The broker and the publisher share the worker's cores.
"""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from aiokafka import TopicPartition

from benchmarks.measuring import heading, parse_arguments, row, scratch_copy, size
from benchmarks.media import BREAK_SEGMENTS, P720, SECONDS, Media, Stream
from benchmarks.watching import STREAMS, watch
from benchmarks.workers import Topics, Worker, running_broker, running_worker
from reelwatch import Segment
from reelwatch.model.machine import usable_cores
from reelwatch_streams.kafka.clients import consuming, producing
from reelwatch_streams.wire.records import encode

STEP = P720.gop_seconds


def mixed(media: Media, number: int) -> list[Stream]:
    """Every other stream has an advert break, and they start at different times."""
    starts = range(1, SECONDS // STEP - BREAK_SEGMENTS - 2)
    return [media.advert_break(starts[n // 2 % len(starts)]) if n % 2 else media.quiet() for n in range(number)]


async def air(topics: Topics, worker: Worker, streams: Sequence[Stream]) -> list[float]:
    """Publish in real time, evenly out of step. Returns the seconds from sending a segment to reading its alert."""
    settings, sent, latencies = topics.settings, {}, []
    videos = {path: path.read_bytes() for stream in streams for path in stream.segments}
    total = worker.metric("segments_total") + sum(len(stream.segments) for stream in streams)
    async with producing(settings) as producer, consuming(settings, fetch_max_wait_ms=500) as consumer:
        alerts = TopicPartition(settings.alerts, 0)
        consumer.assign([alerts])
        await consumer.seek_to_end(alerts)
        began = time.monotonic()

        async def publish(name: str, stream: Stream, phase: float) -> None:
            for number, path in enumerate(stream.segments):
                await asyncio.sleep(began + (number + phase) * STEP - time.monotonic())
                payload = encode(Segment(name, number, videos[path], start=number * STEP, epoch="live"))
                sent[name, number] = time.monotonic()
                headers = list(payload.headers.items())
                await producer.send_and_wait(settings.segments, payload.value, payload.key, headers=headers)

        async def read() -> None:
            async for record in consumer:
                data = json.loads(record.value)["data"]
                if "match_id" not in data:
                    continue
                if start := sent.get((data["stream"], round(data["detected_at"] / STEP) - 1)):
                    latencies.append(time.monotonic() - start)

        reader = asyncio.create_task(read())
        await asyncio.gather(*(publish(f"live{n}", stream, n / len(streams)) for n, stream in enumerate(streams)))
        await asyncio.to_thread(worker.wait_for, total)
        await asyncio.sleep(0.5)
        reader.cancel()
    return latencies


def measure(media: Media, topics: Topics, catalog: Path) -> tuple[list[list[str]], list[str]]:
    """The rows of the table of rates, and the row of the table of latency."""
    cases = {"no match": [media.quiet()] * 2 * STREAMS, "advert breaks": mixed(media, STREAMS)}
    embedded = {case: watch(media, streams, catalog).streams_per_core for case, streams in cases.items()}
    topics.adopt(catalog)
    name, rows = size(catalog), []
    with running_worker(topics, catalog) as worker:
        worker.monitor(media, [media.quiet().opening] * 4 * usable_cores(), "opening")
        for case, streams in cases.items():
            rate = len(streams) * SECONDS / worker.monitor(media, streams, case.replace(" ", "-"))
            rows.append([name, case, f"{embedded[case]:.0f}", f"{rate:.0f}", f"{rate / embedded[case]:.0%}"])
        streams, before = mixed(media, round(rate * usable_cores() / 2)), worker.cpu()
        latencies = asyncio.run(air(topics, worker, streams))
        load = (worker.cpu() - before) / SECONDS / usable_cores()
    percentiles = [f"{1000 * seconds:.0f}" for seconds in np.percentile(latencies, [50, 99])]
    return rows, [name, str(len(streams)), f"{load:.0%}", str(len(latencies)), *percentiles]


def main() -> None:
    arguments = parse_arguments(__doc__)
    media = Media(arguments.footage, arguments.work)
    with ExitStack() as stack:
        broker = stack.enter_context(running_broker(media.work))
        copies = scratch_copy(media.catalog), *map(media.beside, arguments.large[-1:])
        results = [
            measure(media, Topics(broker, f"benchmark{number}"), stack.enter_context(copy))
            for number, copy in enumerate(copies)
        ]
    print(f"{usable_cores()} cores")
    heading("catalog", "720p streams", "embedded, video s per CPU s", "worker", "share")
    for rows, _ in results:
        for cells in rows:
            row(*cells)
    heading("catalog", "live streams", "worker's share of the cores", "alerts", "p50 ms", "p99 ms")
    for _, cells in results:
        row(*cells)


if __name__ == "__main__":
    main()
