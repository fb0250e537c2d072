"""A claim as the match that an alert carries."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import astuple

from reelwatch.match.options import MatchOptions, TrackOptions
from reelwatch.match.options.close import SoundOptions
from reelwatch.match.track.edits import describe_edits
from reelwatch.match.track.rivals import Claim, Contest
from reelwatch.model.alert import Alternative, Difference, Match, Part, Sound
from reelwatch.model.ranges import Range, length, union, within, without
from reelwatch.video.clock import Clock
from reelwatch.video.picture import to_region

MAX_ALSO_BYTES = 256_000
"""Past this much text, further references in `also` go without their metadata, so that an event fits a record."""
MAX_DIFFERENCES = 100
"""The longest are kept."""


def match_id(stream: str, clock: Clock, claim: Claim) -> str:
    """When a repeat is found depends on when blocks arrive, so its id goes only by the second at which it began."""
    reference, start = claim.version.reference, claim.parts[0].stream_start
    place = (int(start + 0.5),) if reference.learned else (clock.sequence, round(start, 2))
    named = stream, reference.id, reference.version, clock.epoch, *place
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:20]


def describe(
    stream: str, clock: Clock, claim: Claim, contest: Contest, evidence: str | None, options: MatchOptions
) -> Match:
    reference, track = claim.version.reference, claim.track
    origin = reference.learned.origin if reference.learned else 0.0
    parts = tuple(_rounded(part, origin, clock.end) for part in claim.parts)
    start, end, overtaken = parts[0].stream_start, parts[-1].stream_end, claim is not contest.leader
    spots = sorted(claim.differences(options.track), key=lambda spot: spot.start - spot.end)[:MAX_DIFFERENCES]
    differences = (
        Difference(_seconds(max(spot.start, start)), _seconds(min(spot.end, end)), to_region(spot.box, 3))
        for spot in sorted(spots, key=lambda spot: (spot.start, spot.box))
    )
    return Match(
        match_id=claim.version.match_id or "",
        stream=stream,
        reference=reference.learned.stream if reference.learned else reference.id,
        reference_version=reference.version,
        stream_start=start,
        stream_end=end,
        reference_start=parts[0].reference_start,
        reference_end=parts[-1].reference_end,
        wall_start=clock.wall(start),
        wall_end=clock.wall(end),
        coverage=round(float(claim.coverage), 3),
        score=round(min(max(float(track.score), 0.0), 1.0), 3),
        edits=describe_edits(track.stretches, track.aspect, options.track),
        better_fit=contest.leader.id if overtaken else None,
        metadata=reference.policy.metadata,
        authorized=reference.policy.authorizes(stream),
        evidence=evidence,
        parts=parts,
        sound=sound_of(claim, options.close.sound),
        differences=None if claim.version.spots is None else tuple(differences),
        also=tuple(_also(stream, claim, contest, options.track)),
        ambiguous=contest.tied(claim, options.track) if overtaken else contest.ambiguous(options.track),
        missing=tuple(_missing(claim, options.track.complete_within)),
    )


def sound_of(claim: Claim, options: SoundOptions) -> Sound | None:
    version = claim.version
    heard, other, mute = (within(ranges, claim.aired) for ranges in (version.heard, version.other_sound, version.mute))
    if length(heard) < options.min_heard:
        return None
    if length(mute) >= options.silent_share * length(heard):
        return "silent"
    wrong = union(other + mute)
    runs = (length(within(wrong, [run])) for run in union(wrong, 0.51))
    return (
        "different"
        if max(runs, default=0) >= options.min_different - 0.01 or 2 * length(wrong) > length(heard)
        else "same"
    )


def _missing(claim: Claim, least: float) -> Iterator[Range]:
    if not claim.version.reference.learned:  # a learned stream has no ends that a repeat could lack
        for start, end in without([claim.content], claim.shown):
            if end - start >= least:
                yield _seconds(start), _seconds(end)


def _also(stream: str, claim: Claim, contest: Contest, options: TrackOptions) -> Iterator[Alternative]:
    claims, size = [contest.leader, *contest.rivals], 0
    equals = [contest.leader, *(rival for rival in contest.rivals if contest.tied(rival, options))]
    tied = {other.id for other in equals} if claim in equals else set()
    references = claim.track.also | contest.leader.track.also | {other.id: other.version.reference for other in claims}
    for id, reference in sorted(references.items()):
        if id != claim.id:
            size += sum(len(ascii(text)) for pair in reference.policy.metadata.items() for text in pair)
            metadata = reference.policy.metadata if size <= MAX_ALSO_BYTES else {}
            yield Alternative(id, metadata, reference.policy.authorizes(stream), id in tied)


def _rounded(part: Part, origin: float, now: float) -> Part:
    start, end, first, last = astuple(part)
    return Part(*map(_seconds, (start, min(end, now), origin + first, origin + last)))


def _seconds(time: float) -> float:
    return round(float(time), 2) + 0.0
