"""An airing log as one HTML page that needs no other file and runs no script."""

import math
from dataclasses import asdict
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from reelwatch.model.times import clock
from reelwatch_streams.report.log import AiringLog, Timeline, totals
from reelwatch_streams.report.rows import Airing, Status
from reelwatch_streams.support.text import describe_edits, describe_place, describe_shown, span

_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
_MAX_TICKS = 8
_TOTALLED: tuple[Status, ...] = (
    "full",
    "cut short",
    "silent",
    "other sound",
    "altered",
    "re-edited",
    "ambiguous",
    "open",
)


def to_html(log: AiringLog) -> bytes:
    environment = Environment(
        loader=PackageLoader("reelwatch_streams", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "clock": clock,
        "shown": describe_shown,
        "edits": lambda edits: describe_edits(asdict(edits)),
    }
    timelines = log.timelines()
    page = environment.get_template("page.html").render(
        timelines=timelines,
        references=totals(timelines, repeats=False),
        repeats=totals(timelines, repeats=True),
        since=_utc(log.since) if math.isfinite(log.since) else None,
        until=_utc(log.until) if math.isfinite(log.until) else None,
        statuses=_TOTALLED,
        span=span,
        place=describe_place,
        utc=_utc,
        when=_when,
        share=_share,
        ticks=_ticks,
        lanes=_lanes,
    )
    return page.encode(errors="backslashreplace")


def _utc(seconds: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(form)


def _when(line: Timeline, seconds: float) -> str:
    return _utc(seconds) if line.wall else clock(seconds)


def _share(line: Timeline, seconds: float) -> float:
    """How far along its timeline a time lies, in percent."""
    return round(100 * min(max((seconds - line.start) / max(line.end - line.start, 1e-3), 0), 1), 3)


def _ticks(line: Timeline) -> list[tuple[float, str]]:
    least = (line.end - line.start) / _MAX_TICKS
    step = next((step for step in _STEPS if step >= least), 86_400 * math.ceil(least / 86_400))
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 10_800 else "%m-%d %H:%M"
    times = range(math.ceil(line.start / step) * step, math.ceil(line.end), step)
    return [(_share(line, time), _utc(time, form) if line.wall else clock(time).removesuffix(".0")) for time in times]


def _lanes(line: Timeline) -> list[tuple[str, list[Airing]]]:
    lanes: dict[tuple[bool, str], list[Airing]] = {}
    for airing in line.airings:
        lanes.setdefault((airing.repeat, airing.reference), []).append(airing)
    return [(f"repeats of {name}" if repeat else name, lanes[repeat, name]) for repeat, name in sorted(lanes)]
