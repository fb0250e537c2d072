"""A stretch: a run of a stream that shows a run of a reference at one speed and in one place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reelwatch.match.options.verify import ChangeOptions, RunOptions
from reelwatch.match.tiles import Likeness, difference, likeness, unit_rows, visible_tiles
from reelwatch.match.verify.align import align
from reelwatch.match.verify.changes import NO_CHANGES, Changes, compare_changes
from reelwatch.match.verify.line import Line
from reelwatch.store.strips import Strip
from reelwatch.video.borders import is_blank
from reelwatch.video.picture import FINE_STEPS, REACH, WHOLE, Box, Floats, Gray, Picture, Warp


@dataclass(frozen=True, slots=True)
class Stretch:
    transform: Floats
    box: Box
    line: Line
    start: float
    end: float
    """The stream times of the first and the last picture that agree."""
    usual: float
    """The likeness of a typical picture."""
    shaky: bool = False
    """The transform wanders, as when a screen is filmed by hand."""
    score: float = 0.0
    placed: bool = False
    """Something moved, so the line is known. A still picture could be any moment of the reference that shows it."""
    bars: Box = WHOLE
    """The reference's own picture inside its bars, if it has any."""
    exact: bool = False
    """It moves so fast that every frame of the stream must be decoded to judge it."""

    def edge(self, step: int) -> float:
        """Its end for step 1, and its start for step -1."""
        return self.end if step > 0 else self.start

    def least_likeness(self, options: RunOptions) -> float:
        """The likeness that a picture needs in order to belong."""
        return max(options.min_likeness, options.share_of_usual * self.usual)

    def admits(self, likeness: Likeness, options: RunOptions) -> bool:
        alike = likeness.score >= self.least_likeness(options) and likeness.central >= 1
        return alike or likeness.outline >= options.min_outline


class Pair(NamedTuple):
    """A stream picture laid on the strip frame that the line gives it."""

    time: float
    seen: Gray
    known: Gray
    likeness: Likeness
    transform: Floats
    luma: Gray
    blank: bool = False
    """Neither side shows anything, which fits but proves nothing."""


def pair_up(
    strip: Strip, stretch: Stretch, pictures: Iterable[Picture], options: RunOptions, *, rescue: bool = True
) -> Iterator[Pair]:
    """Pair pictures with the strip, in the order given, until the line leaves the reference.

    With `rescue`, a picture that does not fit is aligned on its own: fast motion outruns the strip's frame rate.
    """
    transform, least = stretch.transform, stretch.least_likeness(options)
    warp, visible = Warp(transform, strip.size), visible_tiles(transform, strip.size, stretch.box)
    for picture in pictures:
        position = stretch.line.at(picture.time)
        if not -1 <= position <= strip.length:
            return
        known, lumas = _partners(strip, picture, position, stretch.line.speed)
        laid = [warp(luma) for luma in lumas]
        closest = int(np.argmin([difference(seen, known, visible) for seen in laid])) if len(laid) > 1 else 0
        seen, luma = laid[closest], lumas[closest]
        pair = Pair(picture.time, seen, known, likeness(seen, known, visible), transform, luma)
        if is_blank(known):
            yield pair._replace(blank=_as_blank(seen, known))
            continue
        fits = pair.likeness.score >= least
        if stretch.shaky or (rescue and not fits and pair.likeness.outline > options.worth_rescue):
            moved = align([(luma, known)], transform, stretch.box, coarse=0 if fits else 2, fine=2)
            moved_warp = Warp(moved, strip.size)
            seen = moved_warp(luma)
            rescued = Pair(picture.time, seen, known, likeness(seen, known, visible), moved, luma)
            if rescued.likeness.score >= max(least, pair.likeness.score - 0.05):
                pair = rescued
                if stretch.shaky:
                    transform, warp, visible = moved, moved_warp, visible_tiles(moved, strip.size, stretch.box)
        yield pair


def _partners(strip: Strip, picture: Picture, position: float, speed: float) -> tuple[Gray, list[Gray]]:
    """A strip frame, and the stream's frames of which one shows the very same instant, as fast motion needs."""
    if not picture.around:
        return strip.at(position), [picture.luma]
    frame = round(position)
    step, doubt = REACH + round((frame - position) / speed * FINE_STEPS), max(round(0.7 / abs(speed)), 1)
    lumas = picture.around[min(max(step - doubt, 0), 2 * REACH) : max(step + doubt, 0) + 1]
    return strip.at(frame), list({id(luma): luma for luma in lumas}.values())


def _as_blank(seen: Gray, known: Gray) -> bool:
    """Whether the stream shows the reference's blank picture, but for any graphics."""
    close = np.abs(seen.astype(np.int16) - known - np.median(seen) + np.median(known)) < 8
    return bool(close.mean() > 0.7 and abs(np.median(seen) - np.median(known)) < 64)


def agreeing(pairs: Iterable[Pair], stretch: Stretch, since: float, options: RunOptions) -> Iterator[Pair]:
    """The pairs that belong to the stretch, walking away from the time `since` until they have stopped belonging."""
    waiting: list[Pair] = []
    for pair in pairs:
        if abs(pair.time - since) > options.max_lapse:
            return
        if not (pair.blank or stretch.admits(pair.likeness, options)):
            waiting = [pair._replace(blank=True)]
            continue
        if len(waiting) == 1:  # after a lapse, one picture alone may fit by chance
            waiting.append(pair)
            since += 0.1 * np.sign(pair.time - since)
            continue
        yield from waiting[1:]
        yield pair
        waiting, since = [], pair.time


def changes_of(strip: Strip, stretch: Stretch, pairs: list[Pair]) -> Changes:
    """How alike the changes over these pairs are."""
    if len(pairs) < 2:
        return NO_CHANGES
    visible = visible_tiles(pairs[len(pairs) // 2].transform, strip.size, stretch.box)
    seen, known = np.stack([pair.seen for pair in pairs]), np.stack([pair.known for pair in pairs])
    changes = compare_changes(seen, known, visible, steadied=stretch.shaky)
    if all(pair.transform is pairs[0].transform for pair in pairs):
        return changes
    # A still picture that is aligned to each frame of a pan seems to pan too. The stream itself must move.
    warp = Warp(pairs[len(pairs) // 2].transform, strip.size)
    aired = np.stack([warp(pair.luma) for pair in pairs])
    moves = compare_changes(aired, aired, visible).amount >= changes.amount / 4
    return changes if moves else compare_changes(aired, known, visible)


def contradicted(strip: Strip, stretch: Stretch, pairs: list[Pair], options: ChangeOptions) -> bool:
    """A fade proves no copy, but in a poor one it makes the codec's blocks flicker, which must not end the stretch."""
    return changes_of(strip, stretch, pairs).contradict(options) and not _fade_together(strip, stretch, pairs, options)


def _fade_together(strip: Strip, stretch: Stretch, pairs: list[Pair], options: ChangeOptions) -> bool:
    """Whether the reference fades over these pairs, and the stream fades as far at the same time."""
    first, last = pairs[0], pairs[-1]
    seen, known = (_fade(before, after) for before, after in ((first.seen, last.seen), (first.known, last.known)))
    shared = np.abs(known)[np.abs(seen - known) <= np.abs(known) / 2].max(initial=0.0)
    if shared < options.least_fade:
        return False
    rows = unit_rows(np.stack([first.known, last.known]), visible_tiles(last.transform, strip.size, stretch.box))
    alike = rows[0] @ rows[1] >= options.only_fades * np.linalg.norm(rows[0]) * np.linalg.norm(rows[1])
    return bool(alike or shared >= options.plain_fade)


def _fade(before: Gray, after: Gray) -> Floats:
    """The change of contrast, which outlasts a grade, and of brightness, which outlasts graphics. Each is a share."""
    return np.array([np.log((after.std() + 1) / (before.std() + 1)), np.median(after.astype(int) - before) / 100])


def spanning(stretch: Stretch, pairs: list[Pair], step: int) -> Stretch:
    """The stretch made to reach over these pairs too, which lie after it (step 1) or before it (step -1)."""
    furthest = max(pairs, key=lambda pair: pair.time * step)
    transform = furthest.transform if stretch.shaky else stretch.transform
    start, end = min(stretch.start, furthest.time), max(stretch.end, furthest.time)
    return replace(stretch, start=start, end=end, transform=transform)


def starting_at(stretch: Stretch, time: float) -> Stretch:
    return replace(stretch, start=min(max(stretch.start, time), stretch.end))
