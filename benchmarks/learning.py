"""What learning a stream for 24 hours costs, as the stream grows and once it forgets.

A monitor learns a minute of generated video, and its blocks are then repeated at later and later times. Each window
takes them as `watch --learn` does: the indexer writes one block and asks for a merge, and a reader catches up.
Between windows, blocks are written and merged in bulk.
"""

import argparse
import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import heading, row
from reelwatch import Catalog, Monitor
from reelwatch.fingerprint.block import Block
from reelwatch.fingerprint.strip import CHUNK
from reelwatch.model.reference import MAX_LEARNED_SECONDS, Learned, Reference
from reelwatch.model.updates import Batch, BlockUpdate, ReferenceUpdate
from reelwatch.sources.follow import read_segments
from reelwatch.synthetic import scene, write_video
from reelwatch.video.decode import RATE
from reelwatch_streams.indexing.indexer import Indexer
from reelwatch_streams.support.memory import reuse_large_buffers

ID = "learned:benchmark"
BLOCK_SECONDS, SEGMENT_SECONDS = CHUNK / RATE, 2
BULK = 1024


def real_blocks(folder: Path) -> list[Block]:
    video = write_video(folder / "stream.mp4", scene(1, 60, (384, 216)))
    with Catalog(folder / "empty") as catalog:
        monitor = Monitor(catalog)
        for segment in read_segments(str(video)):
            monitor.process(replace(segment, learn=MAX_LEARNED_SECONDS))
        updates = monitor.take_lessons()
    return [Block.from_bytes(update.data) for update in updates if isinstance(update, BlockUpdate) and update.data]


def stream(blocks: Sequence[Block]) -> Iterator[Batch]:
    """The updates of each block in turn."""
    memory = round(MAX_LEARNED_SECONDS / BLOCK_SECONDS)
    for number in count():
        block, first = blocks[number % len(blocks)], max(number + 1 - memory, 0)
        shift = number * CHUNK - int(block.span[0])
        times = {name: getattr(block, name) + shift for name in ("frame_times", "feature_times")}
        block = replace(block, span=(block.span + [shift, 0]).astype("i4"), **times)  # noqa: RUF005
        size = (number + 1) * BLOCK_SECONDS, 16 / 9, number + 1 - first
        reference = Reference(ID, "1", *size, first_block=first, learned=Learned("stream", "1", 0.0))
        updates = [BlockUpdate(ID, "1", number, block.to_bytes()), ReferenceUpdate(ID, reference)]
        updates += [BlockUpdate(ID, "1", first - 1)] if first else []
        yield [(update, None) for update in updates]


async def measure(folder: Path, hours: Sequence[float], window: int) -> None:
    batches, done = stream(real_blocks(folder)), 0
    with Catalog(folder / "catalog") as reader:
        indexer = Indexer(reader.path)
        heading("hours learned", "writing", "merging", "main process", "monitor process")
        for hour in hours:
            while (left := round(hour * 3600 / BLOCK_SECONDS) - done) > 0:
                bulk = list(islice(batches, min(left, BULK)))
                await indexer.apply([*(batch[0] for batch in bulk), bulk[-1][1]])
                await indexer.merge()
                done += len(bulk)
            reader.clusters()
            reader.refresh()
            spent = [0.0, 0.0, 0.0]
            for batch in islice(batches, window):
                laps = [time.process_time()]
                await indexer.apply(batch)
                laps.append(time.process_time())
                await indexer.merge()
                laps.append(time.process_time())
                reader.refresh()
                laps.append(time.process_time())
                spent = [total + laps[step + 1] - laps[step] for step, total in enumerate(spent)]
            done += window
            assert reader.clusters().entries[ID].reference.numbers.stop == done
            writing, merging, reading = (1000 * total * SEGMENT_SECONDS / (window * BLOCK_SECONDS) for total in spent)
            row(f"{hour:g}", *(f"{cost:.1f} ms" for cost in (writing, merging, writing + merging, reading)))
        await indexer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, nargs="+", default=[0.1, 1, 3.3, 12, 23.5, 28], help="where to measure")
    parser.add_argument("--window", type=int, default=256, metavar="BLOCKS", help="how long to measure each time")
    arguments = parser.parse_args()
    reuse_large_buffers()
    with TemporaryDirectory(prefix="reelwatch-") as folder:
        asyncio.run(measure(Path(folder), arguments.hours, arguments.window))


if __name__ == "__main__":
    main()
