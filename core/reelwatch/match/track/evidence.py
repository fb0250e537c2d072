"""Evidence: a match's shots drawn as one picture, the stream above the reference."""

from base64 import b64encode
from datetime import UTC, datetime

import cv2
import numpy as np

from reelwatch.match.track.context import Context
from reelwatch.match.track.rivals import Claim
from reelwatch.match.track.shots import PANEL, cut_to, fitted, still_near
from reelwatch.match.track.track import Shot
from reelwatch.model.alert import JPEG_URI
from reelwatch.model.times import clock
from reelwatch.video.picture import Floats, Gray
from reelwatch.video.sharp import from_jpeg, resized, to_jpeg

MAX_JPEG_BYTES = 45_000
"""60 kB as a data URI."""
HEADER, CAPTION, GUTTER = 26, 22, 4

_PAPER, _INK, _OUTLINE, _PLACE = (48, 44, 40), (235, 235, 235), (40, 150, 220), (60, 60, 255)
_TITLES = {"versions": "versions differ", "difference": "airing differs"}
_WEIGHT = 400
"""Without a weight, OpenCV draws with that of its last call, whoever made it."""
_LAST_MOMENT = 250_000_000_000


def draw(context: Context, claim: Claim) -> str | None:
    """A JPEG data URI: the start, the middle and the end, then any place where versions or the airing differ."""
    track, reference, tracker = claim.track, claim.version.reference, context.tracker
    shots = [
        shot for shot in track.shots if claim.parts[0].stream_start - 0.05 <= shot.stream_time <= claim.end
    ] or track.shots
    if len(shots) > 3:
        halfway = (shots[0].stream_time + shots[-1].stream_time) / 2
        shots = [shots[0], min(shots[1:-1], key=lambda shot: abs(shot.stream_time - halfway)), shots[-1]]
    titled = [("", shot) for shot in shots] + [
        (f"{_TITLES[kind]}, ", shot) for kind, shot in sorted(track.places.items())
    ]
    columns = [column for title, shot in titled if (column := _column(context, claim, shot, title)) is not None]
    if not columns:
        return None
    # A stream can change its shape in mid-match.
    sheet = np.full((HEADER + max(map(len, columns)), max(len(columns), 3) * (PANEL[0] + GUTTER), 3), _PAPER, np.uint8)
    for number, column in enumerate(columns):
        sheet[HEADER : HEADER + len(column), number * column.shape[1] : (number + 1) * column.shape[1]] = column
    wall = tracker.clock.wall(claim.parts[0].stream_start)
    when = f", {datetime.fromtimestamp(wall, UTC):%Y-%m-%d %H:%M:%S} UTC" if wall and 0 < wall < _LAST_MOMENT else ""
    name = reference.learned.stream if reference.learned else reference.id
    _write(sheet, f"{_short(tracker.stream)}{when}   |   below: {_short(name)}", 19, 16)
    for quality in (75, 62, 50, 40, 32, 25, 18, 10, 5):
        if len(data := to_jpeg(sheet, quality)) <= MAX_JPEG_BYTES:
            break
    return JPEG_URI + b64encode(data).decode()


def _column(context: Context, claim: Claim, shot: Shot, title: str) -> Gray | None:
    """The reference's side is the named version's own, if the catalog still has it."""
    reference, time = claim.version.reference, shot.reference_time + claim.version.offset
    seen, known, size = from_jpeg(shot.seen), from_jpeg(shot.known), fitted(reference.aspect)
    entry = context.clusters.entries.get(reference.id)
    if entry and entry.reference.version == reference.version and (still := still_near(context, reference.id, time)):
        known = cut_to(still, shot.place) if shot.place else still.bgr(size)
    if seen is None or known is None:
        return None
    time += reference.learned.origin if reference.learned else 0.0
    colour = _PLACE if shot.place else _OUTLINE
    above = _panel(
        resized(seen, fitted(seen.shape[1] / len(seen))),
        np.array(shot.region),
        colour,
        f"{title}on air {clock(shot.stream_time)}",
    )
    return np.vstack([above, _panel(resized(known, size), np.array(shot.crop), colour, f"reference {clock(time)}")])


def _panel(image: Gray, corners: Floats, colour: tuple[int, int, int], caption: str) -> Gray:
    height, width = image.shape[:2]
    inside = np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [(corners.clip(-50, 50) * (width, height)).round().astype(np.int32)], (1,))
    core = cv2.erode(inside, np.ones((5, 5), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    panel = np.full((CAPTION + height + GUTTER, PANEL[0] + GUTTER, 3), _PAPER, np.uint8)
    left = (PANEL[0] + GUTTER - width) // 2
    frame = panel[CAPTION : CAPTION + height, left : left + width]
    frame[:] = image
    frame[inside > core] = colour
    _write(panel, caption, 16, 14)
    return panel


def _write(image: Gray, text: str, baseline: int, size: int) -> None:
    cv2.putText(image, text, (4, baseline), _INK, cv2.FontFace("sans"), size, _WEIGHT)


def _short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= 32 else f"{name[:29]}..."
