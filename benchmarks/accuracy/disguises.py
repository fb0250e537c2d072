"""The broadcast of disguised copies, among unrelated footage and traps."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, repeat
from pathlib import Path
from random import Random

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH, Clip, TooLittleFootage, frames
from benchmarks.accuracy.drawing import brand, leader
from benchmarks.accuracy.edits import EDITS, Edit
from benchmarks.accuracy.recorder import Recorder
from benchmarks.accuracy.watching import Copy
from reelwatch.synthetic.painting import Image

_LEADER_SECONDS = 2
_COPIES_PER_STREAM = 10
_LEAST_SECONDS, _LEAST_SCENE_SECONDS = 7.5, 12
"""Of a clip that is to be a reference, and of one that is to be both a reference and its lookalike."""
_LEAST_REFERENCES, _LEAST_UNRELATED = 4, 2
_REFERENCE_SHARE, _LOOKALIKE_SHARE = 0.65, 0.15


@dataclass(frozen=True)
class Truth:
    seconds: float
    copies: list[Copy]
    lookalikes: list[Copy]


@dataclass(frozen=True)
class _Role:
    """Some of a clip, as a reference or as other footage."""

    clip: Clip
    start: float
    seconds: float
    branded: bool = False
    """It carries the station's graphics, which unrelated footage carries too."""
    leader: int = 0
    """Seconds of colour bars and black that its reference opens with, and that the streams show too."""

    def frames(self, offset: float, count: int, speed: float = 1.0, fps: float = FPS) -> Iterator[Image]:
        pictures = frames(self.clip.path, self.start + offset, count, speed, fps)
        return map(brand, pictures) if self.branded else pictures


def check(clips: Sequence[Clip], _copies: int) -> None:
    needed, found = _LEAST_REFERENCES + _LEAST_UNRELATED, sum(clip.seconds >= _LEAST_SECONDS for clip in clips)
    if found < needed:
        raise TooLittleFootage("recall", needed, found, f"clips of {_LEAST_SECONDS} s or more")


def build(clips: Sequence[Clip], out: Path, rng: Random, copies: int, cases: Collection[str]) -> Truth:
    """With so many copies for each of the edits that `cases` names."""
    references, unrelated, later = _cast(clips, rng)
    for role in references:
        height, width = next(role.frames(0, 1)).shape[:2]
        with Recorder.reference(out, role.clip.name, (width, height)) as recorder:
            recorder.write(leader(width, height, role.leader))
            recorder.write(role.frames(0, int(role.seconds * FPS)))

    plan = [name for name in EDITS if name in cases] * copies
    rng.shuffle(plan)
    fillers, decoys, seconds, aired, lookalikes = cycle(unrelated), cycle(later), 0.0, [], []

    def air(role: _Role, case: str) -> Copy:
        return _air(recorder, stream, role, case, EDITS[case](rng), rng.choice(unrelated), rng)

    for number, first in enumerate(range(0, len(plan), _COPIES_PER_STREAM)):
        stream, sources = f"stream{number:02}", cycle(rng.sample(references, len(references)))
        with Recorder.stream(out, stream, gop=6 if number % 4 == 3 else 2) as recorder:
            for case in plan[first : first + _COPIES_PER_STREAM]:
                air(next(fillers), rng.choice(plan))  # with the same edits, so that an edit does not mark a copy
                aired.append(air(next(sources), case))
            recorder.write(leader(WIDTH, HEIGHT, 3 * _LEADER_SECONDS))
            if later:
                lookalikes.append(air(next(decoys), "plain"))
            air(next(fillers), "overlay")
        seconds += recorder.now
    return Truth(seconds, aired, lookalikes)


def _cast(clips: Sequence[Clip], rng: Random) -> tuple[list[_Role], list[_Role], list[_Role]]:
    """References, unrelated footage, and later moments of references' scenes."""
    clips = rng.sample(clips, len(clips))
    long = [clip for clip in clips if clip.seconds >= _LEAST_SECONDS]
    count = max(round(_REFERENCE_SHARE * len(long)), _LEAST_REFERENCES)
    scenes = [clip for clip in long if clip.seconds >= _LEAST_SCENE_SECONDS and clip.one_scene]
    scenes = scenes[: round(_LOOKALIKE_SHARE * len(long))]
    whole = [clip for clip in long if clip not in scenes][: count - len(scenes)]
    references = [_Role(clip, 0, clip.seconds / 2 - 1) for clip in scenes]
    for clip in whole:
        references.append(_Role(clip, 0, clip.seconds, rng.random() < 0.15, _LEADER_SECONDS * (rng.random() < 0.15)))
    unrelated = [_Role(clip, 0, clip.seconds) for clip in clips if clip not in scenes + whole]
    return references, unrelated, [_Role(clip, clip.seconds / 2 + 1, clip.seconds / 2 - 1) for clip in scenes]


def _air(recorder: Recorder, stream: str, role: _Role, case: str, edit: Edit, backdrop: _Role, rng: Random) -> Copy:
    seconds = min(rng.uniform(*edit.seconds), role.seconds / edit.speed)
    offset, count = rng.uniform(0, max(role.seconds - seconds * edit.speed, 0)), int(seconds * FPS)
    others = backdrop.frames(0, count) if edit.backdrop else repeat(next(backdrop.frames(0, 1)))
    start, first = recorder.now, offset + role.leader
    recorder.write(map(edit.paint, role.frames(offset, count, edit.speed, edit.fps), others))
    return Copy(stream, start, recorder.now, role.clip.name, first, first + count / FPS * edit.speed, case)
