"""What was not watched of a stream, where several runs tell of the same wall-clock time."""

from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from reelwatch.model.ranges import FOREVER, Range, union, without
from reelwatch_streams.report.rows import Unseen

_SHORTEST = 0.25
"""Runs that lie closer than this many seconds follow each other."""


def unseen_by_all(parts: Sequence[tuple[Unseen, Hashable]], reached: Mapping[Hashable, Range]) -> list[Unseen]:
    """Each time once, and none that another run watched. `reached` is from each run's first `up` to its last event."""
    own: dict[Hashable, list[Range]] = {run: [] for run in reached}
    for part, run in parts:
        own.setdefault(run, []).append(_range(part))
    watched = union(times for run, whole in reached.items() for times in without([whole], own[run]))
    unseen: list[Unseen] = []
    settled, told, last_run = watched, list[Range](), None
    for part, run in parts:
        if run != last_run:
            settled, told, last_run = union([*settled, *told]), [], run
        told.append(_range(part))
        for start, end in without(told[-1:], settled):
            if end - start > _SHORTEST:
                unseen.append(replace(part, start=start, end=None if end == FOREVER else end))
    return sorted(unseen, key=lambda part: part.start)


def _range(part: Unseen) -> Range:
    return part.start, FOREVER if part.end is None else part.end
