"""The few frames that are kept while a match lasts, for its evidence."""

import numpy as np

from reelwatch.match.close.moments import Moment
from reelwatch.match.close.overlay import Overlay, warped
from reelwatch.match.track.context import Context
from reelwatch.match.track.track import Shot, Track
from reelwatch.match.verify.stretch import Stretch
from reelwatch.model.ranges import Range
from reelwatch.video.decode import RATE
from reelwatch.video.picture import CORNERS, Box, Gray, box_transform, project
from reelwatch.video.sharp import Sharp, to_jpeg

MAX_SHOTS = 5
PANEL = 288, 216
"""The most that a frame takes in the evidence."""

_MIN_CONTRAST = 6.0
"""Grey levels. The black of a fade shows a person nothing."""
_LEAST_PLACE = 0.3
"""A place is shown with enough around it to make up this share of the picture's width and height."""


def keep_shots(context: Context, track: Track, stretch: Stretch, during: Range, moments: list[Moment]) -> None:
    """Add the last of these moments, and the first and middle ones too if the match has few shots yet."""
    start, end = during
    times = [moment.time for moment in moments] or np.arange(start + 0.1, end - 0.05, 0.5).tolist()
    frames = []
    for time in times if not track.shots or times[-1:] > [start + 4] else times[-1:]:
        if around := context.history.sharp(time - 0.1, time + 0.1):
            frames.append((time, min(around, key=lambda frame: abs(frame.time - time))))
    frames = [one for one in frames if one[1].luma[::8, ::8].std() >= _MIN_CONTRAST] or ([] if track.shots else frames)
    strip, fresh = context.strip_of(track), []
    for time, frame in (frames[number] for number in sorted({0, len(frames) // 2, len(frames) - 1}) if frames):
        position, on_air = max(stretch.line.at(time), 0.0), project(box_transform(stretch.box), CORNERS)
        known = still_near(context, strip.entry.reference.id, position / RATE)
        fresh.append(
            Shot(
                round(float(time), 2),
                round(float(position) / RATE, 2),
                to_jpeg(frame.bgr(fitted(frame.aspect)), 70),
                to_jpeg(strip.at(position) if known is None else known.bgr(fitted(known.aspect, 0.5)), 70),
                project(stretch.transform, CORNERS).round(3).tolist(),
                project(np.linalg.inv(stretch.transform), on_air).round(3).tolist(),
            )
        )
    track.shots = thinned([*track.shots, *fresh])


def thinned(shots: list[Shot]) -> list[Shot]:
    """The first, the last, and between them those whose loss would leave the widest holes."""
    while len(shots) > MAX_SHOTS:
        times = np.array([shot.stream_time for shot in shots])
        spare = int((times[2:] - times[:-2]).argmin()) + 1
        shots = shots[:spare] + shots[spare + 1 :]
    return shots


def shoot_place(overlay: Overlay, still: Sharp, moment: Moment, box: Box) -> Shot:
    """One place of the picture enlarged, the stream's side turned and mirrored to lie as the reference's does."""
    left, top, right, bottom = box
    side = min(max(right - left, bottom - top, _LEAST_PLACE / 1.2) * 1.2, 1.0)
    x, y = (min(max((low + high - side) / 2, 0.0), 1 - side) for low, high in ((left, right), (top, bottom)))
    place, frame = (x, y, x + side, y + side), overlay.frame
    outline = ((project(box_transform(box), CORNERS) - (x, y)) / side).round(3).tolist()
    seen = warped(frame.bgr(frame.luma.shape[::-1]), overlay.transform @ box_transform(place), fitted(still.aspect))
    times = round(float(moment.time), 2), round(moment.stored.time, 2)
    return Shot(*times, to_jpeg(seen, 75), to_jpeg(cut_to(still, place), 60), outline, outline, place)


def cut_to(still: Sharp, place: Box) -> Gray:
    return warped(still.bgr(still.luma.shape[::-1]), box_transform(place), fitted(still.aspect))


def still_near(context: Context, id: str, time: float) -> Sharp | None:
    entry, closeups = context.clusters.entries.get(id), context.catalog.closeups
    stills = closeups.stills(entry, time - 0.06, time + 0.06) if entry else []
    return closeups.image(stills[0].key) if stills else None


def fitted(aspect: float, scale: float = 1.0) -> tuple[int, int]:
    width = scale * min(PANEL[0], PANEL[1] * aspect)
    return max(round(width), 1), max(round(width / aspect), 1)
