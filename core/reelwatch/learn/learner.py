"""Learning: a stream becomes a reference as it arrives, growing at one end and forgetting at the other."""

import hashlib
import json
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

from reelwatch.fingerprint.arrays import Array
from reelwatch.fingerprint.sound import MAX_TRACKS, SOUND_RATE, SoundPrint
from reelwatch.fingerprint.stills import StillChooser
from reelwatch.fingerprint.strip import CHUNK
from reelwatch.index.clusters import Clusters
from reelwatch.index.encoder import BlockEncoder
from reelwatch.index.neighbours import TIME_BITS
from reelwatch.model import formats
from reelwatch.model.policy import Policy
from reelwatch.model.reference import LEARNED_PREFIX, MAX_LEARNED_SECONDS, Learned, Reference
from reelwatch.model.updates import BlockUpdate, ReferenceUpdate, Update
from reelwatch.video.decode import RATE
from reelwatch.video.footage import Footage
from reelwatch.video.sound import Piece

_LIFETIME = (1 << TIME_BITS - 1) / RATE
"""Strip frames are numbered in so many bits, so after 77 days of a stream a new reference takes over."""


class Terms(NamedTuple):
    """How a stream is to be learned, as of its latest segment."""

    seconds: float
    """For how long its footage can be repeated."""
    spare: float
    """How much longer it is kept, for the segments of other streams that are held."""
    wall_origin: float | None
    original: bool


class Learner:
    """Learns one run of one stream. Where the catalog holds some of it already, it goes on from there."""

    def __init__(self, clusters: Clusters, stream: str, epoch: str, footage: Footage) -> None:
        self.learned = Learned(stream, epoch, footage.start // _LIFETIME * _LIFETIME)
        self._version = hashlib.sha256(json.dumps(self.learned).encode()).hexdigest()[:16]
        self._id = LEARNED_PREFIX + self._version
        known = clusters.entries.get(self._id)
        self._aspect = known.reference.aspect if known else round(footage.looks[0].aspect, 4)
        self._first = known.reference.first_block if known else 0
        self._ends = deque(placed.first + placed.frames for placed in known.blocks) if known else deque[int]()
        self._encoder = BlockEncoder(clusters.codebooks, self._aspect, self._sound, live=True)
        self._stills, self._pieces = StillChooser(inf), list[Piece]()
        self._encoder.skip_to(self._ends[-1] if self._ends else 0)

    def outlived(self, footage: Footage) -> bool:
        return footage.start >= self.learned.origin + _LIFETIME

    def learn(self, footage: Footage, terms: Terms) -> Iterator[Update]:
        """A block for about every 4 s of the stream. What has been learned already is passed over."""
        origin, known = self.learned.origin, (self._encoder.count - 1) / RATE
        if footage.end - origin <= known + 1.5 / RATE:
            return
        frames = [replace(frame, time=frame.time - origin) for frame in footage.spaced() if frame.time - origin > known]
        self._pieces += (
            piece._replace(start=piece.start - origin) for piece in footage.sound() if piece.track < MAX_TRACKS
        )
        for picture in footage.pictures(exact=False):
            frame = round((picture.time - self.learned.origin) * RATE)
            if frame > self._encoder.count + RATE:
                yield from self.flush(terms)
                self._encoder.skip_to(frame)
            while frames and frames[0].time <= (frame + 1) / RATE:
                if still := self._stills.take(frames.pop(0)):
                    self._encoder.push_still(still)
            while self._encoder.count <= frame:  # twice or never where a segment is not a whole number of frames
                self._encoder.push(picture)
                if self._encoder.pending == CHUNK:
                    yield from self.flush(terms)

    def flush(self, terms: Terms, *, ended: bool = False) -> Iterator[Update]:
        """With `ended`, an original's record says so, and its relays stop waiting for more."""
        block, ended = self._encoder.flush(), ended and terms.original
        if not block and not (ended and self._ends):
            return
        seconds, first, end = min(terms.seconds, MAX_LEARNED_SECONDS), self._first, self._encoder.count
        if block:
            self._ends.append(end)
        while len(self._ends) > 1 and end - self._ends[0] > (seconds + terms.spare) * RATE:
            self._ends.popleft()
            self._first += 1
        # While the stream lasts it forgets by its own time. The expiry is for what is left when it stops.
        policy = Policy(expires=round(time.time() + seconds + terms.spare + 2 * CHUNK / RATE))
        size = self._ends[-1] / RATE, self._aspect, len(self._ends)
        reference = Reference(self._id, self._version, *size, policy, self._first, self.learned, formats.BLOCK.writes)
        reference = replace(
            reference, remembered=seconds, wall_origin=terms.wall_origin, original=terms.original, ended=ended
        )
        if block:
            yield BlockUpdate(self._id, self._version, reference.numbers[-1], block.to_bytes())
        yield ReferenceUpdate(self._id, reference)
        yield from (BlockUpdate(self._id, self._version, number) for number in range(first, self._first))

    def _sound(self, first: int, count: int) -> Array:
        rows = SoundPrint(self._pieces).rows(first, count)
        self._pieces = [piece for piece in self._pieces if piece.end > (first + count) / SOUND_RATE - 0.2]
        return rows
