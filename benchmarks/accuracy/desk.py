"""The advert desk's day: campaigns in several versions, with sound, aired whole and broken."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import cv2
import numpy as np

from benchmarks.accuracy import adverts
from benchmarks.accuracy.adverts import PRICE_FRAMES, PRICE_SIZE, Advert, Booking, Shot, campaign, footage, shoot
from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH, Clip, TooLittleFootage
from benchmarks.accuracy.drawing import FONT, WHITE
from benchmarks.accuracy.recorder import Recorder
from benchmarks.accuracy.sound import TICK, music, speech
from benchmarks.accuracy.watching import Span
from reelwatch.model.alert import Difference
from reelwatch.model.ranges import Range
from reelwatch.synthetic.painting import Image

LOGO = (WIDTH - 100) / WIDTH, 0.0, 100 / WIDTH, 55 / HEIGHT
"""The region in which each channel shows its logo."""

_BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
_FILLERS = 3
"""The fewest clips for the programmes between the breaks."""


@dataclass(frozen=True)
class Airing(Span):
    """What really went on air."""

    case: str
    accepted: list[str]
    parts: list[Range]
    coverage: float
    sound: str
    difference: Difference | None


def check(clips: Sequence[Clip], campaigns: int) -> None:
    needed, found = campaigns * adverts.CLIPS + _FILLERS, len(_usable(clips))
    if found < needed:
        advice = "ask for fewer --campaigns" if found >= adverts.CLIPS + _FILLERS else ""
        raise TooLittleFootage("the desk", needed, found, f"clips of {adverts.LEAST_SECONDS} s or more", advice)


def build(clips: Sequence[Clip], out: Path, rng: Random, campaigns: int, cases: Collection[str]) -> list[Airing]:
    """On as many channels as there are campaigns."""
    clips, bookings, airings = _usable(rng.sample(clips, len(clips))), [], []
    for number, brand in enumerate(rng.sample(adverts.BRANDS, campaigns)):
        versions, planned = campaign(brand, clips[number * adverts.CLIPS :][: adverts.CLIPS], rng)
        bookings += [booking for booking in planned if booking.case in cases]
        for name, advert in versions.items():
            _write_reference(out, name, advert, blank=2 * FPS * (number % 3 == 2))
    rng.shuffle(bookings)
    fillers = clips[campaigns * adverts.CLIPS :]
    for number in range(campaigns):
        stream, logo = f"channel{number}", f"TV{number + 1}"
        with Recorder.stream(out, stream, lag=rng.uniform(0, 0.08)) as recorder:
            for place, booking in enumerate([*bookings[number::campaigns], None]):
                if place % 3 == 0 or booking is None:  # a break holds three adverts, back to back
                    count = rng.randint(4 * FPS, 7 * FPS)
                    programme = footage(shoot(rng.sample(fillers, len(fillers)), count, rng))
                    recorder.write(_with_logo(programme, logo), speech(count, rng) + music(count, rng))
                if booking:
                    airings.append(_truth(stream, recorder.count, booking))
                    _air(recorder, booking, logo, rng.choice(fillers), gain=rng.uniform(0.5, 1.6))
    return airings


def _usable(clips: Sequence[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.seconds >= adverts.LEAST_SECONDS]


def _write_reference(out: Path, name: str, advert: Advert, blank: int) -> None:
    """Some masters come with frames of silent black at both ends, which never air."""
    with Recorder.reference(out, name, sound=True) as recorder:
        recorder.write([_BLACK] * blank, np.zeros(blank * TICK))
        recorder.write(advert.frames(), advert.sound())
        recorder.write([_BLACK] * blank, np.zeros(blank * TICK))


def _with_logo(pictures: Iterable[Image], logo: str) -> Iterator[Image]:
    return (cv2.putText(one.copy(), logo, (WIDTH - 90, 40), FONT, 0.9, WHITE, 2, cv2.LINE_AA) for one in pictures)


def _air(recorder: Recorder, booking: Booking, logo: str, filler: Clip, gain: float) -> None:
    advert, hole = booking.advert, booking.hole
    last, sound = advert.length - booking.tail, advert.sound() * (0 if booking.sound == "silent" else gain)
    sound[hole.start * TICK : hole.stop * TICK] = 0
    foreign = footage([Shot(filler, 1, len(hole))])

    def pictures() -> Iterator[Image]:
        shown: Image = _BLACK
        for number, frame in enumerate(advert.frames()):
            if number not in hole:
                shown = frame
            elif booking.case != "frozen hole":
                shown = next(foreign) if booking.case == "foreign hole" else _BLACK
            yield shown

    recorder.write(_with_logo(islice(pictures(), booking.head, last), logo), sound[booking.head * TICK : last * TICK])


def _truth(stream: str, start: int, booking: Booking) -> Airing:
    advert, hole, last = booking.advert, booking.hole, booking.advert.length - booking.tail

    def on_air(*numbers: int) -> Range:
        first, end = ((start + number - booking.head) / FPS for number in numbers)
        return first, end

    parts = [(booking.head, hole.start), (hole.stop, last)] if hole else [(booking.head, last)]
    (x, y), (width, height) = advert.price_at, PRICE_SIZE
    region = x / WIDTH, y / HEIGHT, width / WIDTH, height / HEIGHT
    price = Difference(*on_air(PRICE_FRAMES.start, PRICE_FRAMES.stop), region)
    return Airing(
        stream,
        *on_air(booking.head, last),
        case=booking.case,
        accepted=booking.accepted,
        parts=[on_air(*part) for part in parts],
        coverage=sum(end - first for first, end in parts) / advert.length,
        sound=booking.sound,
        difference=price if booking.case == "unknown price" else None,
    )
