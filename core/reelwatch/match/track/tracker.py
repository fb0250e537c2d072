"""The tracker: one stream's open tracks, and what is to be reported of them. One airing is one match."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from reelwatch.match.options import MatchOptions
from reelwatch.match.track.describe import describe, match_id
from reelwatch.match.track.edits import region_of
from reelwatch.match.track.ends import end_of, last_resort
from reelwatch.match.track.rivals import Claim, Contest, contests, margin, same_place
from reelwatch.match.track.track import Track, Version
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.alert import Alert, AlertKind, EndReason, Part
from reelwatch.model.ranges import Range
from reelwatch.model.reference import Reference
from reelwatch.video.clock import Clock
from reelwatch.video.footage import LOOK_INTERVAL
from reelwatch.video.history import HISTORY_SECONDS
from reelwatch.video.picture import Box, overlap

Illustrate = Callable[[Claim], str | None]
"""Draws a match's evidence."""

ANY_REPEAT = ""
"""Stands for every learned reference in `Tracker.ended`. No id is empty."""


@dataclass(slots=True)
class Tracker:
    stream: str
    clock: Clock
    options: MatchOptions
    tracks: list[Track] = field(default_factory=list)
    ended: dict[str, float] = field(default_factory=dict)
    """Where each reference's last track ended, so that no footage is reported twice."""
    taken: list[tuple[float, Box]] = field(default_factory=list)
    """When the latest matches ended, and where in the picture they lay."""

    def track_of(self, id: str) -> Track | None:
        return next((track for track in reversed(self.tracks) if track.version(id)), None)

    def covers(self, time: float, id: str | None = None) -> bool:
        """Whether an open track, of this reference if one is named, reaches as far as a time."""
        return any(
            track.stretches[-1].end >= time - 0.05 and (id is None or track.version(id)) for track in self.tracks
        )

    def repeating(self, time: float) -> bool:
        """Whether an open repeat reaches as far as a time."""
        return any(track.head.learned and self.covers(time, track.head.id) for track in self.tracks)

    def earliest(self, reference: Reference) -> float:
        """The stream time from which footage may still be given to a new stretch of this reference."""
        track = self.track_of(reference.id)
        taken = [track.stretches[-1].end - 2.0 if track else 0.0, self.ended.get(reference.id, 0.0)]
        if reference.learned:
            taken += [other.end for other in self.tracks if other.head.learned and other is not track]
            taken.append(self.ended.get(ANY_REPEAT, 0.0))
        return max(taken)

    def floor_for(self, reference: Reference, stretch: Stretch) -> float:
        """Where a new track must begin, so as not to overlap the match before it."""
        track, region = self.track_of(reference.id), region_of(stretch)
        ends = [] if reference.learned else [end for end, box in self.taken if overlap(box, region) > 0.5]
        # A reference that is only one of a track's versions may fit that footage far better along another line.
        reported = track and any(
            one.reported is not None and one.reference.id == reference.id for one in track.versions
        )
        return max(
            [track.end if track and (reported or reference.learned) else 0.0, self.ended.get(reference.id, 0.0), *ends]
        )

    def report(self, last_look: float, illustrate: Illustrate) -> list[Alert]:
        """The alerts that are due at the end of a segment."""
        options = self.options.track

        def over(track: Track) -> bool:
            # A copy that resumed within the grace would have been seen by now.
            return last_look - track.end >= options.grace + LOOK_INTERVAL / 2 or track is not self.track_of(
                track.head.id
            )

        def ending(contest: Contest) -> EndReason | None:
            leader = contest.leader
            going_on = (
                rival.track.end >= last_look
                and rival.track.stretches[-1].start < leader.end - 1
                and not rival.complete(options)
                for rival in contest.rivals
            )
            if any(going_on):  # a longer version may yet turn out to be the one
                return None
            return "reference_ended" if leader.finished(options) else "copy_ended" if leader.over else None

        alerts = list(self._settle(over, ending, illustrate))
        self.ended = {id: end for id, end in self.ended.items() if end > last_look - 2 * HISTORY_SECONDS}
        self.taken = [(end, box) for end, box in self.taken if end > last_look - 2 * HISTORY_SECONDS]
        return alerts

    def close_all(self, reason: EndReason, illustrate: Illustrate) -> list[Alert]:
        def ending(contest: Contest) -> EndReason:
            if contest.leader.complete(self.options.track):
                return "reference_ended"
            return "copy_ended" if contest.leader.end < self.clock.end - 0.5 else reason

        return list(self._settle(lambda _: True, ending, illustrate))

    def drop(self, gone: Callable[[Track, Version], bool], illustrate: Illustrate) -> list[Alert]:
        """Go on without the versions whose references have been removed."""
        if not any(gone(track, version) for track in self.tracks for version in track.versions):
            return []
        alerts = []
        for contest in self._contests(lambda _: False):
            for claim in (contest.leader, *contest.rivals):
                if claim.version.reported is not None and gone(claim.track, claim.version):
                    alerts.append(self._alert(claim, Contest(claim), "ended", "reference_removed", illustrate))
                    self.taken.append((claim.end, region_of(claim.track.stretches[-1])))
                    self._yield_to(claim)
        for track in list(self.tracks):
            self.ended |= {version.reference.id: track.end for version in track.versions if gone(track, version)}
            if left := [version for version in track.versions if not gone(track, version)]:
                track.keep(left)
            else:
                self._remove(track)
        return alerts

    def _contests(self, over: Callable[[Track], bool]) -> list[Contest]:
        claims = []
        for track in list(self.tracks):

            @cache
            def parts(offset: float, content: Range, track: Track = track) -> list[Part]:
                return track.parts(offset, content, self.options.track)

            ended = over(track)
            for version in track.versions:
                found = parts(version.offset, version.content)
                if track.floor > track.stretches[0].start and version.reported is None:
                    seconds = sum(part.stream_end - part.stream_start for part in found)
                    found = found if seconds >= self.options.track.least_remainder else []
                if found := found or last_resort(track, version):
                    claims.append(Claim(track, version, found, ended))
            if ended and not any(claim.track is track for claim in claims):
                self._remove(track)
        return contests(claims, self.options.track)

    def _settle(
        self, over: Callable[[Track], bool], ending: Callable[[Contest], EndReason | None], illustrate: Illustrate
    ) -> Iterator[Alert]:
        """Contests that end go first, and one at a time, since each leaves less footage to the others."""
        options = self.options.track
        while True:
            found = self._contests(over)
            ended = next(((contest, reason) for contest in found if (reason := ending(contest))), None)
            if ended is None:
                break
            contest, reason = ended
            contest.rivals = [replace(rival, over=True) for rival in contest.rivals]  # what they lack will not air
            yield from self._announce(contest, illustrate)
            if contest.leader.reportable:
                yield self._alert(contest.leader, contest, "ended", reason, illustrate)
            self._close(contest)
        for contest in found:
            yield from self._announce(contest, illustrate)
            leader = contest.leader
            if leader.version.reported is not None and leader.end - leader.version.reported >= options.update_interval:
                yield self._alert(leader, contest, "updated")
            for track in {
                id(rival.track): rival.track for rival in contest.rivals if rival.track is not leader.track
            }.values():
                own = [rival for rival in contest.rivals if rival.track is track]
                if all(
                    (rival.over or rival.complete(options)) and margin(leader, rival, options) >= options.decisive
                    for rival in own
                ):
                    leader.track.also |= track.also | {rival.id: rival.version.reference for rival in own}
                    self._remove(track)

    def _announce(self, contest: Contest, illustrate: Illustrate) -> Iterator[Alert]:
        """End whatever was reported in the leader's place, and start the leader's match."""
        leader = contest.leader
        for rival in contest.rivals:
            if rival.version.reported is None:
                continue
            if rival.id == leader.id and leader.version.reported is None:  # the same match, along a better line
                leader.version.match_id, leader.version.reported = rival.version.match_id, rival.version.reported
                rival.version.match_id = rival.version.reported = None
            else:
                yield self._alert(rival, contest, "ended", "overtaken", illustrate)
        if leader.version.reported is None and leader.reportable:
            leader.version.match_id = match_id(self.stream, self.clock, leader)
            yield self._alert(leader, contest, "started")

    def _close(self, contest: Contest) -> None:
        leader = contest.leader
        if leader.reportable or leader.version.match_id:
            if not leader.track.head.learned:
                self.taken.append((leader.end, region_of(leader.track.stretches[-1])))
            self._yield_to(leader)
        if leader.track.floor < leader.end:
            self._remove(leader.track)

    def _yield_to(self, claim: Claim) -> None:
        """Take an ended match's footage from the tracks that overlap its end. Those with little else are dropped."""
        for track in list(self.tracks):
            if (track is claim.track or same_place(track, claim.track)) and track.start < claim.end:
                reported = any(version.reported is not None for version in track.versions)
                if track.end >= claim.end + self.options.track.least_remainder:
                    track.floor, track.also = claim.end, {}
                elif not reported and track.end > claim.parts[0].stream_start:
                    self._remove(track)

    def _remove(self, track: Track) -> None:
        if not any(other is track for other in self.tracks):
            return
        self.tracks = [other for other in self.tracks if other is not track]
        ends = {version.reference.id: end_of(track, version) for version in track.versions}
        for id, end in (ends | ({ANY_REPEAT: track.end} if track.head.learned else {})).items():
            self.ended[id] = max(end, self.ended.get(id, 0.0))

    def _alert(
        self,
        claim: Claim,
        contest: Contest,
        kind: AlertKind,
        reason: EndReason | None = None,
        illustrate: Illustrate | None = None,
    ) -> Alert:
        now, version = self.clock.end, claim.version
        version.reported = None if kind == "ended" else now
        match = describe(
            self.stream, self.clock, claim, contest, illustrate(claim) if illustrate else None, self.options
        )
        id = f"{match.match_id}.{kind}" + (f".{self.clock.sequence}" if kind == "updated" else "")
        return Alert(
            id, kind, match, round(now, 2), self.clock.wall(now), reason, repeat=bool(version.reference.learned)
        )
