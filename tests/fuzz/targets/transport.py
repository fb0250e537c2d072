"""Transport streams: the tables, the choice of a program, and cutting as bytes."""

from contextlib import suppress

from reelwatch.model.errors import VideoError
from reelwatch.sources.mpegts import cut_at, tables
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.programs import PACKET_BYTES, SYNC
from tests.video.transport import association, filler, program_map


def seeds():
    one = association({1: 0x1000}) + program_map(1, 0x1000, {0x100: 0x1B}) + filler(0x100, 4)
    moved = association({1: 0x1000}) + program_map(1, 0x1000, {0x200: 0x24}) + filler(0x200, 2)
    maps = program_map(7, 0x20, {0x100: 2, 0x101: 3}, padding=200) + program_map(3, 0x21, {0x102: 3})
    several = association({7: 0x20, 3: 0x21}) + maps + filler(0x100, 2) + filler(0x102, 2)
    spaced = b"".join(b"time" + one[at : at + PACKET_BYTES] for at in range(0, len(one), PACKET_BYTES))
    return [one + moved, several * 2, spaced]


def check(data):
    for number in (None, 7):
        for size in (len(data) or 1, 333):
            with suppress(VideoError):
                chunks = (data[at : at + size] for at in range(0, len(data), size))
                passed = b"".join(filter(None, Multiplex(number).read(chunks)))
                assert len(passed) % PACKET_BYTES == 0 and set(passed[::PACKET_BYTES]) <= {SYNC}
                assert len(passed) <= 32 * len(data)
    assert len(tables(data)) % PACKET_BYTES == 0
    assert sum(map(len, cut_at(data, len(data) // 2))) == len(data)
