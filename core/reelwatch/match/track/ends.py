"""Where a track ends, in the two cases that its parts do not tell."""

from reelwatch.match.track.track import Track, Version
from reelwatch.model.alert import Part
from reelwatch.video.decode import RATE


def end_of(track: Track, version: Version) -> float:
    """A track's last picture may lie just past its reference's end, where the next airing has begun."""
    stretch = track.stretches[-1]
    last = stretch.line.moved(version.offset).when(version.reference.duration * RATE)
    return (
        last
        if stretch.placed and stretch.line.speed > 0 and not track.head.learned and 0 < track.end - last < 2 / RATE
        else track.end
    )


def last_resort(track: Track, version: Version) -> list[Part]:
    """A match that was reported must end, even if a closer look has left nothing of it."""
    line, start = track.stretches[0].line.moved(version.offset), track.start
    position = max(line.at(start) / RATE, 0.0)
    return [] if version.reported is None else [Part(start, start, position, position)]
