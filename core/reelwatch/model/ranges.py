"""Sets of moments, each given as a list of (start, end)."""

from collections.abc import Iterable

Range = tuple[float, float]
FOREVER = 1e12
"""Later than any time, and still a number in JSON."""


def union(ranges: Iterable[Range], gap: float = 1e-6) -> list[Range]:
    """The same moments as ranges that are in order and apart. Those no more than `gap` apart are joined."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        elif end > start:
            joined.append((start, end))
    return joined


def without(ranges: Iterable[Range], others: Iterable[Range]) -> list[Range]:
    left, others = [], union(others)
    for start, end in union(ranges):
        for first, last in others:
            if first >= end:
                break
            if last > start:
                left.append((start, first))
                start = last
        left.append((start, end))
    return [(start, end) for start, end in left if end > start]


def within(ranges: Iterable[Range], others: Iterable[Range]) -> list[Range]:
    ranges = union(ranges)
    return without(ranges, without(ranges, others))


def length(ranges: Iterable[Range]) -> float:
    return sum(end - start for start, end in ranges)
