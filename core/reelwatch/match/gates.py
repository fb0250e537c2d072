"""Taking a look's candidates through the gates, cheapest first, within a bounded effort."""

from reelwatch.match.candidate import Candidate, Look
from reelwatch.match.glance import glance
from reelwatch.match.stretch import Stretch
from reelwatch.match.strips import Strip, Strips
from reelwatch.match.tracker import Tracker
from reelwatch.match.verify import Refusal, verify
from reelwatch.video.footage import History

MIN_GLANCE = 0.35
"""The likeness at which one look is worth decoding the segment for. Lower finds more and costs more."""

_MIN_CENTRAL = 2.0
_MOST_REFUSALS = 4


def pass_gates(
    strips: Strips, history: History, tracker: Tracker, look: Look, candidates: list[Candidate]
) -> list[tuple[Candidate, Refusal | None]]:
    """Give the tracker each stretch that is verified. Return the candidates that were tried, and why any failed."""
    outcomes: list[tuple[Candidate, Refusal | None]] = []
    spent: set[int] = set()
    judged: set[str] = set()
    refusals = 0
    for candidate in candidates:
        reference = candidate.entry.reference
        track = tracker.track_of(reference.id)
        if reference.id in judged or (track and track.stretch.end >= look.picture.time - 0.05):
            continue
        if candidate.strength < 1 or refusals >= _MOST_REFUSALS:
            break
        if candidate.features and len(candidate.features - spent) < 3:
            continue  # it rests on what an earlier candidate shared with the look, such as a logo
        strip = Strip(strips, candidate.entry)
        found = glance(strip, look, candidate.transform, candidate.times[0])
        verdict: Stretch | Refusal = Refusal("picture", f"likeness {found.likeness.score:.2f}")
        if found.likeness.score >= MIN_GLANCE and found.likeness.central >= _MIN_CENTRAL:
            judged.add(reference.id)
            times = tuple(time for other in candidates if other.entry is candidate.entry for time in other.times)
            verdict = verify(strip, history, look, found, times, tracker.earliest(reference.id))
        if isinstance(verdict, Stretch):
            tracker.take(reference, verdict, look.picture.aspect)
            outcomes.append((candidate, None))
        else:
            outcomes.append((candidate, verdict))
            refusals += 1
            if len(candidate.features) >= 6:
                spent |= candidate.features
    return outcomes
