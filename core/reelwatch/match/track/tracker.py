"""The tracker: turns one stream's verified stretches into one match per airing, and says what to report."""

import hashlib
import json
from dataclasses import dataclass, field, replace

from reelwatch.match.options import TrackOptions
from reelwatch.match.track.edits import describe_edits
from reelwatch.match.track.evidence import draw
from reelwatch.match.track.track import Track
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import Alert, AlertKind, Edits, EndReason, Match
from reelwatch.model.reference import Reference
from reelwatch.video.clock import Clock
from reelwatch.video.footage import LOOK_INTERVAL
from reelwatch.video.history import HISTORY_SECONDS

_ANY_REPEAT = ""
"""Stands for every learned reference in `Tracker.ended`. No id is empty."""


@dataclass(slots=True)
class Tracker:
    stream: str
    clock: Clock
    options: TrackOptions
    tracks: list[Track] = field(default_factory=list)
    ended: dict[str, float] = field(default_factory=dict)
    """Where each reference's last match ended, so that no footage is reported twice."""

    def track_of(self, id: str) -> Track | None:
        return next((track for track in reversed(self.tracks) if track.id == id), None)

    def covers(self, time: float, id: str | None = None) -> bool:
        """Whether an open match, of this reference if one is named, reaches as far as a time."""
        return any(track.stretch.end >= time - 0.05 for track in self.tracks if id in (None, track.id))

    def repeating(self, time: float) -> bool:
        """Whether an open repeat reaches as far as a time."""
        return any(track.reference.learned and self.covers(time, track.id) for track in self.tracks)

    def earliest(self, reference: Reference) -> float:
        """The stream time from which footage may still be given to a new stretch of this reference."""
        track = self.track_of(reference.id)
        taken = [track.stretch.end - 2.0 if track else 0.0, self.ended.get(reference.id, 0.0)]
        if reference.learned:
            taken += [other.stream_end for other in self.tracks if other.reference.learned and other is not track]
            taken.append(self.ended.get(_ANY_REPEAT, 0.0))
        return max(taken)

    def take(self, reference: Reference, stretch: Stretch, aspect: float) -> None:
        track = self.track_of(reference.id)
        if track and track.reference.version == reference.version and track.continued_by(stretch, self.options):
            track.join(stretch)
            return
        if track:
            stretch = replace(stretch, start=min(max(stretch.start, track.stream_end), stretch.end))
        match_id = _digest(self.stream, self.clock.epoch, reference.id, reference.version, round(stretch.line.time, 2))
        self.tracks.append(Track.open(match_id, reference, aspect, stretch))

    def report(self, last_look: float) -> list[Alert]:
        """The alerts that are due at the end of a segment."""
        self._compare_rivals()
        alerts = []
        for track in list(self.tracks):
            if track.reported is None and track.reportable:
                alerts.append(self._alert(track, "started"))
            # A copy that resumed within the grace would have been seen by now.
            over = last_look - track.stream_end >= self.options.grace + LOOK_INTERVAL / 2
            if over or track.complete or track is not self.track_of(track.id):
                alerts += self.close(track, "reference_ended" if track.complete else "copy_ended")
            elif track.reported is not None and track.stream_end - track.reported >= self.options.update_interval:
                alerts.append(self._alert(track, "updated"))
        self.ended = {id: end for id, end in self.ended.items() if end > last_look - 2 * HISTORY_SECONDS}
        return alerts

    def close(self, track: Track, reason: EndReason) -> list[Alert]:
        self._compare_rivals()
        self.tracks.remove(track)
        self.ended[track.id] = track.stream_end
        if track.reference.learned:
            self.ended[_ANY_REPEAT] = max(track.stream_end, self.ended.get(_ANY_REPEAT, 0.0))
        if not track.reportable:
            return []
        started = [self._alert(track, "started")] if track.reported is None else []
        return [*started, self._alert(track, "ended", reason)]

    def _compare_rivals(self) -> None:
        """Of references that claim the same footage, the one that explains the most of it, best, fits best."""
        regions = {track.match_id: self._edits(track).region for track in self.tracks}
        for track in self.tracks:
            rivals = [
                other
                for other in self.tracks
                if other.id != track.id
                and other.reportable
                and not (other.reference.learned or track.reference.learned)
                and min(other.stream_end, track.stream_end) - max(other.stream_start, track.stream_start)
                > 0.5 * (track.stream_end - track.stream_start)
                and _overlap(regions[other.match_id], regions[track.match_id]) > 0.5
                and _fits_better(other, track, self.options)
            ]
            if rivals:
                track.better_fit = max(rivals, key=lambda other: other.seconds * other.score).id
            elif (
                self.track_of(track.better_fit or "")
                or self.ended.get(track.better_fit or "", 0) < track.stream_end - 1
            ):
                track.better_fit = None

    def _edits(self, track: Track) -> Edits:
        return describe_edits(track.stretch, track.aspect, self.options)

    def _alert(self, track: Track, kind: AlertKind, reason: EndReason | None = None) -> Alert:
        now, track.reported = self.clock.end, self.clock.end
        end, learned, policy = min(track.stream_end, now), track.reference.learned, track.reference.policy
        origin = learned.origin if learned else 0.0
        match = Match(
            match_id=track.match_id,
            stream=self.stream,
            reference=learned.stream if learned else track.id,
            reference_version=track.reference.version,
            stream_start=round(track.stream_start, 2),
            stream_end=round(end, 2),
            reference_start=round(origin + track.reference_start, 2),
            reference_end=round(origin + track.reference_end, 2),
            wall_start=self.clock.wall(track.stream_start),
            wall_end=self.clock.wall(end),
            coverage=round(min(track.seconds / track.duration, 1.0), 3),
            score=round(min(max(track.score, 0.0), 1.0), 3),
            edits=self._edits(track),
            better_fit=track.better_fit,
            metadata=policy.metadata,
            authorized=policy.authorizes(self.stream),
            evidence=draw(track.shots, track.reference.aspect) if kind == "ended" else None,
        )
        id = f"{track.match_id}.{kind}" + (f".{self.clock.sequence}" if kind == "updated" else "")
        return Alert(id, kind, match, round(now, 2), self.clock.wall(now), reason, repeat=learned is not None)


def _fits_better(one: Track, other: Track, options: TrackOptions) -> bool:
    longer = (one.stream_end - one.stream_start) - (other.stream_end - other.stream_start)
    if abs(longer) > options.longer_by:
        return longer > 0
    if abs(one.score - other.score) > options.better_score_by:
        return one.score > other.score
    return (one.seconds / one.duration, other.id) > (other.seconds / other.duration, one.id)


def _overlap(one: tuple[float, ...], other: tuple[float, ...]) -> float:
    """The share of the smaller of two regions that lies in the other."""
    across, down = (
        max(min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) - max(one[axis], other[axis]), 0)
        for axis in (0, 1)
    )
    return across * down / max(min(one[2] * one[3], other[2] * other[3]), 1e-6)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]
