"""Choosing among the references that claim the same footage."""

from dataclasses import dataclass, field
from functools import cmp_to_key, reduce
from itertools import pairwise

from reelwatch.match.options import TrackOptions
from reelwatch.match.track.edits import region_of
from reelwatch.match.track.track import Spot, Track, Version, is_cut
from reelwatch.model.alert import Part, is_logo
from reelwatch.model.ranges import Range, length, union, within, without
from reelwatch.video.picture import overlap, to_region


@dataclass(frozen=True, slots=True, eq=False)
class Claim:
    """That a track shows one of its versions."""

    track: Track
    version: Version
    parts: list[Part]
    over: bool
    """The track has had its grace."""

    @property
    def id(self) -> str:
        return self.version.reference.id

    @property
    def aired(self) -> list[Range]:
        return [(part.stream_start, part.stream_end) for part in self.parts]

    @property
    def shown(self) -> list[Range]:
        return union(part.shown for part in self.parts)

    @property
    def end(self) -> float:
        return self.parts[-1].stream_end

    @property
    def reportable(self) -> bool:
        return self.version.reported is not None or self.version.reference.policy.reportable(self.shown)

    @property
    def content(self) -> Range:
        start, end = self.version.content
        return start, min(end, self.version.reference.duration)

    @property
    def coverage(self) -> float:
        return min(length(within(self.shown, [self.content])) / length([self.content]), 1.0)

    def complete(self, options: TrackOptions) -> bool:
        """Whether the reference has run to its end. A still picture could be any moment, so it never has."""
        missing = self.version.content[1] - self.parts[-1].reference_end
        last = self.track.stretches[-1]
        return last.placed and last.line.speed > 0 and missing <= options.complete_within

    def finished(self, options: TrackOptions) -> bool:
        """Whether it is complete, and no other cut is to be waited for."""
        return self.complete(options) and (self.over or not is_cut(self.parts[-1], self.content, options))

    def differences(self, options: TrackOptions) -> list[Spot]:
        lasting = (spot for spot in self.version.spots or () if spot.stills >= options.difference_stills)
        return [spot for spot in lasting if within([(spot.start, spot.end)], self.aired)]

    def edits_needed(self, options: TrackOptions) -> int:
        """The cuts that would make the airing out of the reference."""
        first, last = self.version.content
        skipped = (
            abs(after.reference_start - before.reference_end - after.stream_start + before.stream_end)
            for before, after in pairwise(self.parts)
        )
        missing = [self.parts[0].reference_start - first, last - self.parts[-1].reference_end if self.over else 0.0]
        return sum(seconds > options.whole_within for seconds in (*missing, *skipped))


@dataclass(slots=True)
class Contest:
    leader: Claim
    rivals: list[Claim] = field(default_factory=list)

    def ambiguous(self, options: TrackOptions) -> bool:
        return any(self.tied(rival, options) for rival in self.rivals)

    def tied(self, rival: Claim, options: TrackOptions) -> bool:
        """That a reference aired whole speaks for it. That it lacks less than another does not."""
        whole = self.leader.edits_needed(options) == 0 < rival.edits_needed(options)
        return rival.id != self.leader.id and margin(self.leader, rival, options) < options.decisive and not whole


def contests(claims: list[Claim], options: TrackOptions) -> list[Contest]:
    """Each claim in one contest, in which the leader fits best."""

    def order(one: Claim, other: Claim) -> int:
        return -1 if _prefer(one, other, options) else 1

    tracks: dict[int, list[Claim]] = {}
    for claim in claims:
        tracks.setdefault(id(claim.track), []).append(claim)
    champions = [
        reduce(lambda best, claim: claim if _prefer(claim, best, options) else best, own) for own in tracks.values()
    ]
    found: list[Contest] = []
    for champion in sorted(champions, key=cmp_to_key(order)):
        if (contest := next((one for one in found if _compete(one.leader, champion)), None)) is None:
            found.append(contest := Contest(champion))
        contest.rivals += [claim for claim in tracks[id(champion.track)] if claim is not contest.leader]
    return sorted(found, key=lambda contest: (contest.leader.parts[0].stream_start, contest.leader.id))


def same_place(one: Track, other: Track) -> bool:
    """Whether two tracks could be about the same footage. A repeat is reported whatever else matches."""
    apart = one.head.learned or other.head.learned
    return not apart and overlap(region_of(one.stretches[-1]), region_of(other.stretches[-1])) > 0.5


def margin(one: Claim, other: Claim, options: TrackOptions) -> float:
    """The seconds that one explains and the other does not, less the reverse."""
    longer = length(one.aired) - length(other.aired)
    return (
        (longer if abs(longer) >= options.decisive else 0.0)
        + _faults(other, one, options)
        - _faults(one, other, options)
    )


def _compete(one: Claim, other: Claim) -> bool:
    whole = [(one.parts[0].stream_start, one.end)]
    shared = length(within(whole, other.aired))
    return shared > 0.5 * min(length(one.aired), length(other.aired)) and same_place(one.track, other.track)


def _faults(claim: Claim, other: Claim, options: TrackOptions) -> float:
    """The seconds that both explain, and in which the close look finds fault with the first alone."""
    ours, theirs = claim.version, other.version
    faults = without(ours.beaten, theirs.beaten) + without(ours.outheard, theirs.outheard)
    if claim.track is not other.track and theirs.spots is not None:
        for spot in claim.differences(options):
            shared = [(one.start - 0.5, one.end + 0.5) for one in theirs.spots if overlap(one.box, spot.box) > 0.3]
            faults += [] if is_logo(to_region(spot.box)) else without([(spot.start, spot.end)], shared)
    return length(within(within(faults, claim.aired), other.aired)) if faults else 0.0


def _prefer(one: Claim, other: Claim, options: TrackOptions) -> bool:
    if one.reportable != other.reportable:  # a policy must not have another version named for what aired
        faults = _faults(other, one, options) - _faults(one, other, options)
        return faults > 0 if abs(faults) >= options.decisive else one.reportable
    if abs(ahead := margin(one, other, options)) >= options.decisive:
        return ahead > 0
    close = abs(one.track.score - other.track.score) <= options.better_score_by

    def rank(claim: Claim) -> tuple[float | str, ...]:
        version = claim.version
        confirmed = length(without(version.heard, version.other_sound + version.mute)) >= 1
        guess = (
            0 if close else -claim.track.score,
            -len(claim.track.versions),
            version.oddness,
            -round(claim.coverage, 1),
        )
        return claim.edits_needed(options), not confirmed, version.reported is None, *guess, claim.id

    return rank(one) < rank(other)
