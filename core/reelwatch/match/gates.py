"""Taking a look's candidates through the gates, cheapest first, within a bounded effort."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from reelwatch.match.propose.candidate import Candidate, Look
from reelwatch.match.track.eligibility import eligible, strip_for
from reelwatch.match.track.tracker import Tracker
from reelwatch.match.verify.alignment import Alignment, confine, glance
from reelwatch.match.verify.stretch import Stretch
from reelwatch.match.verify.verifier import verify
from reelwatch.model.explanation import Refusal, Source
from reelwatch.store.strips import Strips
from reelwatch.video.footage import History

MIN_LOOK_LIKENESS = 0.35
"""The likeness at which one look is worth decoding the segment for. Lower finds more and costs more."""

_MIN_CENTRAL = 2.0
_MOST_REFUSALS = {"frame": 1, "words": 4, "match": inf}
_GRAPHIC_POINTS = 6


def pass_gates(
    strips: Strips, history: History, tracker: Tracker, look: Look, candidates: list[Candidate]
) -> Iterator[tuple[Candidate, Refusal | None]]:
    """Give the tracker each stretch that is verified. Yield each candidate, and why it failed if it did."""
    spent: set[int] = set()
    judged: set[str] = set()
    refusals = Counter[Source]()
    now = look.picture.time
    for proposed in candidates:
        reference, strip = proposed.entry.reference, strip_for(strips, proposed.entry, tracker, now)
        candidate = None if reference.id in judged else eligible(proposed, strip, tracker, now)
        if candidate is None:
            continue
        if candidate.strength < 1:
            yield candidate, Refusal("search", f"its strength of {candidate.strength:.2f} is below 1")
        elif candidate.features and len(candidate.features - spent) < 3:
            yield candidate, Refusal("graphics", "it rests on points that a refused candidate shares, as of a logo")
        elif refusals[candidate.source] >= _MOST_REFUSALS[candidate.source]:
            yield candidate, Refusal("effort", "stronger candidates of the same search were refused already")
        else:
            within, found = confine(strip, look, glance(strip, look, candidate.transform, candidate.times[0]))
            verdict: Stretch | Refusal | None = refuse_picture(found)
            if verdict is None:
                judged.add(reference.id)
                times = tuple(
                    time
                    for other in candidates
                    if other.entry is candidate.entry
                    for time in other.times
                    if time < strip.length
                )
                verdict = verify(strip, history, within, found, times, tracker.earliest(reference))
                if reference.learned and isinstance(verdict, Stretch) and not verdict.placed:
                    verdict = Refusal("stillness", "a picture that stays on air is no repeat of itself")
            if isinstance(verdict, Stretch):
                tracker.take(reference, verdict, look.picture.aspect)
                yield candidate, None
                continue
            refusals[candidate.source] += 1
            if len(candidate.features) >= _GRAPHIC_POINTS and verdict.gate == "picture":
                spent |= candidate.features
            yield candidate, verdict


def refuse_picture(found: Alignment) -> Refusal | None:
    if found.likeness.score < MIN_LOOK_LIKENESS:
        return Refusal("picture", f"the pictures' likeness of {found.likeness.score:.2f} is below {MIN_LOOK_LIKENESS}")
    if found.likeness.score + 0.3 * found.likeness.outline < MIN_LOOK_LIKENESS + 0.25:
        return Refusal("picture", "some detail agrees, but not the layout of light and dark")
    if found.likeness.central < _MIN_CENTRAL:
        return Refusal("picture", "the pictures agree only at the top and bottom, where graphics lie")
    return None
