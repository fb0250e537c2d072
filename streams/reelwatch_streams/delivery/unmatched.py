"""Folds the explanations of consecutive segments into one event for each stretch that did not match."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, get_args

from reelwatch.model.alert import Alert
from reelwatch.model.explanation import Explanation, Gate, Refused
from reelwatch_streams.wire.events import Event, stream_source

TYPE = "reelwatch.explanation"
MAX_SECONDS = 60
"""A longer stretch is reported in parts, so that a live stream is heard from."""

_GATES: tuple[Gate, ...] = get_args(Gate)


class Unmatched:
    def __init__(self, on_event: Callable[[Event], None]) -> None:
        self._on_event = on_event
        self._open: dict[str, Explanation] = {}

    def take(self, stream: str, explanation: Explanation | None, alerts: Sequence[Alert]) -> None:
        """Take all that came of a stream's next record. Whatever is not an unmatched segment ends the stretch."""
        stretch = self._open.pop(stream, None)
        if stretch and explanation:
            candidates = stretch.candidates + explanation.candidates
            stretch = Explanation(stream, stretch.stream_start, explanation.stream_end, candidates)
        if not (stretch := stretch or explanation):
            return
        # A match is traced back and on into segments that had seemed not to match.
        start, end = stretch.stream_start, stretch.stream_end
        for match in (alert.match for alert in alerts):
            if match.stream_start <= start:
                start = max(start, match.stream_end)
            elif match.stream_start < end and not explanation:
                end = match.stream_start
        if start >= end:
            return
        within = tuple(one for one in stretch.candidates if start <= one.stream_time < end)
        stretch = Explanation(stream, round(start, 2), round(end, 2), within)
        if explanation and end - start < MAX_SECONDS:
            self._open[stream] = stretch
        else:
            self._on_event(_to_event(stretch))


def _to_event(stretch: Explanation) -> Event:
    """One row for each reference and gate: the first such candidate, and how many there were. Furthest gate first."""
    groups: dict[tuple[str, Gate], list[Refused]] = {}
    for candidate in stretch.candidates:
        groups.setdefault((candidate.reference, candidate.gate), []).append(candidate)
    ranked = sorted(groups.values(), key=lambda group: (-_GATES.index(group[0].gate), -len(group)))
    rows: list[dict[str, Any]] = [asdict(group[0]) | {"count": len(group)} for group in ranked]
    return {
        "specversion": "1.0",
        "id": f"explanation-{stretch.stream_start}-{stretch.stream_end}",
        "type": TYPE,
        "source": stream_source(stretch.stream),
        "datacontenttype": "application/json",
        "data": {
            "stream": stretch.stream,
            "stream_start": stretch.stream_start,
            "stream_end": stretch.stream_end,
            "candidates": rows,
        },
    }
