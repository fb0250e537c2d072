"""Scores matches against the broadcast of disguised copies."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

from benchmarks.accuracy.disguises import Truth
from benchmarks.accuracy.watching import Copy, Found
from reelwatch.model.ranges import length, within

_PLACED = 1.0
"""Seconds by which an edge may be off and still count as placed."""
_OVERHANG = 3.0
"""Seconds beyond its copy that make a match a false alert."""


@dataclass(frozen=True)
class Catch:
    copy: Copy
    placed: bool
    delay: float
    matches: int


@dataclass
class Recall:
    """The score of one broadcast, or of several pooled."""

    seconds: float = 0.0
    caught: list[Catch] = field(default_factory=list)
    missed: list[Copy] = field(default_factory=list)
    false: list[Found] = field(default_factory=list)
    fooled: list[Copy] = field(default_factory=list)
    """The lookalikes that were alerted. Their matches are not among the false ones."""
    lookalikes: int = 0


def score(truth: Truth, found: Sequence[Found]) -> Recall:
    recall = Recall(truth.seconds, lookalikes=len(truth.lookalikes))
    for copy in truth.copies:
        hits = [match for match in found if _fits(match, copy)]
        if length(within([hit.on_air for hit in hits], [copy.on_air])) < copy.seconds / 2:
            recall.missed.append(copy)
            continue
        edges = zip(astuple(max(hits, key=copy.overlap).whole), astuple(copy.whole), strict=True)
        placed = all(abs(ours - true) <= _PLACED for ours, true in edges)
        delay = max(min(hit.detected_at for hit in hits) - copy.stream_start, 0.0)
        recall.caught.append(Catch(copy, placed, delay, len(hits)))
    wrong = [match for match in found if not any(_fits(match, copy) for copy in truth.copies)]
    recall.fooled = [trap for trap in truth.lookalikes if any(_touches(match, trap) for match in wrong)]
    recall.false = [match for match in wrong if not any(_touches(match, trap) for trap in recall.fooled)]
    return recall


def pooled(recalls: Sequence[Recall]) -> Recall:
    return Recall(
        sum(one.seconds for one in recalls),
        [catch for one in recalls for catch in one.caught],
        [copy for one in recalls for copy in one.missed],
        [match for one in recalls for match in one.false],
        [trap for one in recalls for trap in one.fooled],
        sum(one.lookalikes for one in recalls),
    )


def _touches(match: Found, copy: Copy) -> bool:
    return match.reference == copy.reference and match.overlap(copy) > 0


def _fits(match: Found, copy: Copy) -> bool:
    return _touches(match, copy) and match.seconds - match.overlap(copy) <= _OVERHANG
