"""Candidates for an earlier airing of footage that has been found to be a repeat."""

from collections.abc import Iterator
from dataclasses import replace

from reelwatch.index.entry import Entry
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.fingerprint import Look, fingerprint
from reelwatch.match.propose.proposers import propose
from reelwatch.match.track.airtime import simultaneous, stream_time
from reelwatch.match.track.context import Context
from reelwatch.model.stats import Stats
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE


def lead(entry: Entry, frame: float, known: Entry, known_frame: float) -> float:
    """By how many seconds a strip frame of one learned stream aired before a frame of another, or of the same."""
    time = stream_time(known.reference, known_frame / RATE)
    return simultaneous(entry.reference, known.reference.wall_origin, time) - frame / RATE


def earlier_candidates(context: Context, look: Look, known: Entry, frame: float) -> Iterator[tuple[Candidate, Strip]]:
    """The earliest first, each with its strip. Only earlier blocks are searched, so later ones crowd none out."""
    now, options = look.picture.time, context.options
    own_limit = round(frame - options.verify.min_seconds * RATE)
    serials = [
        block.serial
        for entry in context.clusters.entries.values()
        if entry.reference.learned and context.window(entry.reference, now)
        for block in entry.blocks
        if lead(entry, block.first, known, frame) > 0
    ]
    look = look if look.features else fingerprint(look.picture, options.propose, words=True)
    found = []
    for proposed in propose(context.clusters.only(serials), look, options.propose, Stats()):
        entry = proposed.entry
        strip = Strip(context.catalog.strips, entry, own_limit) if entry is known else context.strip(entry, now)
        # In its own stream, the moments just before the known one look like it without being another airing.
        last = frame - options.repeats.slack * RATE if entry is known else strip.length
        candidate = context.eligible(replace(proposed, times=tuple(t for t in proposed.times if t < last)), strip, now)
        if candidate and candidate.strength >= 1:
            found.append((candidate, strip))
    found.sort(key=lambda pair: -lead(pair[0].entry, pair[0].times[0], known, frame))
    yield from found[: options.repeats.most_earlier]
