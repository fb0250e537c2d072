"""Scores matches against the advert desk: could a client be billed from them?"""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.accuracy.desk import LOGO, Airing
from benchmarks.accuracy.watching import Found
from reelwatch.model.alert import Difference
from reelwatch.model.ranges import length, within, without

_EDGE, _PARTS, _COVERAGE = 0.25, 0.6, 0.03
"""What may be off: seconds at each edge, seconds of the parts in all, and a share of the reference."""
_AMBIGUOUS = {"no end card": True, "silent": True, "unknown price": None, "unknown voice": None}
"""What `ambiguous` must be, where None means either. In every other case it must be false."""


@dataclass(frozen=True)
class Bill:
    faults: list[tuple[Airing, list[str]]]
    """Each airing, with what its match has wrong. Only `missed` if it has none."""
    phantoms: list[Found]
    """Matches that count, and that no airing accounts for."""
    started: int


def score(airings: Sequence[Airing], found: Sequence[Found]) -> Bill:
    counted, faults = [match for match in found if not match.better_fit], []
    for airing in (airing for airing in airings if airing.accepted):
        match = max(counted, key=airing.overlap, default=None)
        if match and airing.overlap(match) >= airing.seconds / 2:
            counted.remove(match)
            faults.append((airing, _faults(airing, match)))
        else:
            faults.append((airing, ["missed"]))
    return Bill(faults, counted, len(found))


def _faults(airing: Airing, match: Found) -> list[str]:
    parts = [(part.stream_start, part.stream_end) for part in match.parts]
    astray = length(without(parts, airing.parts)) + length(without(airing.parts, parts))
    seen, planted = [one for one in match.differences or () if _inside(one.region, LOGO) < 0.5], airing.difference
    checks = {
        "version": match.reference in airing.accepted,
        "edges": all(abs(ours - true) <= _EDGE for ours, true in zip(match.on_air, airing.on_air, strict=True)),
        "parts": astray <= _PARTS and abs(match.coverage - airing.coverage) <= _COVERAGE,
        "sound": match.sound == airing.sound,
        "differences": any(_shows(one, planted) for one in seen) if planted else not seen,
        "ambiguous": _AMBIGUOUS.get(airing.case, False) in (None, match.ambiguous),
    }
    return [name for name, holds in checks.items() if not holds]


def _shows(seen: Difference, planted: Difference) -> bool:
    meet = seen.stream_start < planted.stream_end and planted.stream_start < seen.stream_end
    return meet and _inside(seen.region, planted.region) >= 0.25


def _inside(region: Sequence[float], other: Sequence[float]) -> float:
    """The share of a region (x, y, width, height) that lies in another."""
    width, height = (
        length(within(*([(box[axis], box[axis] + box[axis + 2])] for box in (region, other)))) for axis in (0, 1)
    )
    return width * height / max(region[2] * region[3], 1e-9)
