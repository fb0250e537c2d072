"""Holes in a stretch: moments of black, of other footage, or of a frozen picture."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from reelwatch.fingerprint.strip import CHUNK
from reelwatch.match.options.verify import HoleOptions, VerifyOptions
from reelwatch.match.tiles import Visible, cut_tiles, visible_tiles
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.stretch import Pair, Stretch, pair_up
from reelwatch.model.ranges import Range
from reelwatch.store.strips import Strip
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Floats, Picture, Warp

_REFINING_SHARE, _REFINING_LEVEL = 0.3, 2.0
"""An encoder goes on refining a frozen picture, most at an I-frame. A change is taken for that if it is below both
this share of the reference's own change, and this many grey levels."""
_NEARING = 0.6
_SEAM, _SEAM_LEVEL = 2.5, 8.0
"""Each chunk of a strip begins coarse. For so many frames, a change below this many grey levels is its encoder's."""


def find_holes(strip: Strip, stretch: Stretch, pictures: list[Picture], options: VerifyOptions) -> list[Range]:
    pairs = list(pair_up(strip, stretch, pictures, options.run))
    visible = visible_tiles(stretch.transform, strip.size, stretch.box)
    if len(pairs) < options.holes.pictures or not len(visible):
        return []
    return [
        *_other(pairs, stretch, options),
        *_frozen(_as_aired(pairs, stretch, strip), stretch.line, visible, options.holes),
    ]


def stands_still(pictures: list[Picture], options: HoleOptions) -> bool:
    """Whether most of these pictures are the same as the one before."""
    pairs = (pair for pair in pairwise(picture.luma for picture in pictures) if pair[0].shape == pair[1].shape)
    steps = [np.abs(after.astype(np.int16) - before).mean() for before, after in pairs]
    return len(steps) >= options.pictures and bool(np.median(steps) < options.frozen_level)


def _as_aired(pairs: list[Pair], stretch: Stretch, strip: Strip) -> list[Pair]:
    """A frozen picture that was aligned on its own to each frame of a pan would seem to move with it."""
    if stretch.shaky:
        return pairs
    warp = Warp(stretch.transform, strip.size)
    return [pair if pair.transform is stretch.transform else pair._replace(seen=warp(pair.luma)) for pair in pairs]


def _other(pairs: list[Pair], stretch: Stretch, options: VerifyOptions) -> Iterator[Range]:
    limits = options.holes
    for belongs, group in groupby(pairs, lambda pair: _belongs(pair, stretch, options)):
        run = list(group)
        unlike = sum(pair.likeness.score < limits.likeness and pair.likeness.outline < limits.outline for pair in run)
        lasting = len(run) >= 2 * limits.pictures and stretch.usual >= limits.clean
        if not belongs and (unlike >= limits.pictures or lasting):
            yield run[0].time, run[-1].time + 1 / RATE


def _belongs(pair: Pair, stretch: Stretch, options: VerifyOptions) -> bool:
    """Likeness says little of a picture without detail, which may simply be equal."""
    if pair.blank or stretch.admits(pair.likeness, options.run):
        return True
    return bool(np.percentile(np.abs(pair.seen.astype(np.int16) - pair.known), 90) <= options.holes.equal_level)


def _frozen(pairs: list[Pair], line: Line, visible: Visible, options: HoleOptions) -> Iterator[Range]:
    """Runs in which the stream stands still while the reference moves on."""
    seen, known = (cut_tiles(np.stack(side), visible) for side in zip(*((p.seen, p.known) for p in pairs), strict=True))
    steps = [
        _change(*ours) < max(options.frozen_level, min(_REFINING_SHARE * _change(*theirs), _REFINING_LEVEL))
        for ours, theirs in zip(pairwise(seen), pairwise(known), strict=True)
    ]
    for still, group in groupby(range(len(steps)), steps.__getitem__):
        first, *rest = group
        if not still or (len(rest) + 1) * min(abs(line.speed), 1) < options.pictures:  # slow motion holds each frame
            continue
        last = rest[-1] + 1
        # Leave out both ends, lest a line that is a frame off make a slide that changes look like a freeze.
        moved, stayed = _movement(known[first + 1], known[last - 1]), _change(seen[first], seen[last])
        if moved < _SEAM_LEVEL:
            runs = groupby(range(first + 1, last), lambda at: _SEAM < line.at(pairs[at].time) % CHUNK <= CHUNK - 1)
            settled = [list(run) for clear, run in runs if clear]
            moved = max((_movement(known[run[0]], known[run[-1]]) for run in settled), default=0.0)
        # After a cut the strip itself takes a while to sharpen, but then it nears the picture on air.
        # In fast motion the two are as far apart as they will get within a frame, so go by the nearest at the start.
        start, second = (_distance(seen[at], known[at]) for at in (first, first + 1))
        after, apart = _distance(seen[last - 1], known[last - 1]), _distance(known[first + 1], known[last - 1])
        parting = after - min(start, second) > apart / 2 and after > _NEARING * second
        if moved > max(options.moving_level, options.moving_factor * stayed) and parting:
            yield pairs[_first_missed(known, first + 1, last, options)].time, pairs[last].time + 1 / RATE


def _first_missed(known: Floats, first: int, last: int, options: HoleOptions) -> int:
    """Where the reference hardly moves until a cut, the frozen picture lacks nothing before that cut."""
    moved = next(
        (at for at in range(first + 1, last) if _change(known[first], known[at]) > options.moving_level), first
    )
    return moved if moved > first + 2 and _change(known[moved - 1], known[moved]) > _SEAM_LEVEL else first


def _change(before: Floats, after: Floats) -> float:
    """In the tenth of the tiles that change most, so that a small figure counts and a clock in a corner does not."""
    changes = np.sort(np.abs(after - before).mean(axis=1))
    return float(changes[len(changes) * 9 // 10])


def _movement(before: Floats, after: Floats) -> float:
    """The change that is left when the one with more contrast has been faded to the other."""
    weak, strong = sorted((before - before.mean(), after - after.mean()), key=lambda tiles: float(tiles.std()))
    return _change(weak, strong * (weak.std() / max(strong.std(), 1e-6)))


def _distance(one: Floats, other: Floats) -> float:
    return float(np.square(one - other).sum())
