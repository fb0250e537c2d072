"""Where the picture lies inside bars and frames, and whether there is a picture at all."""

import numpy as np
from numba import njit

from reelwatch.video.picture import Box, Gray

_TOLERANCE = 7
"""Grey levels by which a pixel of a bar may differ from the bar's colour."""
_FLAT_SHARE = 0.72
"""The share of a line that must have the bar's colour. The rest may be a logo or a caption."""
_EDGE_SHARE = 0.4
"""The share of a line that must leave the bar's colour at once. Flat sky or a dark wall has no such edge."""
_MIN_SIDE = 0.2


def content_boxes(luma: Gray) -> list[Box]:
    """The whole picture, then the box inside each layer of bars; the last is the innermost."""
    height, width = luma.shape
    left, top, right, bottom = 0, 0, width, height
    boxes: list[Box] = [(0.0, 0.0, 1.0, 1.0)]
    for _ in range(3):
        inner = _peel(luma, left, top, right, bottom)
        narrow = inner[2] - inner[0] < _MIN_SIDE * width or inner[3] - inner[1] < _MIN_SIDE * height
        if narrow or inner == (left, top, right, bottom):
            break
        left, top, right, bottom = inner
        boxes.append((left / width, top / height, right / width, bottom / height))
    return boxes


@njit(cache=True, nogil=True)
def _peel(luma: Gray, left: int, top: int, right: int, bottom: int) -> tuple[int, int, int, int]:
    inside = luma[top:bottom, left:right]
    west, east = _pair(inside.T)
    north, south = _pair(inside)
    # Within a frame, the edge of one pair of bars shows only between the other pair.
    if west + east and not north + south:
        north, south = _pair(inside[:, west : right - left - east])
    elif north + south and not west + east:
        west, east = _pair(inside[north : bottom - top - south].T)
    return left + west, top + north, right - east, bottom - south


@njit(cache=True, nogil=True)
def _pair(lines: Gray) -> tuple[int, int]:
    """The depths of two opposite bars. One with no clear edge is taken to mirror the other."""
    near, near_edge = _bar(lines)
    far, far_edge = _bar(lines[::-1])
    if not (near_edge or far_edge) or near + far >= len(lines):
        return 0, 0
    if near_edge and far_edge:
        return near, far
    return min(near, far), min(near, far)


@njit(cache=True, nogil=True)
def _bar(lines: Gray) -> tuple[int, bool]:
    """How many leading lines have one colour, and whether a straight edge ends them."""
    count, length = lines.shape
    if count < 8 or length < 8:
        return 0, False
    colour = np.int32(np.median(lines[0, ::4]))
    shares = np.ones(count + 3)
    for depth in range(count):
        same = 0
        for along in range(0, length - 1, 2):
            pair = np.int32(lines[depth, along]) + np.int32(lines[depth, along + 1])
            same += int(abs(pair - 2 * colour) <= 2 * _TOLERANCE)
        shares[depth] = same / (length // 2)
        if shares[depth] < _FLAT_SHARE and (depth == 0 or shares[depth - 1] < _FLAT_SHARE):
            if depth < 3:
                return 0, False
            return depth - 1, shares[depth - 3] - shares[depth] >= _EDGE_SHARE * shares[depth - 3]
    return count, False


@njit(cache=True, nogil=True)
def is_blank(image: Gray) -> bool:
    """True for a small picture that identifies nothing: a flat field, a plain ramp, or colour bars.

    A real picture changes along both axes at once in many places. In bars, most rows are striped and like the next.
    """
    height, width = image.shape
    busy, striped = 0, 0
    for y in range(1, height - 3):
        row, lower = image[y], image[y + 2]
        lively, falls, stripes = 0, 0, 0
        for x in range(1, width - 3):
            across, below = np.int32(row[x + 2]) - np.int32(row[x]), np.int32(lower[x + 2]) - np.int32(lower[x])
            lively += int(abs(across - below) > 2)
            falls += int(abs(np.int32(row[x]) - np.int32(lower[x])) > 4)
            stripes += int(abs(across) > 8 and abs(np.int32(row[x + 1]) - np.int32(row[x - 1])) <= 8)
        busy += lively
        striped += stripes >= 5 and falls == 0
    return bool(busy < 0.004 * height * width or striped >= 0.35 * height)
