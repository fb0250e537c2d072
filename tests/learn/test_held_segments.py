"""A relay's monitor and its original's, when one lags or is replaced."""

from dataclasses import replace

import pytest

from reelwatch import Monitor
from reelwatch.match.options import MatchOptions
from reelwatch.model.segment import End
from reelwatch.sources.follow import read_segments
from reelwatch_streams.wire.events import to_event
from tests.airing import cut
from tests.learn.relaying import credited, feed, filler, record, relay, repeats


def segments(folder, **streams):
    """Only the feed is learned."""
    return [
        [replace(one, originals=("feed",), learn=300 if name == "feed" else None) for one in read_segments(str(path))]
        for name, path in zip(streams, record(folder, **streams), strict=True)
    ]


class Worker:
    """A monitor of one stream. With `dies`, another takes its place after every step."""

    def __init__(self, catalog, *, dies=False, options=None):
        self.catalog, self.dies, self.options = catalog, dies, options
        self.monitor, self.taken, self.events = Monitor(catalog, options=options), [], []

    def take(self, *items):
        for item in items:
            self.taken += [] if isinstance(item, End) else [item]
            self._done(self.monitor.take(item, wait=True))

    def end(self):
        self.take(End(self.taken[0].stream, None, "stream_ended"))

    def catch_up(self):
        self._done(self.monitor.catch_up(self.taken[0].stream))

    def successor(self):
        name, worker = self.taken[0].stream, Worker(self.catalog, options=self.options)
        worker.taken = list(self.taken)
        recent = self.taken[len(self.taken) - self.monitor.lookback(name) :]
        worker.monitor.restore(name, self.monitor.snapshot(name), recent)
        return worker

    def _done(self, alerts):
        self.events += map(to_event, alerts)
        self.catalog.learn(self.monitor.take_lessons())
        if self.dies:
            self.monitor = self.successor().monitor


def ids(events):
    return [event["id"] for event in events]


@pytest.mark.parametrize("lag", [-20, 0, 15])
def test_however_the_workers_lag_or_die_a_relay_is_one_match_with_the_same_ids(studio, lag):
    original, copy = segments(studio.folder, feed=cut(feed(), 0, 56), a=relay(lag, 23, 49, after=6))
    feeding, level, ahead = Worker(studio.catalog, dies=True), Worker(studio.catalog, dies=True), Worker(studio.catalog)
    ahead.take(*copy)
    ahead.end()
    replayed = ahead.successor()
    for number in range(max(len(original), len(copy))):
        feeding.take(*original[number : number + 1])
        level.take(*copy[number : number + 1])
        level.catch_up()
        ahead.catch_up()
    feeding.end()
    level.end()
    behind = Worker(studio.catalog)
    behind.take(*copy)
    behind.end()
    assert feeding.events == []
    for worker in level, ahead, replayed, behind:
        worker.catch_up()
        assert not worker.monitor.waiting("a")
        assert repeats(worker.events) == [credited("a", lag, 23, 49)]
        assert ids(worker.events) == ids(level.events)


def test_a_relay_that_runs_ahead_stays_one_match_through_an_advert_that_the_feed_has_aired_before(studio):
    advert = filler(5, 6)
    aired = advert + cut(feed(), 0, 40) + advert + cut(feed(), 40, 50)
    original, copy = segments(studio.folder, feed=aired, a=cut(aired, 20, 62))
    feeding, relaying = Worker(studio.catalog), Worker(studio.catalog)
    for number, segment in enumerate(original):
        feeding.take(segment)
        relaying.take(*copy[number : number + 1])
        relaying.catch_up()
    feeding.end()
    relaying.end()
    assert repeats(relaying.events) == [credited("a", -20, 20, 62)]
    assert repeats(feeding.events) == [credited("feed", 46, 0, 6)]


def test_an_outage_ends_a_repeat_that_is_found_only_after_it(studio):
    original, copy = segments(studio.folder, feed=cut(feed(), 0, 30), a=cut(feed(), 0, 26))
    feeding, relaying = Worker(studio.catalog), Worker(studio.catalog, dies=True)
    relaying.take(*copy[:5], End("a", None, "stream_interrupted"), *copy[6:])
    relaying.end()
    feeding.take(*original)
    feeding.end()
    relaying.catch_up()
    assert repeats(relaying.events) == [credited("a", 0, 0, 10), credited("a", 0, 12, 26)]


def test_segments_are_held_only_for_an_original_and_only_so_long(studio):
    (copy,) = segments(studio.folder, a=filler(5, 80))
    options = MatchOptions().changed({"repeats.longest_wait": 30})
    alone, expecting = Worker(studio.catalog, options=options), Worker(studio.catalog, options=options)
    alone.take(*(replace(segment, originals=()) for segment in copy))
    expecting.take(*copy)
    assert (alone.monitor.waiting("a"), alone.monitor.lookback("a")) == (False, 11)
    assert (expecting.monitor.waiting("a"), expecting.monitor.lookback("a")) == (True, 17)
