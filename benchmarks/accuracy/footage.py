"""Cuts a folder of videos, of any sizes, rates and lengths, into clips."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, THUMBNAIL, WIDTH, Clip
from benchmarks.accuracy.work import made, note
from reelwatch.ingest import find_videos
from reelwatch.model.errors import VideoError
from reelwatch.synthetic import write_video
from reelwatch.synthetic.painting import Image
from reelwatch.video.decode import open_video

SHORTEST = 4
"""Seconds. A shorter video is left out."""

_CLIP_SECONDS = 30, 20, 12, 8
_PLENTY = 60
"""Clips are as long as they can be while there are this many, which is enough for every table at its full size."""
_LEAST_GAP, _MOST_GAP = 2, 60
"""Seconds between two clips of one video. They must be decoded too."""


def gather(folder: Path, work: Path, most: int) -> list[Clip]:
    """Up to `most` clips, from as many of the videos as can be. What is left out is named on stderr."""
    lengths = dict(_survey(folder, work))
    plenty = min(most, _PLENTY)
    seconds = next((one for one in _CLIP_SECONDS if _shares(lengths, one, most).total() >= plenty), _CLIP_SECONDS[-1])
    clips: list[Clip] = []
    for path, count in sorted(_shares(lengths, seconds, most).items()):
        starts = _starts(lengths[path], seconds, count)
        name, stat = re.sub(r"[^A-Za-z0-9]+", "-", path.stem)[:40].strip("-") or "clip", path.stat()
        inputs = str(path.relative_to(folder)), stat.st_size, stat.st_mtime_ns, starts, seconds
        try:
            cut = made(work / "clips", name, inputs, partial(_cut, path, starts, seconds))
        except VideoError as error:
            note(f"left out {path}: {error}")
            continue
        if not (found := sorted(cut.glob("*.npz"))):
            note(f"left out {path}: less than {SHORTEST} s of it can be read")
        for clip in map(_load, found):
            same = next((other.name for other in clips if clip.repeats(other)), None)
            if clip.blank or same:
                where = f"{path} from {starts[int(clip.path.stem)]:.0f} s"
                note(f"left out {where}: {'it is blank' if clip.blank else f'it is the same as {same}'}")
            else:
                clips.append(clip)
    return clips


def _survey(folder: Path, work: Path) -> Iterator[tuple[Path, float]]:
    for path in find_videos([folder]):
        if path.is_dir() or work.resolve() in path.resolve().parents:
            continue
        try:
            with open_video(path) as video:
                length = video.length
        except VideoError as error:
            note(f"left out {path}: {error}")
            continue
        if length < SHORTEST:
            note(f"left out {path}: it is shorter than {SHORTEST} s")
        else:
            yield path, length


def _room(length: float, seconds: int) -> int:
    return max(int((length + _LEAST_GAP) / (seconds + _LEAST_GAP)), 1)


def _shares(lengths: Mapping[Path, float], seconds: int, most: int) -> Counter[Path]:
    """How many clips each video gives. None gives a second before all have given one."""
    paths = Random(0).sample(list(lengths), len(lengths))
    turns = (path for turn in range(most) for path in paths if turn < _room(lengths[path], seconds))
    return Counter(islice(turns, most))


def _starts(length: float, seconds: int, count: int) -> list[float]:
    """Spread out, and clear of a long video's opening titles."""
    spare = max(length + _LEAST_GAP - count * (seconds + _LEAST_GAP), 0)
    extra = min(spare / (count + 1), _MOST_GAP - _LEAST_GAP)
    return [round(extra + number * (seconds + _LEAST_GAP + extra), 2) for number in range(count)]


def _cut(path: Path, starts: Sequence[float], seconds: int, out: Path) -> None:
    wanted = [range(round(start * FPS), round(start * FPS) + seconds * FPS) for start in starts]
    pictures = _pictures(path, wanted)
    for number in range(len(starts)):
        head = list(islice(pictures, SHORTEST * FPS))
        if len(head) < SHORTEST * FPS:  # the video is shorter than it claims
            break
        _save(chain(head, islice(pictures, (seconds - SHORTEST) * FPS)), out / f"{number:03}.mp4")


def _pictures(path: Path, wanted: Sequence[range]) -> Iterator[Image]:
    """Those frames at FPS whose numbers are wanted: upright, with square pixels, and no larger than a broadcast."""
    on_screen: deque[av.VideoFrame] = deque(maxlen=1)
    size, turns = None, 0
    with open_video(path, deblock=True) as video:
        samples = video.sample(FPS, tap=lambda frame, _: on_screen.append(frame))
        for number, sample in enumerate(islice(samples, wanted[-1].stop)):
            frame = on_screen[0]
            turns = round(frame.rotation / 90) % 4 or turns  # a bitstream may state it on I-frames only
            if any(number in numbers for numbers in wanted):
                size = size or _size(sample.aspect, min(max(frame.width, frame.height), WIDTH))
                width, height = size[::-1] if turns % 2 else size
                image = frame.to_ndarray(width=width, height=height, format="bgr24", interpolation="AREA", threads=1)
                yield np.ascontiguousarray(np.rot90(image, turns))


def _size(aspect: float, longest: int) -> tuple[int, int]:
    width, height = (max(2 * round(longest * min(share, 1) / 2), 16) for share in (aspect, 1 / aspect))
    return width, height


def _save(pictures: Iterator[Image], path: Path) -> None:
    thumbnails, count = [], 0

    def counted() -> Iterator[Image]:
        nonlocal count
        for picture in pictures:
            if count % FPS == 0:
                thumbnails.append(cv2.resize(picture, THUMBNAIL, interpolation=cv2.INTER_AREA))
            count += 1
            yield picture

    write_video(path, counted(), FPS, gop_seconds=1, crf=16, b_frames=0)
    np.savez(path.with_suffix(".npz"), thumbnails=thumbnails, seconds=count / FPS)


def _load(path: Path) -> Clip:
    with np.load(path) as saved:
        name = f"{path.parent.name}-{int(path.stem)}"
        return Clip(name, path.with_suffix(".mp4"), float(saved["seconds"]), saved["thumbnails"].astype(np.float32))
