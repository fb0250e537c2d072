"""References' strips, read from the store a chunk at a time."""

from bisect import bisect_right
from functools import lru_cache
from itertools import groupby

import cv2
import numpy as np

from reelwatch.fingerprint.strip import CHUNK, decode_chunk, strip_size
from reelwatch.index.entry import Entry
from reelwatch.model.ranges import FOREVER, Range
from reelwatch.store import keys
from reelwatch.store.reader import Store
from reelwatch.video.borders import is_blank
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Gray

_CACHED_CHUNKS = 256
"""About 35 MB."""
_FLAT, _BARS = 1.5, 30.0
"""The spread of grey levels below which a frame is one colour, and above which a blank one is colour bars."""
_BLACK, _SHORTEST_COLOUR = 24, 2 * RATE
"""The grey level below which one colour is black, and the frames that any other must last to be a lead-in."""
_LONGEST_LEAD = 180 * RATE
_LEAP, _LEAPING_SHARE = 20, 0.03
"""Motion is fast when this share of the pixels change by this many grey levels from frame to frame."""


class Strips:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.chunk = lru_cache(_CACHED_CHUNKS)(self._chunk)

    def _chunk(self, serial: int, number: int) -> Gray | None:
        data = self._store.read(keys.block_key(serial, number))
        return decode_chunk(data) if data else None


class Strip:
    """One reference's frames, numbered from its first."""

    def __init__(self, strips: Strips, entry: Entry, limit: int | None = None) -> None:
        self._strips, self.entry = strips, entry
        self.size = strip_size(entry.reference.aspect)
        length = entry.blocks[-1].first + entry.blocks[-1].frames
        self.length = length if limit is None else min(max(limit, 1), length)

    def frames(self, start: int, end: int) -> Gray:
        """Frames `start` to `end`. Those that were never seen, are forgotten or were just removed are black."""
        pieces, blocks = [], self.entry.blocks
        while start < end:
            block = blocks[max(bisect_right(blocks, start, key=lambda block: block.first) - 1, 0)]
            number, offset = divmod(start - block.first, CHUNK)
            chunk = self._strips.chunk(block.serial, number) if 0 <= start - block.first < block.frames else None
            pieces.append(np.zeros((1, *self.size[::-1]), np.uint8) if chunk is None else chunk[offset:][: end - start])
            start += len(pieces[-1])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def content(self) -> Range:
        """The seconds between a lead-in and a tail of flat colour or colour bars."""
        if self.entry.reference.learned:
            return 0.0, FOREVER

        lead = self._blank_run(range(min(self.length, _LONGEST_LEAD)))
        tail = self._blank_run(range(self.length - 1, max(self.length - _LONGEST_LEAD, lead), -1))
        return (lead / RATE, (self.length - tail) / RATE) if lead < self.length else (0.0, self.length / RATE)

    def _blank_run(self, frames: range) -> int:
        """How many of these frames are blank before the first that is not. A moment of colour is the video's own."""

        def kind(frame: int) -> str:
            image = self.at(frame)
            if image.std() < _FLAT:
                return "blank" if image.mean() < _BLACK else "colour"
            return "blank" if image.std() > _BARS and is_blank(image) else "picture"

        count = 0
        for name, run in groupby(frames, kind):
            if name == "picture" or ((length := len(list(run))) < _SHORTEST_COLOUR and name == "colour"):
                break
            count += length
        return count

    def moves_fast(self, start: float, end: float) -> bool:
        """Whether anything between two places moves so fast that only the very same instant would match it."""
        first, last = max(round(min(start, end)), 0), min(round(max(start, end)), self.length)
        if last - first < 2:
            return False
        frames = self.frames(first, last).reshape(last - first, -1)
        leaps = (cv2.absdiff(frames[1:], frames[:-1]) > _LEAP).mean(axis=1)
        return bool(np.count_nonzero(leaps > _LEAPING_SHARE) > 2)  # a cut or two is not motion

    def at(self, position: float) -> Gray:
        """The picture at a place between frames."""
        position = min(max(position, 0.0), self.length - 1.0)
        before, share = int(position), position % 1
        if not 0.1 < share < 0.9:
            return np.asarray(self.frames(round(position), round(position) + 1)[0])
        first, second = self.frames(before, before + 2)
        return np.asarray(cv2.addWeighted(first, 1 - share, second, share, 0), np.uint8)
