"""What is saved of a stream, so that another monitor can go on with its open matches."""

import json
from typing import Any, Self

import msgspec
import numpy as np

from reelwatch.match.options import TrackOptions
from reelwatch.match.track.track import Track
from reelwatch.match.track.tracker import Tracker
from reelwatch.model import formats
from reelwatch.video.clock import Clock


class Snapshot(msgspec.Struct):
    clock: Clock
    tracks: list[Track]
    ended: dict[str, float]
    placed: list[tuple[int, float]]
    settled: bool
    format: int = formats.SNAPSHOT.writes

    @classmethod
    def of(cls, tracker: Tracker, placed: list[tuple[int, float]], settled: bool) -> Self:
        return cls(tracker.clock, tracker.tracks, tracker.ended, placed, settled)

    def tracker(self, stream: str, options: TrackOptions) -> Tracker:
        return Tracker(stream, self.clock, options, self.tracks, self.ended)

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
    """Format 1 kept only how many seconds the earlier stretches showed."""
    start, seen = track["reference_start"], track["seen"]
    return track | {"reference": track["manifest"], "earlier": [(start, start + seen)] if seen else []}
