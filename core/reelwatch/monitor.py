"""The monitor: segments in, alerts out. Each look is fingerprinted, searched for, verified and tracked."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from reelwatch.index.clusters import Clusters
from reelwatch.learn.learner import Learner
from reelwatch.match.options import MatchOptions
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.fingerprint import Look, fingerprint, unchanged
from reelwatch.match.propose.proposers import propose
from reelwatch.match.track.eligibility import expired, strip_for
from reelwatch.match.track.evidence import with_shots
from reelwatch.match.track.follow import follow
from reelwatch.match.track.gates import pass_gates
from reelwatch.match.track.track import Track
from reelwatch.match.track.tracker import Tracker
from reelwatch.match.verify.extend import extend
from reelwatch.model.alert import Alert, EndReason
from reelwatch.model.errors import VideoError
from reelwatch.model.explanation import UNDECIDED, Explanation, Refused
from reelwatch.model.segment import End, Segment
from reelwatch.model.stats import Stats
from reelwatch.model.updates import Update
from reelwatch.sources.follow import stream_name
from reelwatch.sources.run import Run
from reelwatch.store.catalog import StoredCatalog
from reelwatch.store.strips import Strip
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
        self._stats = Stats()
        self._learned: list[Update] = []

    def watch(
        self, source: str | os.PathLike[str], stream: str | None = None, *, learn: float | None = None
    ) -> Iterator[Alert]:
        """The alerts of a source, as they arise. A live one is followed through outages, which end its matches.

        With `learn`, the stream is also a reference in the catalog, for that many seconds.
        """
        source = os.fspath(source)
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
            screening = screen(segment.data)
        alerts = []
        if stream is None or last is None:
            alerts = self.end(segment.stream, "stream_interrupted")
            stream = self._streams[segment.stream] = Stream(
                Tracker(segment.stream, Clock(segment.epoch), self._options.track)
            )
        start, unseen = stream.tracker.clock.place(segment, screening)
        footage = Footage.place(segment.data, screening, start)
        stream.remember(segment.sequence, footage)

        if segment.learn:
            self._catalog.refresh()  # recordings go by faster than the catalog would otherwise be looked at
        clusters = self._catalog.clusters()
        alerts += self._drop_removed(stream, clusters)
        refused = [candidate for look in footage.looks for candidate in self._examine(stream, clusters, look)]
        if self._explain and not stream.tracker.covers(footage.looks[0].time):
            self._explain(Explanation(segment.stream, round(start, 2), round(footage.end, 2), tuple(refused)))
        with self._stats.timing("track"):
            alerts += stream.tracker.report(footage.looks[-1].time)

        if segment.learn:
            with self._stats.timing("fingerprint"):
                self._learn(stream, clusters, footage, segment.learn)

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
        clusters = self._catalog.clusters()
        alerts = self._drop_removed(state, clusters)
        for track in state.tracker.tracks:
            if state.history.segments:
                track.stretch = extend(
                    self._strip(state, clusters, track, state.history.end),
                    state.history,
                    track.stretch,
                    1,
                    state.history.end,
                    self._options.verify,
                )
        for track in list(state.tracker.tracks):
            over = track.stream_end < state.tracker.clock.end - 0.5
            alerts += state.tracker.close(
                track, "reference_ended" if track.complete else "copy_ended" if over else reason
            )
        return alerts

    def interrupt(self, stream: str) -> list[Alert]:
        """End a stream's open matches but keep its time, so that the same epoch can go on later."""
        state = self._streams.get(stream)
        alerts = self.end(stream, "stream_interrupted")
        if state:
            self._streams[stream] = Stream(state.tracker, learner=state.learner, learn=state.learn)
        return alerts

    def _examine(self, stream: Stream, clusters: Clusters, picture: Picture) -> list[Refused]:
        with self._stats.timing("track"):
            resumptions = self._follow(stream, clusters, picture)
        # Visual words cost more than all the rest, and may sit out one look where they had nothing to add to the last.
        before = stream.history.look_before(picture.time) if stream.settled else None
        words = not (
            before and (stream.tracker.covers(picture.time) or unchanged(before, picture, self._options.propose))
        )
        with self._stats.timing("fingerprint"):
            look = fingerprint(picture, self._options.propose, words=words)
        with self._stats.timing("search"):
            candidates = propose(clusters, look, self._options.propose, self._stats)
        with self._stats.timing("verify"):
            refused = self._verify(stream, clusters, look, resumptions + candidates)
        stream.settled = words and not any(candidate.gate in UNDECIDED for candidate in refused)
        return refused

    def _verify(self, stream: Stream, clusters: Clusters, look: Look, candidates: list[Candidate]) -> list[Refused]:
        outcomes = list(
            pass_gates(self._catalog.strips, stream.history, stream.tracker, look, candidates, self._options.verify)
        )
        verified = {candidate.entry.reference.id for candidate, refusal in outcomes if refusal is None}
        self._keep_evidence(stream, clusters, look.picture.time, verified)
        self._stats.candidates += sum(candidate.strength >= 1 for candidate, _ in outcomes)
        time = round(look.picture.time, 2)
        return [
            Refused(time, tried.entry.reference.id, tried.times[0] / RATE, tried.source, refusal.gate, refusal.reason)
            for tried, refusal in outcomes
            if refusal
        ]

    def _keep_evidence(self, stream: Stream, clusters: Clusters, now: float, verified: set[str]) -> None:
        """From the looks, and from the latest segment's dense samples where the verifier has just asked for them."""
        for track in stream.tracker.tracks:
            pictures = [look for footage in stream.history.segments for look in footage.looks]
            if track.id in verified and track is stream.tracker.track_of(track.id):
                pictures += stream.history.segments[-1].pictures(track.stretch.exact)
            track.shots = with_shots(track.shots, self._strip(stream, clusters, track, now), track.stretch, pictures)

    def _follow(self, stream: Stream, clusters: Clusters, picture: Picture) -> list[Candidate]:
        """Carry each open match on to this look. Those that will not go are candidates to be verified afresh."""
        resumptions = []
        for track in stream.tracker.tracks:
            strip, stretch = self._strip(stream, clusters, track, picture.time), track.stretch
            if stretch.end >= picture.time - 0.05:
                continue
            previous = stream.history.look_before(picture.time)
            unbroken = previous is not None and previous.time <= stretch.end + 0.05
            followed = follow(strip, stretch, picture, previous, self._options)
            if followed is None and unbroken:
                stretch = extend(strip, stream.history, stretch, 1, picture.time + 0.05, self._options.verify)
            track.stretch = followed or stretch
            predicted = round(stretch.line.at(picture.time))
            if track.stretch.end < picture.time - 0.05 and 0 <= predicted < strip.length:
                resumptions.append(Candidate(strip.entry, stretch.transform, (predicted,), "match", 1.0))
        return resumptions

    def _drop_removed(self, stream: Stream, clusters: Clusters) -> list[Alert]:
        alerts = []
        for track in list(stream.tracker.tracks):
            entry = clusters.entries.get(track.id)
            if (
                entry is None
                or entry.reference.version != track.reference.version
                or expired(entry.reference, stream.tracker, track.stream_end)
            ):
                alerts += stream.tracker.close(track, "reference_removed")
            else:
                track.reference = entry.reference
        return alerts

    def _strip(self, stream: Stream, clusters: Clusters, track: Track, now: float) -> Strip:
        return strip_for(self._catalog.strips, clusters.entries[track.id], stream.tracker, now)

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
            self._streams[stream] = Stream.restored(stream, snapshot, segments, self._options.track)

    def forget(self, stream: str) -> None:
        """Drop a stream without ending its matches, as when another monitor takes it over."""
        self._streams.pop(stream, None)

    def take_stats(self) -> Stats:
        """The counts since the last call."""
        stats, self._stats = self._stats, Stats()
        return stats
