"""A track: the stretches of one airing, and the references that they may show."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

from reelwatch.match.close.timing import Anchor, disowned, line_through
from reelwatch.match.options import TrackOptions
from reelwatch.match.options.close import TimingOptions
from reelwatch.match.verify.line import Line
from reelwatch.match.verify.stretch import Stretch, starting_at
from reelwatch.model.alert import Part
from reelwatch.model.ranges import Range, length, within, without
from reelwatch.model.reference import Reference
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Box

STEP = 1 / RATE


@dataclass(frozen=True, slots=True)
class Spot:
    """A difference as far as it has been seen. The box is in the stream's picture."""

    start: float
    end: float
    box: Box
    stills: int = 1


@dataclass(frozen=True, slots=True)
class Shot:
    """One moment of a match, for its evidence. It holds its own frames, as both videos may be gone by the end."""

    stream_time: float
    reference_time: float
    seen: bytes
    known: bytes
    """The stream's frame and the reference's, as JPEG."""
    region: list[list[float]]
    crop: list[list[float]]
    """The corners of the reference in the stream's picture, and of the stream's picture in the reference's."""
    place: Box | None = None
    """If both frames are cut to a place of interest, that place in the reference."""


@dataclass(slots=True)
class Version:
    """A reference that a track may show, and what the close look has found of it. Ranges are in stream time."""

    reference: Reference
    """As the catalog last had it: a policy can change, and a learned reference grows."""
    content: Range
    """Its own seconds between a blank lead-in and tail."""
    offset: float = 0.0
    """By how many seconds it shows everything later than the track's first version does."""
    oddness: float = 0.0
    """How much it differs from the other versions. The most usual is the best guess while they all fit."""
    match_id: str | None = None
    reported: float | None = None
    """The stream time of its last alert, while it is the one that is reported."""
    spots: list[Spot] | None = None
    """None until a still has been compared."""
    beaten: list[Range] = field(default_factory=list)
    """Where another version's picture is surely the one that aired."""
    heard: list[Range] = field(default_factory=list)
    """Where it has sound that was compared. The next two lie within this."""
    other_sound: list[Range] = field(default_factory=list)
    mute: list[Range] = field(default_factory=list)
    outheard: list[Range] = field(default_factory=list)
    """Where another reference's sound is surely the one that aired."""


@dataclass(slots=True)
class Track:
    versions: list[Version]
    """They show the same footage along the same lines. The lines, and the strip that is followed, are the first's."""
    aspect: float
    """The stream's."""
    stretches: list[Stretch]
    """In order of time, and apart."""
    floor: float = 0.0
    """What aired before this belongs to another match."""
    holes: list[Range] = field(default_factory=list)
    surveyed: float = 0.0
    examined: float = 0.0
    listened: float = 0.0
    sought: float = 0.0
    """The stream times up to which holes have been sought, stills compared, sound compared, and a next cut sought."""
    last_close_look: float = 0.0
    anchors: list[Anchor] = field(default_factory=list)
    """In order of time."""
    also: dict[str, Reference] = field(default_factory=dict)
    """References that showed some of the same footage, and have dropped out."""
    shots: list[Shot] = field(default_factory=list, repr=False)
    places: dict[str, Shot] = field(default_factory=dict, repr=False)

    @property
    def head(self) -> Reference:
        return self.versions[0].reference

    @property
    def start(self) -> float:
        return max(self.stretches[0].start, self.floor)

    @property
    def end(self) -> float:
        return self.stretches[-1].end + STEP

    @property
    def score(self) -> float:
        seconds = [stretch.end + STEP - stretch.start for stretch in self.stretches]
        return sum(stretch.score * length for stretch, length in zip(self.stretches, seconds, strict=True)) / sum(
            seconds
        )

    def version(self, id: str) -> Version | None:
        return next((version for version in self.versions if version.reference.id == id), None)

    def parts(self, offset: float, content: Range, options: TrackOptions) -> list[Part]:
        """What aired of a version with this offset and content."""
        parts: list[Part] = []
        for stretch in self.stretches:
            line = stretch.line.moved(offset)
            first, last = sorted(line.when(seconds * RATE) for seconds in content)
            start = first if stretch.start < first + options.snap else stretch.start
            end = last if stretch.end + STEP > last - options.snap else stretch.end + STEP
            start = max(start, self.floor, parts[-1].stream_end if parts else 0.0)
            for low, high in without([(start, end)], self.holes):
                part = Part(low, high, line.at(low) / RATE, line.at(high) / RATE)
                if parts and low - parts[-1].stream_end < 3.5 * STEP and _follows(parts[-1], part):
                    parts[-1] = replace(parts[-1], stream_end=high, reference_end=part.reference_end)
                elif high - low > 1.5 * STEP:
                    parts.append(part)
        return parts

    def continued_by(self, stretch: Stretch, options: TrackOptions) -> bool:
        last = self.stretches[-1]
        if stretch.start - self.end > options.grace + STEP:
            return False
        handover = max(stretch.start, self.end)
        if not (last.placed and stretch.placed):
            on_line = abs(stretch.line.at(handover) - last.line.at(handover)) < RATE * options.max_rewind
            # A still picture may be any moment, but not one before the reference begins or after it ends.
            fits = (not stretch.placed or stretch.line.at(last.start) > -RATE * options.max_rewind) and (
                not last.placed or last.line.at(handover) < RATE * self.head.duration - 1
            )
            return on_line or (fits and stretch.start - self.end < options.still_grace)
        rewind = (last.line.at(self.end) - stretch.line.at(handover)) / RATE
        return rewind <= min(options.max_rewind, self.head.duration / 2) or not self._airs_again(stretch, options)

    def _airs_again(self, stretch: Stretch, options: TrackOptions) -> bool:
        """A step back to what has just aired is another airing. So is one to the start, but for in a compilation."""
        line, start = stretch.line, max(stretch.start, self.end)
        if (
            not self.cuts
            and line.speed > 0
            and line.at(start) / RATE < self.versions[0].content[0] + options.again_within
        ):
            return True
        return self.repeats(starting_at(stretch, start), options)

    def repeats(self, stretch: Stretch, options: TrackOptions) -> bool:
        """Whether a stretch shows what the track does too, at about the same speed."""
        aired = [one.line.between(one.start, one.end) for one in self.stretches if one.line.allows(stretch.line.speed)]
        own = [stretch.line.between(stretch.start, stretch.end)]
        return length(within(aired, own)) > min(options.again_within * RATE, length(own) / 2)

    @property
    def cuts(self) -> int:
        """How often the reference jumps from one stretch to the next."""
        joints = pairwise(self.stretches)
        return sum(abs(after.line.at(after.start) - before.line.at(after.start)) > RATE for before, after in joints)

    def ran_out(self, options: TrackOptions) -> bool:
        """Whether the reference has aired to its end, and not just as a cut."""
        content = self.versions[0].content
        parts = self.parts(0.0, content, options)
        return (
            bool(parts)
            and parts[-1].reference_end >= content[1] - options.complete_within
            and not is_cut(parts[-1], content, options)
        )

    def timed_line(self, options: TimingOptions, count: int = 1) -> Line | None:
        """One line for the last so many stretches, if the anchors fix it."""
        latest = self.stretches[-count:]
        line = line_through([anchor for anchor in self.anchors if anchor[0] >= latest[0].start], options)
        middles = [(stretch.line, (stretch.start + stretch.end) / 2) for stretch in latest]
        near = line and all(abs(line.at(time) - own.at(time)) <= options.slip * RATE for own, time in middles)
        unbroken = all(after.start - before.end < 3.5 * STEP for before, after in pairwise(latest))
        return line if line and near and unbroken and (count == 1 or line.speed != 1) else None

    def retime(self, options: TimingOptions) -> None:
        """Give as many of the last stretches as will take it the line that the anchors fix."""
        for count in range(min(len(self.stretches), 4), 0, -1):
            if self.stretches[-1].placed and (line := self.timed_line(options, count)):
                self.stretches[-count:] = [replace(self.stretches[-1], start=self.stretches[-count].start, line=line)]
                return
        last = self.stretches[-1]
        if plain := disowned([anchor for anchor in self.anchors if anchor[0] >= last.start], last.line, options):
            self.stretches[-1] = replace(last, line=plain)

    def look_again(self, since: float) -> None:
        """Forget what was found from a time on, since the line has changed."""
        later = [(since, self.end + 3600)]
        self.holes = without(self.holes, later)
        self.surveyed, self.examined, self.listened = (
            min(time, since) for time in (self.surveyed, self.examined, self.listened)
        )
        self.shots = [shot for shot in self.shots if shot.stream_time < since]
        self.places = {kind: shot for kind, shot in self.places.items() if shot.stream_time < since}
        for version in self.versions:
            version.beaten = without(version.beaten, later)
            version.spots = version.spots and [
                replace(spot, end=min(spot.end, since)) for spot in version.spots if spot.start < since
            ]

    def keep(self, versions: list[Version]) -> None:
        """Go on with only these, and count the reference's time as the first of them does."""
        shift, self.versions = versions[0].offset, versions
        self.stretches = [replace(stretch, line=stretch.line.moved(shift)) for stretch in self.stretches]
        self.anchors = [(time, position + shift) for time, position in self.anchors]
        self.shots = [replace(shot, reference_time=shot.reference_time + shift) for shot in self.shots]
        self.places = {
            kind: replace(shot, reference_time=shot.reference_time + shift) for kind, shot in self.places.items()
        }
        for version in versions:
            version.offset -= shift

    def split(self, versions: list[Version]) -> Self:
        """Give some versions, not the first, a track of their own with the same past."""
        self.versions = [version for version in self.versions if all(version is not other for other in versions)]
        other = replace(self, holes=deepcopy(self.holes), also=dict(self.also))
        other.keep(versions)
        return other


def is_cut(part: Part, content: Range, options: TrackOptions) -> bool:
    """Whether a part is so small a piece of its reference that it may be one of a compilation."""
    return length([part.shown]) < min(length([content]) / 2, options.longest_cut)


def _follows(before: Part, after: Part) -> bool:
    """Whether one line through both parts would place their joint."""
    speed = (after.reference_end - before.reference_start) / (after.stream_end - before.stream_start)
    ends = (before.stream_end, before.reference_end), (after.stream_start, after.reference_start)
    errors = [position - before.reference_start - (time - before.stream_start) * speed for time, position in ends]
    return max(abs(errors[0] - errors[1]), *map(abs, errors)) < 2.5 * STEP * max(abs(speed), 1)
