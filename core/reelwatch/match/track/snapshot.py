"""What is saved of a stream, so that another monitor can go on with its open matches."""

import json
from typing import Any, Self

import msgspec
import numpy as np

from reelwatch.match.options import MatchOptions
from reelwatch.match.track.track import Track
from reelwatch.match.track.tracker import Tracker
from reelwatch.model import formats
from reelwatch.model.alert import EndReason
from reelwatch.model.ranges import FOREVER, Range
from reelwatch.video.clock import Clock
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Box


class Held(msgspec.Struct, omit_defaults=True):
    """A segment that an original may yet claim, and how far it has been searched for."""

    sequence: int
    start: float
    wall_origin: float | None
    spans: dict[str, Range] = {}
    """For each original's id, the seconds in which the segment is to be sought."""
    sought: dict[str, float] = {}
    """And how long that original was when the segment was last sought in it."""
    cleared: bool = False
    """It need not be sought in the originals again."""
    searched: bool = False
    """Nor in the other learned streams."""
    ending: EndReason | None = None
    """Why the stream stopped after it, if it did."""


class Snapshot(msgspec.Struct):
    clock: Clock
    tracks: list[Track]
    ended: dict[str, float]
    placed: list[tuple[int, float]]
    settled: bool
    taken: list[tuple[float, Box]] = []
    format: int = formats.SNAPSHOT.writes
    learn: float = 0.0
    original: bool = False
    over: bool = False
    held: list[Held] = []
    passes: "list[Snapshot]" = []
    reported: list[Range] = []
    expected: dict[str, bool] = {}

    @classmethod
    def of(cls, tracker: Tracker, placed: list[tuple[int, float]], settled: bool) -> Self:
        return cls(tracker.clock, tracker.tracks, tracker.ended, placed, settled, tracker.taken)

    def tracker(self, stream: str, options: MatchOptions) -> Tracker:
        return Tracker(stream, self.clock, options, self.tracks, self.ended, self.taken)

    def to_bytes(self) -> bytes:
        # Metadata may hold lone surrogates, which msgspec's own JSON refuses.
        return json.dumps(
            msgspec.to_builtins(self, enc_hook=lambda value: value.tolist()), separators=(",", ":")
        ).encode()


def read_snapshot(data: bytes) -> Snapshot:
    saved = json.loads(data)
    formats.SNAPSHOT.check(version := saved.get("format", 1))
    if version == 1:
        saved["tracks"] = list(map(_upgraded, saved["tracks"]))
    return msgspec.convert(saved, Snapshot, dec_hook=lambda _, value: np.array(value))


def _upgraded(track: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one reference to a track, and of its earlier stretches only where they began and their seconds."""
    stretch, reference, start, seen = track["stretch"], track["manifest"], track["stream_start"], track["seen"]
    stretches = [stretch]
    if seen > 1 / RATE:
        line = {"time": start, "position": track["reference_start"] * RATE, "speed": stretch["line"]["speed"]}
        end = min(start + seen / line["speed"], stretch["start"]) - 1 / RATE
        stretches.insert(0, stretch | {"line": line, "start": start, "end": end, "score": track["scored"] / seen})
    version = {"reference": reference, "content": (0.0, FOREVER if "learned" in reference else reference["duration"])}
    done = dict.fromkeys(("surveyed", "examined", "listened", "last_close_look"), stretch["end"])
    origin = reference["learned"][2] if "learned" in reference else 0.0
    return done | {
        "versions": [version | {name: track[name] for name in ("match_id", "reported")}],
        "aspect": track["aspect"],
        "stretches": stretches,
        "shots": [shot | {"reference_time": shot["reference_time"] - origin} for shot in track["shots"]],
    }
