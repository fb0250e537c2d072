"""Seeded channels, with faults and restarts: each segment is read once, in its place, or lies in a gap."""

import random
from itertools import repeat

import pytest

from reelwatch import Source
from reelwatch.model.segment import Lost
from reelwatch.sources.follow import follow_source
from tests.sources.packager import KEY, Packager, master

WINDOW, SEGMENTS = 5, 24


@pytest.mark.parametrize("seed", range(30))
def test_nothing_is_read_twice_or_skipped_in_silence(tmp_path, web, pauses, seed):
    chance = random.Random(seed)
    dated, names = chance.random() < 0.5, "abc"[: chance.randint(1, 3)]
    master(tmp_path, **{name: chance.choice([360, 720]) for name in names})
    packagers = [
        Packager(tmp_path, name, chance.choice([0, 1, 5000]) * dated, dated, key=chance.choice([None, KEY]))
        for name in names
    ]
    obtainable = set()
    for packager in packagers:
        for index in range(SEGMENTS):
            answers = chance.choice([[], [], [], [404], [503, 404], repeat(403)])
            web.answers[f"{packager.name}{packager.numbered_from + index}"] = iter(answers)
            if answers == [] or (len(names) == 1 and isinstance(answers, list)):
                obtainable.add(index)

    source = bookmark = origin = None
    done = zero = end = 0  # in segments: how far the channel is dealt with, where this run began, and its edge
    while end < SEGMENTS:
        if chance.random() < 0.3:
            source = None
        end = min(end + chance.randint(1, WINDOW + 3 * bool(done)), SEGMENTS)
        first = max(end - WINDOW, 0)
        for packager in packagers:
            packager.air(first, end)
        if source is None:
            source, zero = follow_source(Source(f"{web.url}/tv.m3u8", from_start=True, bookmark=bookmark)), done
            sequence = -1
        while done < end:
            item = next(source)
            index, bookmark = zero + item.start / 2, item.bookmark
            assert item.sequence > sequence
            assert index == done or (index == first > done and item.sequence > sequence + 1)
            if isinstance(item, Lost):
                assert item.cause and (index < first or index not in obtainable)
                done = index + item.duration / 2
            else:
                assert int(item.data[1:]) == index
                done = index + 1
            origin, sequence = origin or item.wall_time, item.sequence
            assert not dated or item.wall_time == origin + 2 * index
