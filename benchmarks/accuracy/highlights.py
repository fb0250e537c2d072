"""Highlights and replays: a stream of re-cut, slowed, sped and reversed copies, and how well `parts` places them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH, Clip, TooLittleFootage, frames
from benchmarks.accuracy.drawing import fit, resize
from benchmarks.accuracy.edits import EDITS
from benchmarks.accuracy.recorder import Recorder
from benchmarks.accuracy.watching import Copy, Found, Showing


class Case(NamedTuple):
    cuts: int
    seconds: int
    """Of each cut, on air."""
    speed: float


CASES = {
    "half speed": Case(1, 8, 0.5),
    "quarter speed": Case(1, 8, 0.25),
    "double speed": Case(1, 6, 2.0),
    "reversed": Case(1, 5, -1.0),
    "3 s cuts": Case(4, 3, 1.0),
    "1 s cuts": Case(8, 1, 1.0),
}
PLACED = 0.6
"""Seconds of the reference by which a moment may be off."""

_STREAM = "highlights"
_MOST_EVENTS, _SHOTS, _SHOT_SECONDS = 3, 8, 6
_OVERHANG = 1.0
"""Seconds by which a part may reach beyond the copies of its reference."""


@dataclass(frozen=True)
class Placing:
    moments: list[tuple[Copy, bool]]
    """Three moments of each cut, and whether a part maps each to the right time of the right reference."""
    false: list[Showing]


def check(clips: Sequence[Clip], _rounds: int) -> None:
    """An event's shots, and one more to air between the copies."""
    if (found := len(_shots(clips))) <= _SHOTS:
        raise TooLittleFootage("highlights", _SHOTS + 1, found, f"clips that keep moving for {_SHOT_SECONDS} s")


def build(clips: Sequence[Clip], out: Path, rng: Random, rounds: int, cases: Collection[str]) -> list[Copy]:
    """The references are events of eight shots. Each round airs each of the cases once."""
    clips = rng.sample(clips, len(clips))
    shots = _shots(clips)[: len(clips) - 1]
    events = [f"event{number}" for number in range(min(_MOST_EVENTS, rounds, len(shots) // _SHOTS))]
    for number, event in enumerate(events):
        with Recorder.reference(out, event) as recorder:
            for clip, start in shots[number * _SHOTS :][:_SHOTS]:
                recorder.write(resize(one, WIDTH, HEIGHT) for one in frames(clip.path, start, _SHOT_SECONDS * FPS))
    used = {clip for clip, _ in shots[: len(events) * _SHOTS]}
    fillers, copies = cycle(clip for clip in clips if clip not in used), []
    with Recorder.stream(out, _STREAM) as recorder:
        for case in [case for case in CASES if case in cases] * rounds:
            recorder.write(map(fit, frames(next(fillers).path, 0, rng.randint(5 * FPS, 6 * FPS))))
            copies += _air(recorder, out / "references" / f"{rng.choice(events)}.mp4", case, rng)
    return copies


def _shots(clips: Sequence[Clip]) -> list[tuple[Clip, int]]:
    """Only footage that keeps moving can be placed in time."""
    return [(clip, start) for clip in clips if (start := clip.lively_from(_SHOT_SECONDS)) is not None]


def _air(recorder: Recorder, event: Path, case: str, rng: Random) -> list[Copy]:
    cuts, seconds, speed = CASES[case]
    paint = EDITS[rng.choice(["plain", "overlay", "mirror", "light crop"])](rng).paint
    length, step, copies = seconds * abs(speed), 1 if speed > 0 else -1, []
    for shot in rng.sample(range(_SHOTS - (length > _SHOT_SECONDS)), cuts):
        offset, start = shot * _SHOT_SECONDS + rng.uniform(0, max(_SHOT_SECONDS - length, 0)), recorder.now
        recorder.write(paint(frame, frame) for frame in list(frames(event, offset, seconds * FPS, abs(speed)))[::step])
        first, last = (offset, offset + length)[::step]
        copies.append(Copy(_STREAM, start, recorder.now, event.stem, first, last, case))
    return copies


def score(copies: Sequence[Copy], found: Sequence[Found]) -> Placing:
    parts = [
        Showing(one.stream, part.stream_start, part.stream_end, one.reference, part.reference_start, part.reference_end)
        for one in found
        for part in one.parts
    ]

    def placed(copy: Copy, time: float) -> bool:
        over = (
            part for part in parts if part.reference == copy.reference and part.stream_start <= time < part.stream_end
        )
        return any(abs(part.whole.shown_at(time) - copy.whole.shown_at(time)) <= PLACED for part in over)

    def on_air(reference: str, time: float) -> bool:
        ours = (copy for copy in copies if copy.reference == reference)
        return any(copy.stream_start - _OVERHANG <= time <= copy.stream_end + _OVERHANG for copy in ours)

    shares = 0.25, 0.5, 0.75
    return Placing(
        [(copy, placed(copy, copy.stream_start + share * copy.seconds)) for copy in copies for share in shares],
        [part for part in parts if not all(on_air(part.reference, time) for time in part.on_air)],
    )
