"""The monitor: segments in, alerts out. It keeps the streams, and `match/matcher.py` does the rest with each look."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from reelwatch.learn.learner import Learner
from reelwatch.learn.originals import LearnedStreams
from reelwatch.learn.relays import Sweep
from reelwatch.match.matcher import Matcher
from reelwatch.match.options import MatchOptions
from reelwatch.match.track.context import Context
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.alert import Alert, EndReason
from reelwatch.model.errors import VideoError
from reelwatch.model.explanation import Explanation
from reelwatch.model.ranges import Range
from reelwatch.model.segment import End, Segment
from reelwatch.model.stats import Stats
from reelwatch.model.updates import Update
from reelwatch.sources.follow import stream_name
from reelwatch.sources.run import Run
from reelwatch.sources.source import Source
from reelwatch.store.catalog import StoredCatalog
from reelwatch.stream import Stream
from reelwatch.video.clock import Clock
from reelwatch.video.footage import Footage, screen

_UNKNOWN = b"null"
"""The snapshot of a stream that is not being watched."""


class Monitor:
    """Watches any number of streams against one catalog. Use it from one thread.

    `explain` is called for each segment that does not match, with its candidates and what turned them down.
    """

    def __init__(
        self,
        catalog: StoredCatalog,
        *,
        explain: Callable[[Explanation], None] | None = None,
        options: MatchOptions | None = None,
    ) -> None:
        self._catalog, self._explain, self._options = catalog, explain, options or MatchOptions()
        self._streams: dict[str, Stream] = {}
        self._matcher = Matcher(catalog, self._options)
        self._known: LearnedStreams | None = None
        self._learned: list[Update] = []

    def watch(
        self, source: str | os.PathLike[str] | Source, stream: str | None = None, *, learn: float | None = None
    ) -> Iterator[Alert]:
        """The alerts of a source, as they arise. A live one is followed through outages, which end its matches.

        With `learn`, the stream is also a reference in the catalog, for that many seconds.
        """
        source = source if isinstance(source, Source) else os.fspath(source)
        stream = stream or stream_name(source)
        try:
            # What is learned is filed under its epoch, so a run that learns needs a new one.
            for item in Run(source, stream, learn=learn, epoch=None if learn else ""):
                if isinstance(item, Segment) and isinstance(source, Source) and source.original:
                    item = replace(item, originals=(stream,))
                with suppress(VideoError):
                    yield from self.take(item)
                self._catalog.learn(self.take_lessons())
        finally:
            self.forget(stream)

    def take(self, item: Segment | End, *, wait: bool = False) -> list[Alert]:
        """Take whatever comes next in a stream. With `wait`, one that stops may be left `waiting`."""
        if isinstance(item, Segment):
            return self.process(item)
        return self._stop(item.stream, item.reason, resumable=item.reason == "stream_interrupted", wait=wait)

    def process(self, segment: Segment) -> list[Alert]:
        """Take a stream's next segment. After a VideoError, the stream goes on with the one after it."""
        stream, matcher, stats = self._streams.get(segment.stream), self._matcher, self._matcher.stats
        goes_on = stream and not stream.over and stream.tracker.clock.epoch == segment.epoch
        last = stream.tracker.clock.sequence if stream and goes_on else None
        if last is not None and segment.sequence <= last:
            return []
        with stats.timing("decode"):
            screening = screen(segment.data, segment.run_up)
        alerts = []
        if stream is None or last is None:
            alerts = self.end(segment.stream, "stream_interrupted")
            tracker = Tracker(segment.stream, Clock(segment.epoch), self._options)
            stream = self._streams[segment.stream] = Stream(tracker)
        start, unseen = stream.tracker.clock.place(segment, screening)
        footage = Footage.place(segment.data, screening, start)
        stream.remember(segment.sequence, footage)
        stream.learn, stream.original = segment.learn or 0.0, segment.stream in segment.originals

        learned = self._learned_streams(fresh=bool(segment.learn))
        stream.hold(segment, learned)
        context, refused = self._context(stream, learned), []
        alerts += matcher.begin(context)
        for look in footage.looks:
            turned_down, stream.settled = matcher.take_look(context, look, stream.settled)
            refused += turned_down
        unmatched = not stream.tracker.covers(footage.looks[0].time)
        alerts += matcher.report(context)
        self._learn(stream, learned, [footage])
        alerts += self._sweep(stream, learned, final=stream.original)
        if self._explain and unmatched and not any(one.covers(footage.looks[0].time) for one in stream.relays.passes):
            self._explain(Explanation(segment.stream, round(start, 2), round(footage.end, 2), tuple(refused)))
        stream.history.release_sharp()

        stats.segments += 1
        stats.video_seconds += screening.duration
        stats.gap_seconds += unseen
        return alerts

    def end(self, stream: str, reason: EndReason = "stream_ended") -> list[Alert]:
        """End a stream's open matches, and forget it."""
        return self._stop(stream, reason, resumable=False, wait=False)

    def interrupt(self, stream: str) -> list[Alert]:
        """End a stream's open matches but keep its time, so that the same epoch can go on later."""
        return self._stop(stream, "stream_interrupted", resumable=True, wait=False)

    def waiting(self, stream: str) -> bool:
        """Whether the stream holds segments that an original may yet claim. If it has stopped, call `catch_up`."""
        return stream in self._streams and self._streams[stream].relays.waiting

    def catch_up(self, stream: str, *, final: bool = False) -> list[Alert]:
        """The repeats in a stream's held segments, by what has been learned since. With `final`, it stops waiting."""
        if not (state := self._streams.get(stream)):
            return []
        alerts = self._sweep(state, self._learned_streams(fresh=True), final) if state.relays.waiting else []
        if state.over and not state.relays.waiting:
            self.forget(stream)
        return alerts

    def _stop(self, name: str, reason: EndReason, *, resumable: bool, wait: bool) -> list[Alert]:
        if not (stream := self._streams.get(name)):
            return []
        alerts, learned = [], self._learned_streams()
        self._learn(stream, learned)
        if stream.learner:
            self._learned += stream.learner.flush(stream.terms(), ended=not resumable)
        if stream.tracker.tracks:
            alerts = self._matcher.close(self._context(stream, learned), reason)
        self._streams[name] = stream.stopped(reason, over=not resumable)
        return alerts + self.catch_up(name, final=not wait)

    def _learned_streams(self, *, fresh: bool = False) -> LearnedStreams:
        if fresh:
            self._catalog.refresh()  # recordings go by faster than the catalog would otherwise be looked at
        clusters = self._catalog.clusters()
        if self._known is None or self._known.clusters is not clusters:
            self._known = LearnedStreams(clusters)
        return self._known

    def _context(self, stream: Stream, learned: LearnedStreams) -> Context:
        return self._matcher.context(learned.clusters, stream.history, stream.tracker, stream.window())

    def _sweep(self, stream: Stream, learned: LearnedStreams, final: bool) -> list[Alert]:
        if not stream.relays.waiting:
            return []
        return Sweep(stream.relays, stream.tracker, self._matcher, learned, final).run()

    def _learn(self, stream: Stream, learned: LearnedStreams, fresh: Sequence[Footage] = ()) -> None:
        """A new learner begins with the history, as the monitor before it took its unfinished block with it."""
        if not stream.learn or not (history := stream.history.segments):
            return
        with self._matcher.stats.timing("fingerprint"):
            if stream.learner is None or stream.learner.outlived(history[-1]):
                tracker, fresh = stream.tracker, history
                stream.learner = Learner(learned.clusters, tracker.stream, tracker.clock.epoch, history[-1])
            for footage in fresh:
                self._learned += stream.learner.learn(footage, stream.terms())

    def take_lessons(self) -> list[Update]:
        """What has been learned since the last call, from segments that asked for it. `Catalog.learn` takes it."""
        learned, self._learned = self._learned, []
        return learned

    def clock(self, stream: str) -> Clock:
        """Where the stream's latest segment lies in time."""
        return self._streams[stream].tracker.clock

    def blind(self, stream: str) -> tuple[Range, ...]:
        """Where within the stream's latest segment there was no picture to look at."""
        return self._streams[stream].history.segments[-1].blind

    def lookback(self, stream: str) -> int:
        """How many of the stream's latest segments `restore` can use."""
        return self._streams[stream].lookback if stream in self._streams else 0

    def snapshot(self, stream: str) -> bytes:
        """All of a stream's state but its latest segments."""
        return self._streams[stream].snapshot() if stream in self._streams else _UNKNOWN

    def restore(self, stream: str, snapshot: bytes, segments: Sequence[Segment]) -> None:
        """Go on from a snapshot as if never interrupted, given the latest `lookback` segments again."""
        self.forget(stream)
        if snapshot != _UNKNOWN:
            self._streams[stream] = Stream.restored(stream, snapshot, segments, self._options)

    def forget(self, stream: str) -> None:
        """Drop a stream without ending its matches, as when another monitor takes it over."""
        self._streams.pop(stream, None)

    def take_stats(self) -> Stats:
        """The counts since the last call."""
        stats, self._matcher.stats = self._matcher.stats, Stats()
        return stats
