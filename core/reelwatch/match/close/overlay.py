"""Laying the very frame that a still shows on that still, in its tones and at its sharpness."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from reelwatch.fingerprint.strip import TILE
from reelwatch.match.tiles import difference, visible_tiles
from reelwatch.match.verify.align import align
from reelwatch.video.picture import CORNERS, Box, Floats, Gray, Warp, project
from reelwatch.video.sharp import Sharp, merged, resized

CELL = 4
"""Pictures are judged in squares of this many pixels a side."""
MOVING = 6
"""Grey levels by which a cell changes from frame to frame, if something moves there."""

_ROUGH_TILES, _FINE_TILES = 220, 700
_STEPS, _STILL_STEPS = 4, 12
"""Of alignment. A card with print only in its middle gives up a wrong scale slowly, and has nothing moving to chase."""
_BLURS = 0.0, 0.8, 1.3, 2.0
_GRAIN = 0.8
"""The blur that takes out an encoder's grain."""
_NEIGHBOUR_SECONDS = 0.14
_CLEARLY = 1.04
_WIDENING = 255 / 219, 255 / 224, 255 / 224
_WIDE = (
    np.rint((np.arange(256)[:, None, None] - (16, 128, 128)) * _WIDENING + (0, 128, 128)).clip(0, 255).astype(np.uint8)
)
"""From the levels of video to those of a still. A fit cannot be left to find this on a card of one colour."""
_CLIPPED = 6
"""A grey level this near black or white may have been cut off."""


@dataclass(frozen=True, slots=True)
class Overlay:
    """A frame of the stream as it would look in the reference's place."""

    frame: Sharp
    transform: Floats
    image: Floats
    """Luma and the two chroma channels, the size of the still or smaller."""
    blur: float
    """How much softer than the still it is, as a Gaussian's sigma."""
    shown: Gray
    """For each cell, 1 if it is on air."""
    motion: Floats
    """For each cell, by how many grey levels the stream changes from this frame to the ones beside it."""
    coloured: bool
    lean: int | None
    """0 if the first and the last frame fit worse, so that this one tells just when the still aired.

    -1 or 1 if the frames fit better and better towards the first or the last. None if they all fit alike.
    """

    @property
    def moving(self) -> bool:
        return bool(self.motion.max() > MOVING)

    def soften(self, still: Sharp, area: tuple[slice, slice] = np.s_[:, :]) -> Floats:
        """A still, or an area of it, at this size and sharpness."""
        return _blurred(planes(still, self.image.shape[1::-1], area), self.blur)


def lay(still: Sharp, frames: list[Sharp], transform: Floats, box: Box, *, shaky: bool = False) -> Overlay | None:
    """None if too little of the still is on air. If the copy is `shaky`, each frame has a transform of its own."""
    rough = _tiled(still, _ROUGH_TILES)
    visible = visible_tiles(transform, rough.shape[::-1], box)
    if len(visible) < _ROUGH_TILES // 8 or not frames:
        return None
    fixed = transform, Warp(transform, rough.shape[::-1])
    warps = _steadied(frames, rough, transform, box) if shaky else [fixed] * len(frames)
    alike = difference(rough, rough, visible)
    misfits = [difference(warp(one.luma), rough, visible) - alike for one, (_, warp) in zip(frames, warps, strict=True)]
    best = int(np.argmin(misfits))
    frame, transform, worse = frames[best], warps[best][0], _CLEARLY * max(misfits[best], 1e-4)
    early, late = misfits[0] > worse, misfits[-1] > worse
    size = _working_size(still, frame, transform)
    fine = _tiled(still, min(_FINE_TILES, size[0] * size[1] // (2 * TILE) ** 2))
    transform = align([(frame.luma, fine)], transform, box, fine=_STEPS if early or late else _STILL_STEPS)
    shown = _shown(transform, size, box)
    if not shown.any():
        return None

    known = planes(still, size)
    seen = merged(warped(frame.luma, transform, size), warped(frame.chroma, transform, size))
    seen, widening = (cast(Gray, cv2.LUT(seen, _WIDE)), _WIDENING[0]) if frame.narrow else (seen, 1.0)
    image, gain, coloured = _toned(seen, known, shown)
    blur = _softness(image[..., 0], known[..., 0], shown)
    motion = widening * gain * _motion(frame, frames, transform, size)
    return Overlay(
        frame, transform, image, blur, shown, motion, coloured, int(early) - int(late) if early or late else None
    )


def planes(still: Sharp, size: tuple[int, ...], area: tuple[slice, slice] = np.s_[:, :]) -> Floats:
    width, height = size
    return merged(*(resized(plane, (width, height))[area] for plane in (still.luma, still.chroma))).astype(np.float32)


def cells(image: Floats) -> Floats:
    return cast(Floats, cv2.resize(image, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA))


def _blurred(image: Floats, sigma: float) -> Floats:
    return cast(Floats, cv2.GaussianBlur(image, (0, 0), sigma)) if sigma else image


def _steadied(frames: list[Sharp], rough: Gray, transform: Floats, box: Box) -> list[tuple[Floats, Warp]]:
    """Each frame aligned to the still. Otherwise the camera's sway would decide which of them fits best."""
    found, transform = [], align([(frames[0].luma, rough)], transform, box, coarse=3, fine=1)
    for frame in frames:
        transform = align([(frame.luma, rough)], transform, box, fine=2)
        found.append((transform, Warp(transform, rough.shape[::-1])))
    return found


def _softness(seen: Floats, known: Floats, shown: Gray) -> float:
    """The blur that makes the still's edges as steep as those on air.

    Only edges that both sides have count. In plain areas any blur seems to help, as it takes out the still's noise.
    """
    ours, theirs = _edges(seen, 0.0)[shown > 0], [_edges(known, blur)[shown > 0] for blur in _BLURS]
    weights = np.minimum(_edges(seen, _BLURS[-1])[shown > 0], theirs[-1]) ** 2
    return _BLURS[int(np.argmin([weights @ np.abs(np.log((ours + 0.1) / (edges + 0.1))) for edges in theirs]))]


def _edges(luma: Floats, blur: float) -> Floats:
    curvature = cv2.Laplacian(_blurred(luma, float(np.hypot(blur, _GRAIN))), cv2.CV_32F)
    return cast(Floats, cv2.blur(cells(np.abs(curvature)), (3, 3)))


def _tiled(still: Sharp, tiles: int) -> Gray:
    across = max(round((tiles * still.aspect) ** 0.5), 3)
    return Warp(np.eye(3), (TILE * across, TILE * max(round(tiles / across), 3)))(still.luma)


def _working_size(still: Sharp, frame: Sharp, transform: Floats) -> tuple[int, int]:
    """The still's, or less where the copy is smaller on air."""
    area = cv2.contourArea((project(transform, CORNERS) * frame.luma.shape[::-1]).astype(np.float32))
    scale = min(max(area / still.luma.size, 0.1), 1.0) ** 0.5
    height, width = (max(round(side * scale / CELL), 8) * CELL for side in still.luma.shape)
    return width, height


def _pixel_matrix(transform: Floats, size: tuple[int, int], source: tuple[int, ...]) -> Floats:
    inward = np.array([[1 / size[0], 0, 0.5 / size[0]], [0, 1 / size[1], 0.5 / size[1]], [0, 0, 1]])
    return np.asarray(np.array([[source[1], 0, -0.5], [0, source[0], -0.5], [0, 0, 1]]) @ transform @ inward)


def warped(image: Gray, transform: Floats, size: tuple[int, int]) -> Gray:
    matrix, flags = _pixel_matrix(transform, size, image.shape), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Gray, cv2.warpPerspective(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _shown(transform: Floats, size: tuple[int, int], box: Box) -> Gray:
    """The cells that lie inside the box, and not at its edge or the still's."""
    mask, grid = np.zeros((size[1] // CELL, size[0] // CELL), np.uint8), 200
    on_air = np.zeros((grid, grid), np.uint8)
    left, top, right, bottom = (round(side * grid) for side in box)
    on_air[top:bottom, left:right] = 1
    matrix, flags = _pixel_matrix(transform, mask.shape[::-1], on_air.shape), cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    mask = cast(Gray, cv2.warpPerspective(on_air, matrix, mask.shape[::-1], flags=flags))
    return cast(Gray, cv2.erode(mask, np.ones((5, 5), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)))


def _toned(seen: Gray, known: Floats, shown: Gray) -> tuple[Floats, float, bool]:
    """The picture with a grade or a wash undone, its gain in contrast, and whether it has colour to compare."""
    ours, theirs = cells(seen.astype(np.float32))[shown > 0], cells(known)[shown > 0]
    levels = np.arange(256, dtype=np.float32)
    curve = _robust_fit(_powers(ours[:, 0]), theirs[:, 0] - ours[:, 0], 0.002)
    inside = levels.clip(*np.percentile(ours[:, 0], (1, 99)))  # a cubic is not to be trusted beyond its points
    slope = (_powers(inside[-1:]) - _powers(inside[:1])) @ curve / max(inside[-1] - inside[0], 30.0)
    table = (levels + _powers(inside) @ curve + slope * (levels - inside)).clip(0, 255).astype(np.float32)

    chroma = np.column_stack([np.ones(len(ours), np.float32), (ours[:, 1:] - 128) / 64])
    mix = np.column_stack([_robust_fit(chroma, theirs[:, k] - ours[:, k], 0.002) for k in (1, 2)])
    matrix = np.zeros((3, 4), np.float32)
    matrix[0, 0], matrix[1:, 1:3], matrix[1:, 3] = 1, np.eye(2) + mix[1:].T / 64, mix[0] - 2 * mix[1:].sum(axis=0)
    image = seen.astype(np.float32)
    luma = table[seen[..., 0]]
    # Where a grade has burnt the picture out, or crushed it to black, it may have been anything beyond.
    luma = np.where(seen[..., 0] > 255 - _CLIPPED, np.maximum(luma, known[..., 0]), luma)
    image[..., 0] = np.where(seen[..., 0] < _CLIPPED, np.minimum(luma, known[..., 0]), luma)
    coloured = float(np.percentile(np.abs(ours[:, 1:] - 128), 90)) > 2
    return cast(Floats, cv2.transform(image, matrix)), max(1 + float(slope[0]), 0.3), coloured


def _powers(levels: Floats) -> Floats:
    x = (levels - 128) / 128
    return np.column_stack([np.ones_like(x), x, x * x, x * x * x])


def _robust_fit(terms: Floats, wanted: Floats, ridge: float) -> Floats:
    """Least squares, again and again with less weight on what does not fit. Where in doubt, the answer is 0."""
    terms, wanted = terms[::3], wanted[::3]
    fitted, errors = np.zeros(terms.shape[1]), wanted - np.median(wanted)
    for _ in range(4):
        weights = 1 / (1 + (errors / (2 * np.median(np.abs(errors)) + 2)) ** 2) ** 2
        weighted = terms.T * weights
        fitted = np.linalg.solve(weighted @ terms + ridge * weights.sum() * np.eye(len(fitted)), weighted @ wanted)
        errors = wanted - terms @ fitted
    return fitted


def _motion(frame: Sharp, frames: list[Sharp], transform: Floats, size: tuple[int, int]) -> Floats:
    """From the nearest frame on each side that is not the same picture shown again."""
    motion = np.zeros((frame.luma.shape[0], frame.luma.shape[1]), np.uint8)
    for side in (-1, 1):
        beside = [other for other in frames[::side] if 0 < (other.time - frame.time) * side <= _NEIGHBOUR_SECONDS]
        changes = (cv2.absdiff(other.luma, frame.luma) for other in beside if other.luma.shape == frame.luma.shape)
        if (change := next((change for change in changes if cv2.mean(change)[0] > 0.25), None)) is not None:
            motion = cast(Gray, cv2.max(motion, change))
    return cells(warped(motion, transform, size).astype(np.float32))
