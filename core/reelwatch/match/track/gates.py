"""Taking a look's candidates through the gates, cheapest first, within a bounded effort."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from reelwatch.index.entry import Entry
from reelwatch.match.propose.candidate import Candidate
from reelwatch.match.propose.fingerprint import Look
from reelwatch.match.track.compilation import brief_cuts
from reelwatch.match.track.context import Context
from reelwatch.match.track.earlier import earlier_candidates, lead
from reelwatch.match.track.growth import take
from reelwatch.match.track.second_opinion import second_opinion
from reelwatch.match.verify.alignment import Aligner, Alignment, refuse_picture
from reelwatch.match.verify.stretch import Stretch
from reelwatch.match.verify.verifier import verify
from reelwatch.model.explanation import Refusal, Source
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE


def pass_gates(context: Context, look: Look, candidates: list[Candidate]) -> Iterator[tuple[Candidate, Refusal | None]]:
    """Give the tracker each stretch that is verified. Yield each candidate, and why it failed if it did."""
    spent: set[int] = set()
    judged: set[str] = set()
    refusals, limits, now = Counter[Source](), context.options.verify.look, look.picture.time
    most_refusals = {"frame": limits.most_frame_refusals, "words": limits.most_word_refusals, "match": inf}
    for proposed in candidates:
        reference, strip = proposed.entry.reference, context.strip(proposed.entry, now)
        candidate = None if reference.id in judged else context.eligible(proposed, strip, now)
        if candidate is None:
            continue
        if candidate.strength < 1:
            yield candidate, Refusal("search", f"its strength of {candidate.strength:.2f} is below 1")
        elif candidate.features and len(candidate.features - spent) < limits.own_points:
            yield candidate, Refusal("graphics", "it rests on points that a refused candidate shares, as of a logo")
        elif refusals[candidate.source] >= most_refusals[candidate.source]:
            yield candidate, Refusal("effort", "stronger candidates of the same search were refused already")
        else:
            aligner, found = _aligned(context, look, candidate, strip)
            verdict: tuple[Entry, list[Stretch]] | Refusal | None = refuse_picture(found, limits)
            if verdict is None:
                judged.add(reference.id)
                proposals = (other for other in candidates if other.entry is candidate.entry)
                times = tuple(time for other in proposals for time in other.times if time < strip.length)
                verdict = _judge(context, aligner, found, times)
            if not isinstance(verdict, Refusal):
                if reference.learned and not context.tracker.track_of(reference.id):
                    verdict = _earliest(context, look, *verdict)
                take(context, *verdict, look.picture.aspect)
                yield candidate, None
                continue
            refusals[candidate.source] += 1
            if len(candidate.features) >= limits.graphic_points and verdict.gate == "picture":
                spent |= candidate.features
            yield candidate, verdict


def _aligned(context: Context, look: Look, candidate: Candidate, strip: Strip) -> tuple[Aligner, Alignment]:
    aligner = Aligner(strip, look.picture, look.views.box, context.options.verify.look)
    return aligner.confined(aligner.near(candidate.transform, candidate.times[0]), look.views.insets)


def _earliest(context: Context, look: Look, entry: Entry, stretches: list[Stretch]) -> tuple[Entry, list[Stretch]]:
    """The first airing that can be verified of footage that is a repeat."""
    now, options = look.picture.time, context.options
    frame = stretches[-1].line.at(now)
    for candidate, strip in earlier_candidates(context, look, entry, frame):
        aligner, found = _aligned(context, look, candidate, strip)
        verdict = refuse_picture(found, options.verify.look) or _judge(context, aligner, found, candidate.times)
        if isinstance(verdict, Refusal):
            continue
        if lead(verdict[0], verdict[1][-1].line.at(now), entry, frame) > options.repeats.earlier_by:
            return _earliest(context, look, *verdict)
    return entry, stretches


def _judge(
    context: Context, aligner: Aligner, found: Alignment, times: tuple[int, ...]
) -> tuple[Entry, list[Stretch]] | Refusal:
    entry = aligner.strip.entry
    earliest = context.tracker.earliest(entry.reference)
    verdict = verify(aligner, context.history, found, times, earliest, context.options.verify)
    if isinstance(verdict, Refusal):
        cuts = brief_cuts(context, aligner, found, earliest) if verdict.gate == "length" else []
        return (entry, cuts) if cuts else verdict
    if entry.reference.learned and not verdict.stretches[-1].placed:
        return Refusal("stillness", "a picture that stays on air is no repeat of itself")
    now = aligner.picture.time
    window = context.window(entry.reference, now) if entry.reference.learned else None
    if window and verdict.stretches[-1].line.at(now) / RATE > window[1]:
        return Refusal("search", "that stream did not air it earlier")
    return second_opinion(context, entry, verdict)
