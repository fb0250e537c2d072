"""The airing log: each airing once, on the timeline of its stream, and the totals."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from reelwatch.model.ranges import Range
from reelwatch_streams.report.duplicates import once
from reelwatch_streams.report.rows import Airing, Moment, Status, StreamEvent, Unseen
from reelwatch_streams.report.watched import unseen_by_all
from reelwatch_streams.wire.events import Event


class _Envelope(msgspec.Struct):
    id: str
    type: str
    data: dict[str, object]
    time: Moment | None = None


@dataclass(frozen=True, slots=True)
class _Run:
    """One epoch of a stream."""

    epoch: str | None = None
    began: float | None = None
    """When its first event was raised, in seconds since 1970."""


@dataclass(slots=True)
class Timeline:
    """A stream in wall-clock time or, if it has none, one run of it in stream time."""

    stream: str
    run: _Run | None
    """None in wall-clock time."""
    airings: list[Airing] = field(default_factory=list)
    unseen: list[Unseen] = field(default_factory=list)
    start: float = math.inf
    end: float = -math.inf
    watching: bool = False
    """Its last event is no `down`."""
    tellers: list[_Run] = field(default_factory=list)
    """The run that told of each of `unseen`, until they are reconciled."""
    reached: dict[Hashable, Range] = field(default_factory=dict)
    """For each run, from its first `up` to its last event."""

    @property
    def wall(self) -> bool:
        return self.run is None

    def reach(self, *times: float) -> None:
        self.start, self.end = min(self.start, *times), max(self.end, *times)

    def reach_in(self, run: _Run, *times: float) -> None:
        start, end = self.reached.get(run, (times[0], times[0]))
        self.reached[run] = start, max(end, *times)

    def span(self, airing: Airing) -> tuple[float, float]:
        start = airing.wall_start.timestamp() if airing.wall_start else airing.stream_start
        if airing.wall_start and airing.wall_end:
            return start, airing.wall_end.timestamp()
        return start, start + round(airing.stream_end - airing.stream_start, 2)


@dataclass(slots=True)
class Total:
    reference: str
    metadata: dict[str, str] = field(default_factory=dict)
    counts: Counter[Status] = field(default_factory=Counter)
    streams: Counter[str] = field(default_factory=Counter)
    authorized: int = 0
    seconds: float = 0.0


class AiringLog:
    """Takes each stream's events in their order, any of them more than once."""

    def __init__(self, since: datetime | None = None, until: datetime | None = None) -> None:
        self.since = since.timestamp() if since else -math.inf
        self.until = until.timestamp() if until else math.inf
        self._airings: dict[tuple[str, str], tuple[Airing, _Run]] = {}
        self._stream_events: dict[tuple[str, str], tuple[str, StreamEvent, _Run, float]] = {}
        self._runs: dict[tuple[str, str | None], _Run] = {}
        self._latest: dict[str, _Run] = {}

    def add(self, event: Event) -> None:
        """Raises msgspec.ValidationError for what is no event. Events of other types are passed over."""
        envelope = msgspec.convert(event, _Envelope)
        match envelope.type.split("."):
            case ["reelwatch", "match" | "repeat" as family, _]:
                self._add_airing(msgspec.convert(envelope.data | {"repeat": family == "repeat"}, Airing))
            case ["reelwatch", "stream", "up" | "down" | "gap" as kind]:
                told = msgspec.convert(envelope.data, StreamEvent)
                time = envelope.time.timestamp() if envelope.time else None
                run = self._runs.setdefault((told.stream, told.epoch), _Run(told.epoch, time))
                self._latest[told.stream] = run
                self._stream_events.setdefault((told.stream, envelope.id), (kind, told, run, time or 0.0))

    def _add_airing(self, airing: Airing) -> None:
        key = airing.stream, airing.match_id
        known, run = self._airings.get(key, (airing, self._latest.get(airing.stream, _Run())))
        if known is airing or (known.reason is None and (airing.reason or airing.detected_at > known.detected_at)):
            if not self._wanted(airing, run):
                airing.evidence = None  # most of a long topic's bytes
            self._airings[key] = airing, run

    def _wanted(self, airing: Airing, run: _Run) -> bool:
        began = airing.wall_start.timestamp() if airing.wall_start else run.began
        return not airing.overtaken and self._within(began)

    def _within(self, time: float | None) -> bool:
        """What has no time at all is in every range."""
        return time is None or self.since <= time < self.until

    def timelines(self) -> list[Timeline]:
        lines: dict[tuple[str, _Run | None], Timeline] = {}
        sightings: dict[str, list[tuple[Airing, Hashable]]] = {}

        def line_of(stream: str, run: _Run | None) -> Timeline:
            return lines.setdefault((stream, run), Timeline(stream, run))

        for kind, event, run, time in self._stream_events.values():
            wall = event.wall_start or event.wall_end
            walls = [moment.timestamp() for moment in (event.wall_start, event.wall_end) if moment]
            times = walls or [at for at in (event.stream_start, event.stream_end) if at is not None]
            _mark(line_of(event.stream, run if times and not wall else None), kind, event, times or [time], run)
        for airing, run in self._airings.values():
            line = line_of(airing.stream, None if airing.wall_start else run)
            line.reach(*line.span(airing))
            if run in line.reached:
                line.reach_in(run, *line.span(airing))
            if line.wall and not airing.overtaken:
                sightings.setdefault(line.stream, []).append((airing, run if run.epoch else airing.match_id))
            elif self._wanted(airing, run):
                line.airings.append(airing)
        for line in lines.values():
            if line.wall:
                line.airings = [one for one in once(sightings.get(line.stream, ())) if self._wanted(one, _Run())]
            if line.wall and len({*line.reached, *line.tellers}) > 1:
                line.unseen = unseen_by_all(list(zip(line.unseen, line.tellers, strict=True)), line.reached)
            line.airings.sort(key=line.span)
        return sorted(filter(self._trim, lines.values()), key=lambda line: line.stream)

    def _trim(self, line: Timeline) -> bool:
        """Cut a timeline down to the range, and say whether anything is left."""
        if line.run:
            return self._within(line.run.began)
        line.unseen = [
            part for part in line.unseen if part.start < self.until and (part.end is None or part.end > self.since)
        ]
        shown = line.start < self.until and (line.end >= self.since or line.watching or bool(line.unseen))
        line.start = max(line.start, self.since)
        line.end = max(min(line.end, self.until), line.start)
        return shown


def _mark(line: Timeline, kind: str, event: StreamEvent, times: list[float], run: _Run) -> None:
    line.reach(*times)
    if kind == "up" or run in line.reached:
        line.reach_in(run, *times)
    if kind == "up":
        line.watching = True
        for part in reversed(line.unseen):
            if part.end is None:
                part.end = max(times[0], part.start)
    elif kind == "down":
        line.watching = False
        line.unseen.append(Unseen("down", times[0], None, event.reason, event.cause))
    elif event.reason != "down" or not line.unseen or line.unseen[-1].end is not None:  # else the down tells of it
        line.unseen.append(Unseen("gap", times[0], times[-1], event.reason, event.cause))
    line.tellers += [run] * (len(line.unseen) - len(line.tellers))


def totals(timelines: list[Timeline], *, repeats: bool) -> list[Total]:
    """For each reference, or with `repeats` for each learned stream."""
    found: dict[str, Total] = {}
    for airing in (airing for line in timelines for airing in line.airings if airing.repeat == repeats):
        total = found.setdefault(airing.reference, Total(airing.reference))
        total.metadata |= airing.metadata
        total.counts[airing.status] += 1
        total.streams[airing.stream] += 1
        total.authorized += airing.authorized
        total.seconds += airing.seconds
    return [found[name] for name in sorted(found)]
