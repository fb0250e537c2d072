"""What the parts of an airing come to, in whatever order and direction they show the reference."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from reelwatch.model.alert import Part

_JUMP = 0.5
"""Seconds of the reference by which a part may miss the place where the one before it was heading."""


def runs(parts: Iterable[Part]) -> list[Part]:
    """The parts, joined wherever the reference ran on through the hole between two. What is left apart is a cut."""
    joined: list[Part] = []
    for part in parts:
        if joined and _runs_on(joined[-1], part):
            joined[-1] = replace(joined[-1], stream_end=part.stream_end, reference_end=part.reference_end)
        else:
            joined.append(part)
    return joined


def in_order(parts: Sequence[Part]) -> bool:
    """Whether the reference only goes forwards, though some of it may be left out."""
    return all(part.speed >= 0 for part in parts) and all(
        after.reference_start >= before.reference_end - _JUMP for before, after in pairwise(parts)
    )


def _runs_on(before: Part, after: Part) -> bool:
    heading = before.reference_end + before.speed * (after.stream_start - before.stream_end)
    return before.speed * after.speed >= 0 and abs(after.reference_start - heading) <= _JUMP
