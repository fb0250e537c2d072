"""References' stills and sound, read from the store when a match needs them."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Closeup
from reelwatch.fingerprint.sound import ROW_BYTES, SOUND_RATE, place_rows
from reelwatch.index.entry import Entry, Placed
from reelwatch.store import keys
from reelwatch.store.reader import Store
from reelwatch.video.decode import RATE
from reelwatch.video.sharp import Sharp, from_bgr, from_jpeg

_CACHED_BLOCKS, _CACHED_STILLS = 512, 128
"""About 10 MB and 25 MB."""

StillKey = tuple[int, int]
"""A block's serial, and the number of a JPEG in it."""


class StoredStill(NamedTuple):
    time: float
    key: StillKey


class Closeups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._closeup = lru_cache(_CACHED_BLOCKS)(self._read_closeup)
        self.image = lru_cache(_CACHED_STILLS)(self._read_image)

    def stills(self, entry: Entry, start: float, end: float) -> list[StoredStill]:
        """Those from `start` to before `end`, in seconds of the reference."""
        found = []
        for placed, closeup in self._touching(entry, start - 0.2, end + 0.2):
            low, high = np.searchsorted(closeup.still_times, (1000 * start, 1000 * end))
            chosen = zip(closeup.still_times[low:high].tolist(), closeup.still_numbers[low:high].tolist(), strict=True)
            found += [StoredStill(time / 1000, (placed.serial, number)) for time, number in chosen]
        return found

    def sound(self, entry: Entry, first: int, count: int) -> Array:
        """(tracks, count, ROW_BYTES) from the row `first`. A reference without sound has no tracks."""
        blocks = list(self._touching(entry, first / SOUND_RATE, (first + count) / SOUND_RATE))
        tracks = [
            place_rows(
                ((at.first * SOUND_RATE // RATE, held.sound[track]) for at, held in blocks if track < len(held.sound)),
                first,
                count,
            )
            for track in range(max((len(held.sound) for _, held in blocks), default=0))
        ]
        return np.array(tracks, np.uint8).reshape(-1, count, ROW_BYTES)

    def jpeg(self, key: StillKey) -> bytes:
        """Empty if its reference has just been removed."""
        return self._store.read(keys.closeup_key(*key)) or b""

    def _read_image(self, key: StillKey) -> Sharp | None:
        image = from_jpeg(self.jpeg(key), cv2.IMREAD_COLOR)
        return None if image is None else from_bgr(image, image.shape[1] / image.shape[0])

    def _read_closeup(self, serial: int) -> Closeup | None:
        data = self._store.read(keys.closeup_key(serial))
        return Closeup.from_bytes(data) if data else None

    def _touching(self, entry: Entry, start: float, end: float) -> Iterator[tuple[Placed, Closeup]]:
        low, high = (bisect_right(entry.blocks, time * RATE, key=lambda block: block.first) for time in (start, end))
        for placed in entry.blocks[max(low - 1, 0) : high]:
            if closeup := self._closeup(placed.serial):
                yield placed, closeup
