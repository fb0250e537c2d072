"""The first gate: does one look agree with the strip at all? It costs no decoding of the stream."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reelwatch.fingerprint.keyframes import MAX_GAP
from reelwatch.fingerprint.strip import CHUNK
from reelwatch.match.options.verify import LookOptions
from reelwatch.match.tiles import NO_LIKENESS, Likeness, likeness, unit_rows, visible_tiles
from reelwatch.match.verify.align import align
from reelwatch.model.explanation import Refusal
from reelwatch.store.strips import Strip
from reelwatch.video.picture import Box, Floats, Picture, Warp


@dataclass(frozen=True, slots=True)
class Alignment:
    """A picture laid on one strip frame."""

    transform: Floats
    frame: int
    likeness: Likeness


@dataclass(frozen=True, slots=True)
class Aligner:
    """Lays the part of a picture that is inside `box` on a strip."""

    strip: Strip
    picture: Picture
    box: Box
    options: LookOptions

    def compare(self, transform: Floats, frame: int) -> Alignment:
        visible = visible_tiles(transform, self.strip.size, self.box)
        if len(visible) < self.options.min_tiles:
            return Alignment(transform, frame, NO_LIKENESS)
        seen = Warp(transform, self.strip.size)(self.picture.luma)
        return Alignment(transform, frame, likeness(seen, self.strip.at(frame), visible))

    def aligned(self, transform: Floats, frame: int, coarse: int = 0, fine: int = 3) -> Alignment:
        pair = self.picture.luma, self.strip.at(frame)
        return self.compare(align([pair], transform, self.box, coarse=coarse, fine=fine), frame)

    def similarities(self, transform: Floats, start: int, end: int) -> Floats:
        visible = visible_tiles(transform, self.strip.size, self.box)
        seen = unit_rows(Warp(transform, self.strip.size)(self.picture.luma)[None], visible)[0]
        return np.asarray(unit_rows(self.strip.frames(start, end), visible) @ seen)

    def near(self, transform: Floats, keyframe: int) -> Alignment:
        """The frame near a keyframe, and the transform near the one given, at which the picture fits best."""
        options, chunk = self.options, keyframe - keyframe % CHUNK
        start = max(min(keyframe - options.neighbours, chunk), 0)
        end = min(max(keyframe + options.neighbours + 1, chunk + MAX_GAP), self.strip.length)

        def best_frame(transform: Floats) -> int:
            return start + int(np.argmax(self.similarities(transform, start, end)))

        found = self.compare(transform, best_frame(transform))
        if found.likeness.score < options.aligned:
            rough = self.aligned(transform, keyframe, coarse=3, fine=1)
            found = _best(found, rough, self.compare(rough.transform, best_frame(rough.transform)))
        if found.likeness.score < options.hopeless:
            return found
        coarse = 2 * (found.likeness.score < options.rough)
        found = _best(found, self.aligned(found.transform, found.frame, coarse))
        frame = best_frame(found.transform)
        return found if frame == found.frame else _best(found, self.aligned(found.transform, frame))

    def confined(self, found: Alignment, insets: Iterable[Box]) -> tuple[Self, Alignment]:
        """Narrow the box to an inset if the copy clearly ends there, as one does at a blurred backdrop or a banner."""
        options, best = self.options, (self, found)
        if options.inset_range[0] < found.likeness.score < options.inset_range[1]:
            for box in insets:
                narrowed = replace(self, box=box)
                within = narrowed.compare(found.transform, found.frame)
                needed = max(best[1].likeness.score, found.likeness.score + options.inset_gain, options.inset_likeness)
                many = within.likeness.agreeing > options.inset_many
                share = within.likeness.agreeing / found.likeness.agreeing
                kept = share > (options.inset_kept_of_many if many else options.inset_kept)
                if within.likeness.score > needed and kept and box[3] - box[1] > options.inset_height:
                    best = narrowed, within
        return best

    def settled(self, found: Alignment) -> Alignment:
        """Step through time, aligning anew at each frame. In a pan, a wrong frame with a wrong shift fits nearly."""

        def closeness(one: Alignment) -> float:
            return float(self.similarities(one.transform, one.frame, one.frame + 1)[0])

        best, highest = found, closeness(found)
        for step in (1, -1):
            current, misses, frame = found, 0, found.frame + step
            while 0 <= frame < self.strip.length and misses < 3 and abs(frame - found.frame) <= MAX_GAP // 2:
                current = self.aligned(current.transform, frame, fine=2)
                value, frame, misses = closeness(current), frame + step, misses + 1
                if value > highest + 0.002 and current.likeness.score > 0.8 * best.likeness.score:
                    best, highest, misses = current, value, 0
        return best


def refuse_picture(found: Alignment, options: LookOptions) -> Refusal | None:
    score = found.likeness.score
    if score < options.min_likeness:
        return Refusal("picture", f"the pictures' likeness of {score:.2f} is below {options.min_likeness}")
    if score + options.outline_weight * found.likeness.outline < options.min_with_outline:
        return Refusal("picture", "some detail agrees, but not the layout of light and dark")
    if found.likeness.central < options.min_central:
        return Refusal("picture", "the pictures agree only at the top and bottom, where graphics lie")
    return None


def _best(*alignments: Alignment) -> Alignment:
    return max(alignments, key=lambda one: one.likeness.score)
