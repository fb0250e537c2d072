"""The parts of a look that may hold a whole reference picture, each as a transform from the unit square.

Local features find a copy anywhere, but not one that is small or has little detail. A frame descriptor does,
once it is taken from the right part: inside the bars, an inset, or a screen that is being filmed.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from reelwatch.match.options import ViewOptions
from reelwatch.video.borders import content_boxes
from reelwatch.video.picture import CORNERS, Box, Floats, Gray, Picture, box_transform, halve, project


class Views(NamedTuple):
    box: Box
    """The picture inside its bars."""
    transforms: list[Floats]
    """Every view, that box first."""
    insets: tuple[Box, ...]
    clearest: Box | None
    """A part of the box so clearly set off that it deserves local features of its own."""
    bannered: tuple[Floats, float] | None
    """A view whose foot seems to lie under a banner, and the share of its height above that."""


def find_views(picture: Picture, options: ViewOptions) -> Views:
    boxes, rectangles = content_boxes(picture.luma), _insets(picture.luma, options)
    views = [box_transform(box) for box in reversed(boxes)]
    insets = [box_transform(box) for box, _ in rectangles]
    outlines = [project(view, CORNERS) for view in views]
    for found, most in ((insets, options.most_insets), (_screens(picture.luma, options), options.most_screens)):
        for view in found:
            outline = project(view, CORNERS)
            if most and all(np.abs(outline - known).max() > options.same for known in outlines):
                views.append(view)
                outlines.append(outline)
                most -= 1
    least, largest = options.clear_area
    clear = (
        box for box, merit in rectangles if merit >= options.clear and least < _area(box) / _area(boxes[-1]) < largest
    )
    return Views(
        boxes[-1],
        views,
        tuple(box for box, _ in rectangles),
        next(clear, None),
        _bannered(boxes[-1], rectangles, options),
    )


def _bannered(box: Box, rectangles: list[tuple[Box, float]], options: ViewOptions) -> tuple[Floats, float] | None:
    highest, lowest = options.banner_top
    for (left, top, right, bottom), _ in sorted(rectangles, key=lambda rectangle: rectangle[0][3]):
        share = (bottom - box[1]) / (box[3] - box[1])
        centred = abs(left + right - box[0] - box[2]) < 2 * options.same
        if centred and abs(top - box[1]) < options.same and highest < share < lowest:
            return box_transform((left, box[1], right, box[3])), share
    return None


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _insets(luma: Gray, options: ViewOptions) -> list[tuple[Box, float]]:
    """Upright rectangles with straight edges all round, the clearest first. The picture's own edge may be a side."""
    found = _rectangles(
        _edge_sums(np.ascontiguousarray(luma.T)),
        _edge_sums(luma),
        options.lines,
        options.min_side,
        options.min_area,
        options.min_edge,
    )
    return [
        (tuple(row[:4]), row[4])
        for row in found[np.argsort(-found[:, 4], kind="stable")[: 2 * options.most_insets]].tolist()
    ]


@njit(cache=True, nogil=True)
def _edge_sums(luma: Gray) -> NDArray[np.int16]:
    """For each row, the running count of pixels at which the picture steps across that row and not along it."""
    height, width = luma.shape
    sums, steps = np.zeros((height + 1, width + 1), np.int16), np.zeros(width, np.int16)
    for y in range(2, height - 2):
        above, below, higher, lower = luma[y - 1], luma[y + 1], luma[y - 2], luma[y + 2]
        for x in range(width):
            a, b = np.int16(above[x]), np.int16(below[x])
            beside = min(np.int16(abs(a - np.int16(higher[x]))), np.int16(abs(b - np.int16(lower[x]))))
            steps[x] = np.int16(abs(a - b)) > np.int16(6) + np.int16(2) * beside
        total = np.int16(0)
        for x in range(width):
            total += steps[x]
            sums[y, x + 1] = total
    sums[0] = sums[height] = np.arange(width + 1)
    return sums


@njit(cache=True, nogil=True)
def _lines(sums: NDArray[np.int16], count: int) -> NDArray[np.int64]:
    """The two edges of the picture and the rows with the longest edges, in order."""
    totals = np.zeros(len(sums))
    for row in range(1, len(sums) - 1):  # the best run of more edge than not
        lowest = 0.0
        for x in range(0, sums.shape[1], 4):
            balance = sums[row, x] - 0.45 * x
            lowest, totals[row] = min(lowest, balance), max(totals[row], balance - lowest)
    sharpness = totals.copy()
    lines = np.zeros(count + 2, np.int64)
    lines[1] = len(totals) - 1
    for number in range(count):
        row = lines[2 + number] = int(sharpness.argmax())
        sharpness[max(row - 3, 0) : row + 4] = -1
    return np.sort(lines)


@njit(cache=True, nogil=True)
def _rectangles(
    columns: NDArray[np.int16], rows: NDArray[np.int16], lines: int, min_side: float, min_area: float, min_edge: float
) -> Floats:
    """Rows of left, top, right, bottom and merit."""
    width, height = len(columns) - 1, len(rows) - 1
    xs, ys = _lines(columns, lines), _lines(rows, lines)
    found, count = np.empty((len(xs) ** 4, 5)), 0
    for left in xs:
        for right in xs[xs >= left + min_side * width]:
            for top in ys:
                for bottom in ys:
                    across, down = right - left, bottom - top
                    if down < 2.5 * min_side * height or not min_area <= across * down / (width * height) < 0.9:
                        continue
                    sides = (
                        (columns[left, bottom] - columns[left, top]) / down,
                        (columns[right, bottom] - columns[right, top]) / down,
                        (rows[top, right] - rows[top, left]) / across,
                        (rows[bottom, right] - rows[bottom, left]) / across,
                    )
                    borrowed = int(left == 0) + int(right == width) + int(top == 0) + int(bottom == height)
                    clarity = (sum(sides) - borrowed) / (4 - borrowed)
                    if min(sides) >= min_edge * 0.8 and clarity >= min_edge + 0.1 * borrowed:
                        merit = (
                            (clarity + min(sides)) / 2
                            - 0.1 * borrowed
                            + 0.3 * np.sqrt(across * down / (width * height))
                        )
                        found[count, 0], found[count, 1] = left / width, top / height
                        found[count, 2], found[count, 3], found[count, 4] = right / width, bottom / height, merit
                        count += 1
    return found[:count]


def _screens(luma: Gray, options: ViewOptions) -> list[Floats]:
    """Bright four-sided shapes that lie wholly within a darker surround."""
    small = halve(luma)
    height, width = small.shape
    darkest = float(np.partition(small[::4, ::4], small.size // 800, axis=None)[small.size // 800])
    screens = []
    for level in options.bezels:
        bright = cv2.morphologyEx((small > darkest + level).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        for contour in cv2.findContours(bright, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            area = -cv2.contourArea(contour, oriented=True) if len(contour) >= 4 else 0.0  # holes run the other way
            if not options.screen_area[0] < area / small.size < options.screen_area[1]:
                continue
            left, top, across, down = cv2.boundingRect(contour)
            if min(left, top, width - left - across, height - top - down) < 1:
                continue
            hull = cv2.convexHull(contour)
            corners = cv2.approxPolyN(hull, 4).reshape(-1, 2).astype(np.float32) if len(hull) >= 4 else hull[:0]
            if len(corners) == 4 and area > options.screen_fill * cv2.contourArea(corners):
                offsets = corners - corners.mean(axis=0)
                corners = (corners + 0.5 + 0.5 * np.sign(offsets))[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
                outline = (corners / (width, height)).astype(np.float32)
                screens.append(
                    (area / cv2.contourArea(corners), cv2.getPerspectiveTransform(CORNERS.astype(np.float32), outline))
                )
    return [np.asarray(view, np.float64) for _, view in sorted(screens, key=lambda screen: -screen[0])]
