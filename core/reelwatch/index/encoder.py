"""Turns a reference's pictures into blocks."""

from collections.abc import Callable

import numpy as np

from reelwatch.fingerprint import features, frame
from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.block import Block, Closeup, join_chunks
from reelwatch.fingerprint.keyframes import Keyframe, KeyframeChooser
from reelwatch.fingerprint.sound import SOUND_RATE
from reelwatch.fingerprint.stills import Still
from reelwatch.fingerprint.strip import CHUNK, encode_chunk, strip_size
from reelwatch.index.codebook import Codebooks
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Gray, Picture, Warp

BLOCK_FRAMES = 120 * RATE
OVERLAP = 20 * RATE
"""A block repeats the frame descriptors of this many strip frames before it."""

_MAX_BYTES = 650_000
"""Of strip and stills. It keeps a block within Kafka's default message size, however noisy the picture."""


class BlockEncoder:
    """Takes a picture for each strip frame, and gives a block whenever one is full.

    A `live` one gives short blocks, only when it is flushed, and they do not overlap.
    `sound` gives so many rows of the sound fingerprint from a first one.
    """

    def __init__(
        self, codebooks: Codebooks, aspect: float, sound: Callable[[int, int], Array], *, live: bool = False
    ) -> None:
        self.count = 0
        """Pictures taken so far."""
        self._codebooks, self._sound, self._live = codebooks, sound, live
        self._warp = Warp(np.eye(3), strip_size(aspect))
        self._chooser = KeyframeChooser()
        self._first = 0
        self._keyframes: list[tuple[int, Keyframe]] = []
        self._frames: list[Gray] = []
        self._chunks: list[bytes] = []
        self._stills: list[Still] = []

    @property
    def pending(self) -> int:
        """Pictures that are in no block yet."""
        return self.count - self._first

    def skip_to(self, count: int) -> None:
        """Leave a hole before the next picture. Nothing may be pending."""
        self.count = self._first = count
        self._keyframes, self._chooser = [], KeyframeChooser()

    def push_still(self, still: Still) -> None:
        self._stills.append(still)

    def push(self, picture: Picture) -> Block | None:
        self._frames.append(self._warp(picture.luma))
        if keyframe := self._chooser.consider(picture, self._frames[-1]):
            self._keyframes.append((self.count, keyframe))
        self.count += 1
        if len(self._frames) < CHUNK:
            return None
        self._close_chunk()
        size = sum(map(len, [*self._chunks, *{still.jpeg for still in self._stills}]))
        full = self.count - self._first >= BLOCK_FRAMES or size > _MAX_BYTES
        return self.flush() if full and not self._live else None

    def flush(self) -> Block | None:
        """The pictures not yet given out, as a block."""
        self._close_chunk()
        if not self._chunks:
            return None
        described = [(time, key.descriptor, key.box) for time, key in self._keyframes if key.descriptor is not None]
        pointed = [(time, key.features) for time, key in self._keyframes if key.features and time >= self._first]
        layouts = np.array([descriptor for _, descriptor, _ in described], np.float32).reshape(-1, frame.DIMENSIONS)
        points = np.vstack([np.empty((0, features.DIMENSIONS), np.float32), *(f.descriptors for _, f in pointed)])
        shapes = np.vstack([np.empty((0, 4), np.float32), *(f.shapes for _, f in pointed)])
        books = self._codebooks
        block = Block(
            np.array([self._first, self.count - self._first], np.int32),
            np.array([time for time, _, _ in described], np.int32),
            *books.frames.encode(books.frames.project(layouts)),
            np.rint(255 * np.array([box for _, _, box in described]).reshape(-1, 4)).astype(np.uint8),
            np.array([time for time, _ in pointed], np.int32),
            np.array([len(found) for _, found in pointed], np.uint8),
            *books.features.encode(books.features.project(points)),
            features.pack_shapes(shapes),
            *join_chunks(self._chunks),
            Closeup.of(self._stills, self._sound(self._first * SOUND_RATE // RATE, self.pending * SOUND_RATE // RATE)),
        )
        self._first, self._chunks, self._stills = self.count, [], []
        self._keyframes = [
            (time, key) for time, key in self._keyframes if time >= self.count - OVERLAP and not self._live
        ]
        return block

    def _close_chunk(self) -> None:
        if self._frames:
            self._chunks.append(encode_chunk(self._frames))
            self._frames = []
