"""How much of the stream's picture a copy fills. Flat sides of the footage itself may have been taken for bars."""

from dataclasses import replace

import numpy as np

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.options.verify import VerifyOptions
from reelwatch.match.tiles import likeness, visible_tiles
from reelwatch.match.verify.stretch import Pair, Stretch, pair_up
from reelwatch.store.strips import Strip
from reelwatch.video.picture import WHOLE, Picture, moved_box, project

_SLIVER = 0.005


def widened(
    strip: Strip, stretch: Stretch, pictures: list[Picture], options: VerifyOptions, *, flat: bool = False
) -> Stretch:
    """The stretch with a box round the whole reference, if half of these pictures show it outside the old box too.

    Sides that are equal but show nothing count only with `flat`: in a fade to black, real bars are equal too.
    """
    box, whole, limits = stretch.box, moved_box(stretch.transform, WHOLE), options.plain
    if not pictures or max(box[0] - whole[0], box[1] - whole[1], whole[2] - box[2], whole[3] - box[3]) < _SLIVER:
        return stretch
    rows, columns = np.mgrid[: strip.size[1], : strip.size[0]] + 0.5
    x, y = project(stretch.transform, np.column_stack([columns.ravel(), rows.ravel()]) / strip.size).T
    inner, outer = (
        (left <= x) & (x <= right) & (top <= y) & (y <= bottom) for left, top, right, bottom in (box, whole)
    )
    added, kept = (outer & ~inner).reshape(rows.shape), inner.reshape(rows.shape)
    if not added.any() or not kept.any():
        return stretch
    tiles = visible_tiles(stretch.transform, strip.size, whole)
    tiles = tiles[[added[top : top + TILE, left : left + TILE].all() for top, left, _ in tiles]]

    def shows(pair: Pair) -> bool:
        lift = np.median(pair.seen[kept].astype(int) - pair.known[kept])
        seen, known = pair.seen[added] - lift, pair.known[added]
        equal = np.percentile(np.abs(seen - known), 85) <= limits.same_level
        if equal and (flat or np.ptp(np.percentile(known, (10, 90))) > 2 * limits.same_level):
            return True
        return likeness(pair.seen, pair.known, tiles).score >= limits.same_detail if len(tiles) else False

    shown = sum(shows(pair) for pair in pair_up(strip, stretch, pictures, options.run, rescue=False))
    return replace(stretch, box=whole) if 2 * shown >= len(pictures) else stretch
