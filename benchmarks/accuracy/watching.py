"""Runs the `reelwatch` command on a broadcast, and reads its matches."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.measuring import run
from reelwatch.model.alert import Difference, Part
from reelwatch.model.ranges import Range, length, within
from reelwatch.model.times import clock


@dataclass(frozen=True)
class Span:
    """A time in a stream."""

    stream: str
    stream_start: float
    stream_end: float

    @property
    def on_air(self) -> Range:
        return self.stream_start, self.stream_end

    @property
    def seconds(self) -> float:
        return self.stream_end - self.stream_start

    @property
    def where(self) -> str:
        return f"{self.stream} {clock(self.stream_start)}-{clock(self.stream_end)}"

    def overlap(self, other: "Span") -> float:
        return length(within([self.on_air], [other.on_air])) if self.stream == other.stream else 0.0


@dataclass(frozen=True)
class Showing(Span):
    """That a stream shows a reference, in truth or by a monitor's account."""

    reference: str
    reference_start: float
    reference_end: float

    @property
    def whole(self) -> Part:
        return Part(self.stream_start, self.stream_end, self.reference_start, self.reference_end)


@dataclass(frozen=True)
class Copy(Showing):
    """What a broadcast really holds."""

    case: str


@dataclass(frozen=True)
class Found(Showing):
    """A match as its last event has it."""

    detected_at: float
    """That of its first event."""
    parts: tuple[Part, ...] = ()
    coverage: float = 0.0
    sound: str | None = None
    differences: tuple[Difference, ...] | None = None
    ambiguous: bool = False
    better_fit: str | None = None


def playlists(broadcast: Path) -> list[Path]:
    return sorted(broadcast.glob("streams/*/*.m3u8"))


def watch(broadcast: Path) -> list[Found]:
    """With a new catalog each time, as reelwatch may have changed. The events are left in alerts.jsonl."""
    with TemporaryDirectory(prefix="catalog-", dir=broadcast) as data:
        run("add", broadcast / "references", "--data", data)
        sources = (f"{playlist.stem}={playlist}" for playlist in playlists(broadcast))
        events = run("watch", *sources, "--data", data, "--json", "--no-metrics").stdout
    (broadcast / "alerts.jsonl").write_text(events)
    return matches(events.splitlines())


def matches(lines: Iterable[str]) -> list[Found]:
    latest: dict[str, dict[str, object]] = {}
    for event in map(json.loads, lines):
        if event["type"].startswith("reelwatch.match."):
            data = event["data"]
            latest[data["match_id"]] = data | {"detected_at": latest.get(data["match_id"], data)["detected_at"]}
    return msgspec.convert(list(latest.values()), list[Found])
