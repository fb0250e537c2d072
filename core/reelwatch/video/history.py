"""A stream's recent past."""

from collections.abc import Iterable, Iterator

from reelwatch.video.footage import Footage
from reelwatch.video.picture import Picture
from reelwatch.video.sharp import Sharp
from reelwatch.video.sound import Piece

HISTORY_SECONDS, HISTORY_BYTES = 20.0, 64 << 20

_DECODED_SECONDS = 5.0
"""How long a segment's dense samples are kept."""
_SHARP_SECONDS = 0.6
"""How much of the latest segment's sharp frames is kept for the next one's close look."""


class History:
    """A stream's last few segments, kept so that a match can be traced back to where it began."""

    def __init__(self, segments: Iterable[Footage] = ()) -> None:
        self.segments = list(segments)

    @property
    def start(self) -> float:
        return self.segments[0].start

    @property
    def end(self) -> float:
        return self.segments[-1].end

    def append(self, footage: Footage) -> None:
        self.segments.append(footage)
        while len(self.segments) > 2 and (
            footage.start - self.segments[0].end >= HISTORY_SECONDS
            or sum(len(kept.data) for kept in self.segments) > HISTORY_BYTES
        ):
            del self.segments[0]
        for old in self.segments:
            if footage.start - old.end >= _DECODED_SECONDS:
                old.release()

    def pictures(self, start: float, end: float, exact: bool) -> list[Picture]:
        """The dense samples from `start` to before `end`."""
        touched = (footage for footage in self.segments if footage.end > start + 0.01 and footage.start < end - 0.01)
        return [picture for footage in touched for picture in footage.pictures(exact) if start <= picture.time < end]

    def walk(self, time: float, step: int, exact: bool) -> Iterator[Picture]:
        """The dense samples after `time` (step 1) or before it (step -1), nearest first, decoded when reached."""
        for footage in self.segments[::step]:
            if footage.end - 0.11 > time if step > 0 else footage.start + 0.01 < time:
                yield from (
                    picture for picture in footage.pictures(exact)[::step] if (picture.time - time) * step > 0.01
                )

    def look_before(self, time: float) -> Picture | None:
        earlier = (look for footage in self.segments[::-1] for look in footage.looks[::-1] if look.time < time)
        return next(earlier, None)

    def sharp(self, start: float, end: float) -> list[Sharp]:
        touched = (footage for footage in self.segments if footage.end > start and footage.start <= end)
        return [frame for footage in touched for frame in footage.sharp(start, end)]

    def sound(self, start: float, end: float) -> list[Piece]:
        """A segment's sound may begin and end up to a second before or after its pictures."""
        touched = (footage for footage in self.segments if footage.end + 1 > start and footage.start - 1 < end)
        return [piece for footage in touched for piece in footage.sound() if piece.end > start and piece.start < end]

    def release_sharp(self) -> None:
        """Call after each segment: sharp frames are bulky."""
        for footage in self.segments:
            footage.release_sharp(self.end - _SHARP_SECONDS)
