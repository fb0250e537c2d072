"""The monitor: segments in, alerts out. Fingerprint, search, verify, look closely, track."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from reelwatch.index.clusters import Clusters
from reelwatch.learn.learner import Learner
from reelwatch.match.close.twins import Twins
from reelwatch.match.options import MatchOptions
from reelwatch.match.propose.fingerprint import fingerprint, unchanged
from reelwatch.match.propose.proposers import propose
from reelwatch.match.track import growth
from reelwatch.match.track.context import Context
from reelwatch.match.track.evidence import draw
from reelwatch.match.track.examine import examine
from reelwatch.match.track.gates import pass_gates
from reelwatch.match.track.listen import listen
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.alert import Alert, EndReason
from reelwatch.model.errors import VideoError
from reelwatch.model.explanation import UNDECIDED, Explanation, Refused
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
from reelwatch.video.decode import RATE
from reelwatch.video.footage import Footage, screen
from reelwatch.video.picture import Picture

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
        self._stats, self._twins = Stats(), Twins(catalog, self._options.close)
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
                with suppress(VideoError):
                    yield from self.take(item)
                self._catalog.learn(self.take_lessons())
        finally:
            self.forget(stream)

    def take(self, item: Segment | End) -> list[Alert]:
        """Take whatever comes next in a stream."""
        if isinstance(item, Segment):
            return self.process(item)
        return (
            self.interrupt(item.stream) if item.reason == "stream_interrupted" else self.end(item.stream, item.reason)
        )

    def process(self, segment: Segment) -> list[Alert]:
        """Take a stream's next segment. After a VideoError, the stream goes on with the one after it."""
        stream = self._streams.get(segment.stream)
        last = stream.tracker.clock.sequence if stream and stream.tracker.clock.epoch == segment.epoch else None
        if last is not None and segment.sequence <= last:
            return []
        with self._stats.timing("decode"):
            screening = screen(segment.data, segment.run_up)
        alerts = []
        if stream is None or last is None:
            alerts = self.end(segment.stream, "stream_interrupted")
            tracker = Tracker(segment.stream, Clock(segment.epoch), self._options)
            stream = self._streams[segment.stream] = Stream(tracker)
        start, unseen = stream.tracker.clock.place(segment, screening)
        footage = Footage.place(segment.data, screening, start)
        stream.remember(segment.sequence, footage)

        if segment.learn:
            self._catalog.refresh()  # recordings go by faster than the catalog would otherwise be looked at
        context = self._context(stream)
        with self._stats.timing("track"):
            alerts += self._drop_removed(context)
            growth.begin_segment(context)
        refused = [candidate for look in footage.looks for candidate in self._take_look(stream, context, look)]
        if self._explain and not stream.tracker.covers(footage.looks[0].time):
            self._explain(Explanation(segment.stream, round(start, 2), round(footage.end, 2), tuple(refused)))
        self._look_closely(context)
        with self._stats.timing("track"):
            alerts += stream.tracker.report(footage.looks[-1].time, partial(draw, context))
        if segment.learn:
            with self._stats.timing("fingerprint"):
                self._learn(stream, context.clusters, footage, segment.learn)
        stream.history.release_sharp()

        self._stats.segments += 1
        self._stats.video_seconds += screening.duration
        self._stats.gap_seconds += unseen
        self._stats.matches += sum(alert.kind == "started" for alert in alerts)
        return alerts

    def end(self, stream: str, reason: EndReason = "stream_ended") -> list[Alert]:
        """End a stream's open matches, and forget it."""
        state = self._streams.pop(stream, None)
        if state and state.learner:
            self._learned += state.learner.flush(state.learn)
        if state is None or not state.tracker.tracks:
            return []
        context = self._context(state)
        alerts = self._drop_removed(context)
        if state.history.segments:
            self._look_closely(context, last=True)
        return alerts + state.tracker.close_all(reason, partial(draw, context))

    def interrupt(self, stream: str) -> list[Alert]:
        """End a stream's open matches but keep its time, so that the same epoch can go on later."""
        state = self._streams.get(stream)
        alerts = self.end(stream, "stream_interrupted")
        if state:
            self._streams[stream] = Stream(state.tracker, learner=state.learner, learn=state.learn)
        return alerts

    def _take_look(self, stream: Stream, context: Context, picture: Picture) -> list[Refused]:
        """Returns the candidates that were turned down."""
        options = self._options.propose
        with self._stats.timing("track"):
            candidates = growth.follow_look(context, picture)
        # Visual words cost more than all the rest, and may sit out one look where they had nothing to add to the last.
        before = stream.history.look_before(picture.time) if stream.settled else None
        words = not (before and (stream.tracker.covers(picture.time) or unchanged(before, picture, options)))
        with self._stats.timing("fingerprint"):
            look = fingerprint(picture, options, words=words)
        with self._stats.timing("search"):
            candidates += propose(context.clusters, look, options, self._stats)
        with self._stats.timing("verify"):
            outcomes = list(pass_gates(context, look, candidates))
        self._stats.candidates += sum(candidate.strength >= 1 for candidate, _ in outcomes)
        time = round(picture.time, 2)
        refused = [
            Refused(time, tried.entry.reference.id, tried.times[0] / RATE, tried.source, refusal.gate, refusal.reason)
            for tried, refusal in outcomes
            if refusal
        ]
        stream.settled = words and not any(candidate.gate in UNDECIDED for candidate in refused)
        return refused

    def _look_closely(self, context: Context, *, last: bool = False) -> None:
        if not context.tracker.tracks:
            return
        with self._stats.timing("track"):
            growth.end_segment(context, last=last)
        with self._stats.timing("close"):
            for track in context.tracker.tracks:
                examine(context, track, last=last)
            listen(context)

    def _drop_removed(self, context: Context) -> list[Alert]:
        alerts = context.tracker.drop(context.gone, partial(draw, context))
        for version in (version for track in context.tracker.tracks for version in track.versions):
            version.reference = context.entry(version).reference
        return alerts

    def _context(self, stream: Stream) -> Context:
        catalog = self._catalog
        return Context(catalog, catalog.clusters(), self._twins, stream.history, stream.tracker, self._options)

    def _learn(self, stream: Stream, clusters: Clusters, footage: Footage, seconds: float) -> None:
        if stream.learner is None or stream.learner.outlived(footage):
            stream.learner = Learner(clusters, stream.tracker.stream, stream.tracker.clock.epoch, footage)
        stream.learn = seconds
        self._learned += stream.learner.learn(footage, seconds)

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
        return len(self._streams[stream].placed) if stream in self._streams else 0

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
        stats, self._stats = self._stats, Stats()
        return stats
