"""The first gate: does one look agree with the strip at all? It costs no decoding of the stream."""

from dataclasses import dataclass

import numpy as np

from reelwatch.fingerprint.keyframes import MAX_GAP
from reelwatch.fingerprint.strip import CHUNK
from reelwatch.match.propose.candidate import Look
from reelwatch.match.verify.align import align
from reelwatch.match.verify.tiles import NO_LIKENESS, Likeness, likeness, unit_rows, visible_tiles
from reelwatch.store.strips import Strip
from reelwatch.video.picture import Floats, Warp

MIN_TILES = 15
"""Of about 90. Less of the reference than this cannot be judged."""

_HOPELESS = 0.08
_NEIGHBOURS = 5


@dataclass(frozen=True, slots=True)
class Alignment:
    """The strip frame that a look is most like."""

    transform: Floats
    frame: int
    likeness: Likeness


def compare(strip: Strip, look: Look, transform: Floats, frame: int) -> Alignment:
    visible = visible_tiles(transform, strip.size, look.box)
    if len(visible) < MIN_TILES:
        return Alignment(transform, frame, NO_LIKENESS)
    seen = Warp(transform, strip.size)(look.picture.luma)
    return Alignment(transform, frame, likeness(seen, strip.at(frame), visible))


def aligned(strip: Strip, look: Look, transform: Floats, frame: int, coarse: int = 0, fine: int = 3) -> Alignment:
    transform = align([(look.picture.luma, strip.at(frame))], transform, look.box, coarse=coarse, fine=fine)
    return compare(strip, look, transform, frame)


def similarities(strip: Strip, look: Look, transform: Floats, start: int, end: int) -> Floats:
    visible = visible_tiles(transform, strip.size, look.box)
    seen = unit_rows(Warp(transform, strip.size)(look.picture.luma)[None], visible)[0]
    return np.asarray(unit_rows(strip.frames(start, end), visible) @ seen)


def glance(strip: Strip, look: Look, transform: Floats, keyframe: int) -> Alignment:
    """Find the frame near a keyframe, and the transform near the one given, at which the look fits best."""
    start = max(min(keyframe - _NEIGHBOURS, keyframe - keyframe % CHUNK), 0)
    end = min(max(keyframe + _NEIGHBOURS + 1, keyframe - keyframe % CHUNK + MAX_GAP), strip.length)

    def best_frame(transform: Floats) -> int:
        return start + int(np.argmax(similarities(strip, look, transform, start, end)))

    def better(*glances: Alignment) -> Alignment:
        return max(glances, key=lambda glance: glance.likeness.score)

    found = compare(strip, look, transform, best_frame(transform))
    if found.likeness.score < 0.7:
        rough = aligned(strip, look, transform, keyframe, coarse=3, fine=1)
        found = better(found, rough, compare(strip, look, rough.transform, best_frame(rough.transform)))
    if found.likeness.score < _HOPELESS:
        return found
    found = better(found, aligned(strip, look, found.transform, found.frame, coarse=2 * (found.likeness.score < 0.5)))
    frame = best_frame(found.transform)
    return found if frame == found.frame else better(found, aligned(strip, look, found.transform, frame))


def confine(strip: Strip, look: Look, found: Alignment) -> tuple[Look, Alignment]:
    """Narrow the look to an inset if the copy clearly ends there, as one does at a blurred backdrop or a banner."""
    best = look, found
    if _HOPELESS * 2 < found.likeness.score < 0.8:
        for box in look.insets:
            narrowed = Look(look.picture, box)
            within = compare(strip, narrowed, found.transform, found.frame)
            better = within.likeness.score > max(best[1].likeness.score, found.likeness.score + 0.15, 0.6)
            kept = within.likeness.agreeing / found.likeness.agreeing
            if better and (kept > 0.85 or (kept > 0.5 and within.likeness.agreeing > 12)) and box[3] - box[1] > 0.4:
                best = narrowed, within
    return best


def settle(strip: Strip, look: Look, found: Alignment) -> Alignment:
    """Step through time, aligning anew at each frame. In a pan, the wrong frame with the wrong shift fits nearly."""

    def closeness(glance: Alignment) -> float:
        return float(similarities(strip, look, glance.transform, glance.frame, glance.frame + 1)[0])

    best, highest = found, closeness(found)
    for step in (1, -1):
        current, misses, frame = found, 0, found.frame + step
        while 0 <= frame < strip.length and misses < 3 and abs(frame - found.frame) <= MAX_GAP // 2:
            current = aligned(strip, look, current.transform, frame, fine=2)
            value, frame, misses = closeness(current), frame + step, misses + 1
            if value > highest + 0.002 and current.likeness.score > 0.8 * best.likeness.score:
                best, highest, misses = current, value, 0
    return best
