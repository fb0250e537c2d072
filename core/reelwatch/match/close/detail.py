"""The last gate. The strip takes a picture in which little moves for any other that is laid out alike."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.close.differences import Comparison, Patch
from reelwatch.match.close.overlay import CELL, Overlay, cells
from reelwatch.match.options.close import DetailOptions
from reelwatch.match.tiles import moments, visible_tiles
from reelwatch.video.picture import CORNERS, WHOLE, Box, Floats, Gray, project
from reelwatch.video.sharp import Sharp, resized

_GRID = 36, 20
_SIZE = _GRID[0] * TILE, _GRID[1] * TILE
_DETAILED = 16.0
"""The variance from which a tile has detail."""


def moved_share(stills: Sequence[Sharp]) -> float:
    """The share of the tiles with edges in which those lie elsewhere in another still. Light may change as it likes."""
    moved, edged = np.zeros(_GRID[::-1], bool), np.zeros(_GRID[::-1], bool)
    for before, after in pairwise(map(_edges, [*stills, stills[0]])):
        one, other, correlation = _tiles(before, after)
        both = np.minimum(one, other) > 4 * _DETAILED
        moved, edged = moved | both & (correlation < 0.6), edged | both
    return float(moved.sum() / max(edged.sum(), 30))


def other_detail(overlay: Overlay, found: Comparison, box: Box, options: DetailOptions) -> bool:
    """Whether the picture itself differs, as against being cropped, blurred at its sides or under graphics."""
    own = _own_cells(overlay, found, box, options)
    inside = any(np.count_nonzero(patch.mask & own) >= options.min_cells for patch in found.patches)
    return inside or other_words(overlay, found, options)


def other_words(overlay: Overlay, found: Comparison, options: DetailOptions) -> bool:
    return any(_rewritten(patch, overlay, found, options) for patch in found.patches)


def moves_otherwise(
    overlay: Overlay, found: Comparison, stills: Sequence[Sharp], box: Box, options: DetailOptions
) -> bool:
    """Whether the picture differs just where the reference moves, as a presenter's does at another moment."""
    moving = np.zeros(_GRID[::-1], bool)
    for before, after in pairwise([*stills, stills[0]]):
        one, other, correlation = _tiles(before.luma, after.luma)
        moving |= (np.maximum(one, other) > _DETAILED) & (correlation < 0.8)
    own = _own_cells(overlay, found, box, options)
    seen, known, correlation = _tiles(
        *(image[..., 0].clip(0, 255).astype(np.uint8) for image in (overlay.image, found.known))
    )
    judged = moving & (resized(own, _GRID) > 0) & (seen > np.maximum(_DETAILED, known / 4))
    if judged.sum() < options.min_moving_tiles:
        return False
    agreement = float(np.clip((correlation[judged] - 0.4) / 0.35, 0, 1).mean())
    if not options.moving_disagreement <= agreement < options.moving_agreement:
        return agreement < options.moving_disagreement
    own &= resized(moving.view(np.uint8), own.shape[::-1])
    return any(np.count_nonzero(patch.mask & own) >= options.min_cells / 2 for patch in found.patches)


def lacks_something(overlay: Overlay, found: Comparison, stills: Sequence[Sharp], options: DetailOptions) -> bool:
    """Whether something comes and goes in the reference alone. A graphic on air would be like none of the stills."""

    def error(known: Floats) -> Floats:
        return cells(np.abs(overlay.image[..., 0] - known[..., 0]))

    large = [patch.mask > 0 for patch in found.patches if patch.mask.sum() >= options.thing_cells]
    own, others = error(found.known), (error(overlay.soften(still)) for still in (stills if large else ()))
    return any(other[mask].mean() < options.thing_leaves * own[mask].mean() for other in others for mask in large)


def _own_cells(overlay: Overlay, found: Comparison, box: Box, options: DetailOptions) -> Gray:
    """The cells away from where graphics lie, and from whatever blurs or covers the picture's sides."""
    height, width = overlay.shown.shape
    rows, columns = np.mgrid[:height, :width] + 0.5
    on_air = project(overlay.transform, np.column_stack([columns.ravel() / width, rows.ravel() / height]))[:, 1]
    corners = project(overlay.transform, CORNERS)[:, 1].clip(box[1], box[3])
    # Graphics are laid on the whole picture, or on the copy before it is made smaller.
    central = np.ones(len(on_air), bool)
    for top, bottom in ((0.0, 1.0), (corners.min(), corners.max())):
        share = (on_air - top) / max(bottom - top, 1e-3)
        central &= (options.centre[0] < share) & (share < options.centre[1])
    own = overlay.shown & central.reshape(height, width)
    # A column or a row that has lost most of its detail belongs to a backdrop.
    seen, known = found.seen_detail * own, found.known_detail * own
    lost = (seen.sum(axis=0) < options.hidden * known.sum(axis=0)) | ~own.any(axis=0)
    for side in (slice(None), slice(None, None, -1)):
        inward = np.cumsum(np.where(lost[side], 1, -1))
        own[:, side][:, : int(inward.argmax()) + 3] = 0
    return own


def _rewritten(patch: Patch, overlay: Overlay, found: Comparison, options: DetailOptions) -> bool:
    """Whether the reference has words there, and the stream other ones on the same backdrop."""
    inside = patch.mask > 0
    # The words on air may be much longer, so judge where the reference's are.
    written = np.argsort(-found.known_detail[inside])[: max(round(options.written * inside.sum()), options.min_cells)]
    seen_detail, known_detail = (detail[inside][written].mean() for detail in (found.seen_detail, found.known_detail))
    if inside.sum() < options.min_cells or known_detail < max(options.hidden * seen_detail, 5) or seen_detail < 3:
        return False
    left, top, across, down = (CELL * value for value in cv2.boundingRect(patch.mask))
    area = np.s_[max(top - CELL, 0) : top + down + CELL, max(left - CELL, 0) : left + across + CELL]
    seen, known = overlay.image[area].reshape(-1, 3), found.known[area].reshape(-1, 3)
    backdrop = known[np.abs(seen - known).max(axis=1) < options.backdrop_level]
    if not len(backdrop):
        return False
    colour = np.median(backdrop, axis=0)
    return all(
        (np.abs(side - colour).max(axis=1) < options.backdrop_level).mean() >= options.backdrop_share
        for side in (seen, known)
    )


def _edges(still: Sharp) -> Gray:
    """Where the edges lie, whatever their sign, and almost whatever their contrast."""
    luma = resized(still.luma, _SIZE)
    slopes = cv2.magnitude(*(cv2.Sobel(luma, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)))
    return np.asarray(60 * np.log1p(slopes / 2)).clip(0, 255).astype(np.uint8)


def _tiles(one: Gray, other: Gray) -> tuple[Floats, Floats, Floats]:
    """For each tile of the grid, the two variances and the correlation."""
    found = moments(resized(one, _SIZE), resized(other, _SIZE), visible_tiles(np.eye(3), _SIZE, WHOLE))
    a, b, shared = found[:, :3].T.reshape(3, *_GRID[::-1])
    return a, b, shared / np.sqrt((a + 1) * (b + 1))
