"""The ways a copy differs from its reference. Each edit draws its parameters once per copy."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from random import Random

import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH
from benchmarks.accuracy.drawing import Spot, brand, cut, fit, grade, resize
from reelwatch.synthetic.painting import Image

Paint = Callable[[Image, Image], Image]
"""From the copied frame and a frame of unrelated footage, to the frame on air."""


@dataclass(frozen=True)
class Edit:
    paint: Paint
    speed: float = 1.0
    fps: float = FPS
    seconds: tuple[float, float] = (6.0, 10.0)
    backdrop: bool = False
    """Whether `paint` uses the unrelated footage."""


def spot(rng: Random) -> Spot:
    return rng.random(), rng.random()


def plain(rng: Random) -> Edit:
    return Edit(lambda frame, _: fit(frame))


def low_quality(rng: Random) -> Edit:
    scale, quality = rng.uniform(0.25, 0.35), rng.randint(15, 30)

    def paint(frame: Image, _: Image) -> Image:
        small = resize(fit(frame), WIDTH * scale, HEIGHT * scale)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), WIDTH, HEIGHT)

    return Edit(paint)


def borders(rng: Random) -> Edit:
    scale = rng.uniform(0.7, 0.88)
    colour = rng.choice([(0, 0, 0), (255, 255, 255), (140, 60, 20)])
    backdrop = np.full((HEIGHT, WIDTH, 3), colour, np.uint8)
    return Edit(lambda frame, _: fit(frame, scale, backdrop))


def squeeze(rng: Random) -> Edit:
    width = WIDTH * rng.choice([0.75, 1.0])
    return Edit(lambda frame, _: fit(resize(frame, width, HEIGHT * (1.0 if width < WIDTH else 0.75))))


def colour(rng: Random) -> Edit:
    gamma, gain, lift = rng.choice([0.6, 0.7, 1.4, 1.6]), rng.uniform(0.8, 1.2), rng.uniform(-15, 25)
    grey = rng.random() < 0.5

    def paint(frame: Image, _: Image) -> Image:
        if grey:
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return fit(grade(frame, gamma, gain, lift))

    return Edit(paint)


def overlay(rng: Random) -> Edit:
    return Edit(lambda frame, _: brand(fit(frame)))


def mirror(rng: Random) -> Edit:
    return Edit(lambda frame, _: fit(cv2.flip(frame, 1)))


def light_crop(rng: Random) -> Edit:
    keep, at = rng.uniform(0.85, 0.95), spot(rng)
    return Edit(lambda frame, _: fit(cut(frame, keep, keep, at)))


def noise(rng: Random) -> Edit:
    sigma, draw = rng.uniform(8, 16), np.random.default_rng(rng.getrandbits(32))
    grain = draw.normal(0, sigma, (HEIGHT + 64, WIDTH, 3)).astype(np.int16)

    def paint(frame: Image, _: Image) -> Image:
        top = draw.integers(64)
        return cv2.add(fit(frame), grain[top : top + HEIGHT], dtype=cv2.CV_8U)

    return Edit(paint)


def frame_rate(rng: Random) -> Edit:
    return Edit(plain(rng).paint, fps=rng.choice([8, 12, 15]))


def short(rng: Random) -> Edit:
    return Edit(plain(rng).paint, seconds=(3.0, 4.0))


def speed(rng: Random) -> Edit:
    return Edit(plain(rng).paint, speed=rng.choice([0.8, 0.9, 1.1, 1.25]))


def heavy_crop(rng: Random) -> Edit:
    keep, at = rng.uniform(0.55, 0.75), spot(rng)
    return Edit(lambda frame, _: fit(cut(frame, keep, keep, at)))


def inset(rng: Random) -> Edit:
    scale, at = rng.uniform(0.4, 0.6), spot(rng)
    return Edit(lambda frame, other: fit(frame, scale, resize(other, WIDTH, HEIGHT), at), backdrop=True)


def vertical(rng: Random) -> Edit:
    """The middle of the picture over a blurred copy of itself, as phone clips are shown."""
    keep = rng.uniform(0.4, 0.6)

    def paint(frame: Image, _: Image) -> Image:
        backdrop = resize(cv2.GaussianBlur(resize(frame, 64, 36), (0, 0), 2), WIDTH, HEIGHT)
        return fit(cut(frame, keep, 1.0), over=backdrop)

    return Edit(paint)


def rotate(rng: Random) -> Edit:
    angle = rng.choice([-1, 1]) * rng.choice([4, 8, 15, 90])
    if abs(angle) == 90:
        return Edit(lambda frame, _: fit(np.ascontiguousarray(np.rot90(frame, angle // 90))))
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), angle, 1.0)
    return Edit(lambda frame, _: cv2.warpAffine(fit(frame), matrix, (WIDTH, HEIGHT)))


def camcord(rng: Random) -> Edit:
    """A screen filmed by hand: off-axis, soft, washed out and swaying."""
    corners = np.array([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]], np.float32)
    pull = np.array([[rng.uniform(0.05, 0.3) for _ in "xy"] for _ in corners], np.float32)
    seen = corners + (np.array([WIDTH / 2, HEIGHT / 2], np.float32) - corners) * pull
    phase = count()

    def paint(frame: Image, other: Image) -> Image:
        step = next(phase)
        sway = np.array([4 * np.sin(step / 17), 3 * np.cos(step / 23)], np.float32)
        matrix = cv2.getPerspectiveTransform(corners, seen + sway)
        room = resize(resize(other, 16, 9), WIDTH, HEIGHT) // 4
        screen = grade(fit(frame), 0.8, 0.85, 20)
        cv2.warpPerspective(screen, matrix, (WIDTH, HEIGHT), room, borderMode=cv2.BORDER_TRANSPARENT)
        return cv2.GaussianBlur(room, (0, 0), 1.0)

    return Edit(paint, backdrop=True)


def evasive(rng: Random) -> Edit:
    """Several edits at once, as people use to get past a filter."""
    keep, at, gamma = rng.uniform(0.75, 0.9), spot(rng), rng.choice([0.75, 1.3])

    def paint(frame: Image, _: Image) -> Image:
        return brand(fit(grade(cv2.flip(cut(frame, keep, keep, at), 1), gamma), 0.9))

    return Edit(paint, speed=rng.choice([0.95, 1.05]))


EVERYDAY = [plain, low_quality, borders, squeeze, colour, overlay, mirror, light_crop, noise, frame_rate]
HARD = [short, speed, heavy_crop, inset, vertical, rotate, camcord, evasive]
TIERS = {
    tier: [maker.__name__.replace("_", " ") for maker in makers]
    for tier, makers in (("everyday", EVERYDAY), ("hard", HARD))
}
EDITS: dict[str, Callable[[Random], Edit]] = dict(zip(TIERS["everyday"] + TIERS["hard"], EVERYDAY + HARD, strict=True))
NOTES = {
    "short": "3 to 4 s",
    "speed": "0.8 to 1.25",
    "heavy crop": "55 to 75% of each side kept",
    "inset": "40 to 60% of the size",
    "vertical": "the middle, over a blur",
    "rotate": "4 to 90 degrees",
    "camcord": "a screen filmed by hand",
    "evasive": "crop, mirror, gamma, graphics and speed",
}
