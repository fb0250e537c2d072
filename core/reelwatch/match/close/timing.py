"""A copy's exact speed, from the moments at which the very frames of some stills aired."""

from collections.abc import Sequence
from itertools import combinations
from statistics import median

from reelwatch.match.options.close import TimingOptions
from reelwatch.match.verify.line import FASTEST, SLOWEST, Line
from reelwatch.video.decode import RATE

Anchor = tuple[float, float]
"""A stream time, and the reference's time that was shown then."""


def line_through(anchors: Sequence[Anchor], options: TimingOptions) -> Line | None:
    """At normal speed unless the anchors rule that out. None if they are too few, or do not lie on one line."""
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in combinations(anchors, 2) if b[0] - a[0] >= options.apart]
    if len(slopes) < options.min_pairs or not SLOWEST <= abs(speed := median(slopes)) <= FASTEST:
        return None
    latest = anchors[-1][0]

    def fit(speed: float) -> tuple[float, list[float]]:
        positions = [position + (latest - time) * speed for time, position in anchors]
        middle = median(positions)
        return middle, sorted(abs(position - middle) for position in positions)

    position, errors = fit(speed)
    if errors[len(errors) * 3 // 4] > options.error:
        return None
    drift = abs(speed - 1) * (latest - anchors[0][0])
    if drift <= options.error + options.per_error * median(errors):
        speed, position = 1.0, fit(1.0)[0]
    return Line(latest, position * RATE, speed)


def disowned(anchors: Sequence[Anchor], line: Line, options: TimingOptions) -> Line | None:
    """A line at normal speed, if the anchors now lie nearer to that than to this one."""
    if line.speed == 1 or len(anchors) < options.min_pairs:
        return None
    offset = median(position - time for time, position in anchors)
    plain = sum(abs(position - time - offset) for time, position in anchors)
    own = sum(abs(position - line.at(time) / RATE) for time, position in anchors)
    return Line(line.time, (line.time + offset) * RATE, 1.0) if plain < own else None
