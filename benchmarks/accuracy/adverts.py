"""Campaigns: an advert in five versions, and the ways in which it goes on air."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.accuracy.clips import FPS, HEIGHT, WIDTH, Clip, frames
from benchmarks.accuracy.drawing import FONT, WHITE, resize
from benchmarks.accuracy.sound import TICK, Sound, music, speech
from reelwatch.synthetic.painting import Image

BRANDS = ["Acorn", "Brightway", "Cobalt", "Dunmore", "Everly", "Foxglove", "Garnet", "Halcyon"]
PRICE_FRAMES, PRICE_SIZE = range(5 * FPS, 10 * FPS), (190, 40)
CLIPS, LEAST_SECONDS = 12, 5.5
"""How many clips a campaign takes, and how long each must be."""
VERSIONS = ["base", "other town", "other price", "other words", "cut-down"]
HOLES = ["black hole", "frozen hole", "foreign hole"]
CASES = [
    *VERSIONS,
    *("unknown price", "unknown voice", "silent", "late start", "early end", "no end card"),
    *HOLES,
    "sibling",
]

_TOWNS = ["Leeds", "Bristol", "Dundee", "Exeter", "Norwich", "Swansea", "Derby", "Belfast"]
_FRAMES, _CARD_FRAMES = 20 * FPS, 3 * FPS
_SHORTEST_SHOT, _LONGEST_SHOT = 30, 90
_SIBLING_CLIPS = 3


class Shot(NamedTuple):
    clip: Clip
    offset: float
    frames: int


@dataclass(frozen=True)
class Advert:
    brand: str
    colour: tuple[int, ...]
    shots: list[Shot]
    town: str
    price: str | None
    price_at: tuple[int, int]
    voice: Sound
    music: Sound

    @property
    def length(self) -> int:
        return sum(shot.frames for shot in self.shots) + _CARD_FRAMES

    def sound(self) -> Sound:
        return (self.voice + self.music)[: self.length * TICK]

    def frames(self) -> Iterator[Image]:
        (x, y), (width, height) = self.price_at, PRICE_SIZE
        for number, frame in enumerate(footage(self.shots)):
            if self.price and number in PRICE_FRAMES:
                cv2.rectangle(frame, (x, y), (x + width, y + height), self.colour, -1)
                cv2.putText(frame, f"Only ${self.price}", (x + 8, y + 29), FONT, 0.85, WHITE, 2, cv2.LINE_AA)
            yield frame
        yield from [self._card()] * _CARD_FRAMES

    def _card(self) -> Image:
        card = np.full((HEIGHT, WIDTH, 3), self.colour, np.uint8)
        cv2.circle(card, (WIDTH // 2, 95), 55, WHITE, 10, cv2.LINE_AA)
        lines = (self.brand[0], 118, 2.2), (self.brand, 215, 1.8), (f"Visit us in {self.town}", 270, 0.85)
        for text, y, scale in lines:
            width = cv2.getTextSize(text, FONT, scale, 2)[0][0]
            cv2.putText(card, text, ((WIDTH - width) // 2, y), FONT, scale, WHITE, 2, cv2.LINE_AA)
        return card


@dataclass(frozen=True)
class Booking:
    """An advert, and what goes wrong as it airs. `head`, `tail` and `hole` are the frames that are lost."""

    case: str
    advert: Advert
    accepted: list[str]
    """The references that may be named; none if nothing should be counted."""
    head: int = 0
    tail: int = 0
    hole: range = range(0)
    sound: str = "same"


def footage(shots: Iterable[Shot]) -> Iterator[Image]:
    for clip, offset, count in shots:
        yield from (resize(frame, WIDTH, HEIGHT) for frame in frames(clip.path, offset, count))


def shoot(clips: Sequence[Clip], total: int, rng: Random) -> list[Shot]:
    """So many frames, in shots that each have a clip of their own."""
    shots: list[Shot] = []
    while total:
        clip, later = clips[len(shots)], len(clips) - len(shots) - 1
        least, most = max(_SHORTEST_SHOT, total - later * _LONGEST_SHOT), min(_LONGEST_SHOT, total - _SHORTEST_SHOT)
        count = total if total <= _LONGEST_SHOT else rng.randint(least, most)
        shots.append(Shot(clip, rng.uniform(1, clip.seconds - count / FPS - 0.5), count))
        total -= count
    return shots


def campaign(brand: str, clips: Sequence[Clip], rng: Random) -> tuple[dict[str, Advert], list[Booking]]:
    """The versions for the catalog, under ids that say nothing of them, and what goes on air."""
    towns, prices = rng.sample(_TOWNS, 3), [f"{number}.99" for number in rng.sample(range(11, 60), 3)]
    colour, price_at = tuple(rng.randint(20, 150) for _ in "bgr"), (rng.randint(20, 420), rng.randint(90, 290))
    shots = shoot(clips[_SIBLING_CLIPS:], _FRAMES - _CARD_FRAMES, rng)
    base = Advert(brand, colour, shots, towns[0], prices[0], price_at, speech(_FRAMES, rng), music(_FRAMES, rng))
    voice, at = base.voice.copy(), rng.randint(4 * FPS, 11 * FPS) * TICK
    voice[at : at + 4 * FPS * TICK] = speech(4 * FPS, rng)
    versions = {
        "base": base,
        "other town": replace(base, town=towns[1]),
        "other price": replace(base, price=prices[1]),
        "other words": replace(base, voice=voice),
        "cut-down": replace(base, shots=rng.sample(shots, 3), price=None, voice=speech(_FRAMES, rng)),
    }
    ids = {case: f"{brand.lower()}-{letter}" for case, letter in zip(VERSIONS, rng.sample("abcde", 5), strict=True)}
    cuts = list(accumulate(shot.frames for shot in shots))
    cut = next((cut for cut in cuts if 11 * FPS <= cut <= 14 * FPS), cuts[-2])
    hole, ours = range(cut, cut + rng.randint(FPS, 2 * FPS)), [ids["base"]]
    revoiced = replace(base, voice=speech(_FRAMES, rng))
    sibling = replace(base, shots=shoot(clips[:_SIBLING_CLIPS], 5 * FPS, rng), town=towns[2], price=None)
    bookings = [
        *(Booking(case, advert, [ids[case]]) for case, advert in versions.items()),
        Booking("unknown price", replace(base, price=prices[2]), [*ours, ids["other price"]]),
        Booking("unknown voice", revoiced, [*ours, ids["other words"]], sound="different"),
        Booking("silent", base, [*ours, ids["other words"]], sound="silent"),
        Booking("late start", base, ours, head=rng.randint(FPS, 3 * FPS)),
        Booking("early end", versions["other town"], [ids["other town"]], tail=FPS),
        Booking("no end card", base, [*ours, ids["other town"]], tail=_CARD_FRAMES + FPS),
        *(Booking(case, base, ours, hole=hole) for case in rng.sample(HOLES, 2)),
        Booking("sibling", replace(sibling, voice=speech(_FRAMES, rng), music=music(_FRAMES, rng)), []),
    ]
    return {ids[case]: advert for case, advert in versions.items()}, bookings
