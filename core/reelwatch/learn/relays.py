"""Crediting a relay to its original, whichever of the two is seen first.

While there is an original, a stream's segments are held, and sought in the original again as that grows. Where one is
found, a *pass* begins: a tracker of its own that goes through the held segments, as far behind the stream as it takes
to stay within what has been learned. Only footage that no original can claim any more is sought in other streams.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reelwatch.learn.held import HeldSegments, due, sought_through, span_in
from reelwatch.learn.originals import LearnedStreams, is_original, name_of
from reelwatch.match.matcher import Matcher
from reelwatch.match.track.airtime import oldest, simultaneous
from reelwatch.match.track.context import Context
from reelwatch.match.track.snapshot import Held
from reelwatch.match.track.tracker import ANY_REPEAT, Tracker
from reelwatch.model.alert import Alert
from reelwatch.model.ranges import FOREVER, Range
from reelwatch.model.reference import Reference
from reelwatch.video.clock import Clock
from reelwatch.video.decode import RATE
from reelwatch.video.picture import Picture


@dataclass(slots=True)
class Relays:
    """What one stream holds for the originals."""

    held: HeldSegments = field(default_factory=HeldSegments)
    passes: list[Tracker] = field(default_factory=list)
    """Each has an open track, and its clock stands at the last segment that it took."""
    reported: list[Range] = field(default_factory=list)
    """The stream times of the repeats that have ended."""
    expected: dict[str, bool] = field(default_factory=dict)
    """The streams that were named as originals, and whether each has been seen in the catalog."""

    @property
    def waiting(self) -> bool:
        return bool(self.passes) or not all(held.searched for held in self.held)


class Sweep:
    """Takes a stream's held segments as far as the catalog now allows. With `final`, nothing is waited for."""

    def __init__(self, relays: Relays, own: Tracker, matcher: Matcher, learned: LearnedStreams, final: bool) -> None:
        self._relays, self._held, self._own = relays, relays.held, own
        self._matcher, self._learned, self._options = matcher, learned, matcher.options.repeats
        self._originals, self._others = learned.originals(own.stream), learned.others(own.stream)
        self._growing = {one.id for one in self._originals if learned.growing(one.id)}
        self._final, self._overdue = final, relays.held.overdue(self._options)
        self._alerts: list[Alert] = []

    def run(self) -> list[Alert]:
        relays, present = self._relays, set(map(name_of, self._originals))
        relays.expected = {name: seen or name in present for name, seen in relays.expected.items()}
        self._follow(originals=True)
        self._seek_originals()
        self._follow(originals=False)
        self._seek_others()
        if self._held:
            self._held.trim((_cursor(tracker) for tracker in relays.passes), self._overdue)
            relays.reported = [span for span in relays.reported if span[1] > self._held.segments[0].start]
        return self._alerts

    def _seek_originals(self) -> None:
        options = self._options
        for held in self._free(originals=True):
            forced = self._forced(held)
            growing = {one.id: one.id in self._growing and not forced for one in self._originals}
            if any(due(held, one, growing[one.id], options) for one in self._originals) and (found := self._find(held)):
                # Beginning at the first segment that shows it gives the same events however the blocks arrived.
                earlier = (one for one in self._held.up_to(held.sequence)[:-1] if not one.cleared and self._looks(one))
                context = next(filter(None, map(self._find, earlier)), found)
                if not self._within_reach(context.tracker, context.history.end) and not forced:
                    for one in self._held.up_to(held.sequence):
                        one.sought = {id: edge - options.retry + 1 / RATE for id, edge in one.sought.items()}
                    return  # it lies too near to where the original has got, so try again with its next block
                self._open(context, originals=True)
            expected = forced or all(self._relays.expected.values())
            held.cleared = expected and all(sought_through(held, o, growing[o.id], options) for o in self._originals)

    def _seek_others(self) -> None:
        for held in self._free(originals=False):
            held.searched = True
            if self._others and (context := self._try(held, originals=False)):
                self._open(context, originals=False)

    def _free(self, *, originals: bool) -> Iterator[Held]:
        """The segments that are still to be sought, apart from those that an open pass may yet come to."""
        for held in self._held:
            if held.cleared if originals else held.searched:
                continue
            if not (originals or held.cleared):
                return
            if not (looks := self._looks(held, also_own=not originals)):
                held.cleared = held.searched = True
            elif all(_span(tracker)[0] > looks[0].time for tracker in self._passes(originals)):
                yield held

    def _find(self, held: Held) -> Context | None:
        """Seek a segment in what the originals have gained since it was last sought."""
        edges = {original.id: original.duration for original in self._originals}
        if all(held.sought.get(id, -FOREVER) >= edge for id, edge in edges.items()):
            return None
        found, held.sought = self._try(held, originals=True), edges
        return found

    def _try(self, held: Held, *, originals: bool) -> Context | None:
        """A new pass that has taken a segment's looks, if they open a track."""
        looks = self._looks(held, also_own=not originals)
        tracker = Tracker(self._own.stream, Clock(), self._matcher.options)
        ends = [end for _, end in self._taken(also_own=not originals) if end <= looks[0].time + 1 / RATE]
        tracker.ended[ANY_REPEAT] = max(ends, default=0.0)
        context = self._context(tracker, held, originals)
        for look in looks:
            self._matcher.take_look(context, look, settled=False, kept=self._held.fingerprints)
        return context if tracker.tracks else None

    def _open(self, context: Context, *, originals: bool) -> None:
        self._relays.passes.append(context.tracker)
        self._report(context)
        self._follow(originals=originals)

    def _follow(self, *, originals: bool) -> None:
        for tracker in self._passes(originals):
            while tracker.tracks and self._step(tracker, originals):
                pass

    def _step(self, tracker: Tracker, originals: bool) -> bool:
        """Take a pass through its next segment, or end it. False if it has to wait."""
        matcher, last = self._matcher, next(iter(self._held.up_to(_cursor(tracker))[::-1]), None)
        held = self._held.after(_cursor(tracker))
        reason = last.ending if last else None
        if held and not reason and self._held.footage[held.sequence].start >= self._ceiling(tracker):
            reason = "copy_ended"
        if reason or (held is None and self._final):
            context = self._context(tracker, last, originals)
            self._note(tracker, matcher.close(context, reason or "stream_interrupted"))
            return False
        if held is None:
            return False
        footage = self._held.footage[held.sequence]
        if not (self._forced(held) or (self._within_reach(tracker, footage.end) if originals else held.cleared)):
            return False
        context = self._context(tracker, held, originals)
        self._note(tracker, matcher.begin(context))
        for look in footage.looks if tracker.tracks else ():
            matcher.take_look(context, look, settled=True)
        self._report(context)
        return True

    def _report(self, context: Context) -> None:
        tracker = context.tracker
        if tracker.tracks and (ceiling := self._ceiling(tracker)) < FOREVER:
            for track in tracker.tracks:
                track.holes = [*(hole for hole in track.holes if hole[0] < ceiling), (ceiling, FOREVER)]
        self._note(tracker, self._matcher.report(context))
        context.history.release_sharp()
        for footage in context.history.segments[:-3]:
            footage.release()

    def _note(self, tracker: Tracker, alerts: list[Alert]) -> None:
        self._alerts += alerts
        for match in (alert.match for alert in alerts if alert.kind == "ended"):
            self._relays.reported.append((match.stream_start, match.stream_end))
        if not tracker.tracks:
            self._relays.passes = [other for other in self._relays.passes if other is not tracker]

    def _context(self, tracker: Tracker, held: Held | None, originals: bool) -> Context:
        """Puts the tracker's clock at the end of a segment."""
        options, reach = self._matcher.options, self._matcher.options.verify.fit.reach
        if held:
            end = self._held.footage[held.sequence].end
            tracker.clock = Clock(self._own.clock.epoch, held.sequence, end, wall_origin=held.wall_origin)

        def window(reference: Reference, now: float) -> Range | None:
            if not held or is_original(reference, tracker.stream) != originals:
                return None
            if originals:
                sought = -FOREVER if tracker.tracks else held.sought.get(reference.id, -FOREVER)
                return max(span_in(held, reference, options.repeats)[0], sought - reach), FOREVER
            present = simultaneous(reference, held.wall_origin, now)
            return oldest(reference, present, options.repeats), present - options.track.present

        clusters = self._learned.only(self._originals if originals else self._others)
        return self._matcher.context(clusters, self._held.history(_cursor(tracker)), tracker, window)

    def _within_reach(self, tracker: Tracker, time: float) -> bool:
        """Whether the originals have been learned as far as a pass's lines lead by a stream time."""
        entries, margin = self._learned.clusters.entries, self._options.margin
        return all(
            track.stretches[-1].line.at(time) / RATE + margin <= entries[track.head.id].reference.duration
            for track in tracker.tracks
            if track.head.id in self._growing
        )

    def _forced(self, held: Held) -> bool:
        return self._final or held.sequence <= self._overdue

    def _passes(self, originals: bool) -> list[Tracker]:
        return [one for one in self._relays.passes if is_original(one.tracks[0].head, one.stream) == originals]

    def _taken(self, *, also_own: bool = False) -> list[Range]:
        """The stream times that are in a repeat. The stream's own tracker has those from before anything was held."""
        taken = [*self._relays.reported, *(_span(tracker) for tracker in self._relays.passes if tracker.tracks)]
        if also_own:
            taken += [(track.start, track.end) for track in self._own.tracks if track.head.learned]
            taken.append((0.0, self._own.ended.get(ANY_REPEAT, 0.0)))
        return taken

    def _looks(self, held: Held, *, also_own: bool = False) -> list[Picture]:
        """Those of a segment's looks that are in no repeat."""
        taken, looks = self._taken(also_own=also_own), self._held.footage[held.sequence].looks
        return [look for look in looks if not any(start - 1 / RATE <= look.time < end for start, end in taken)]

    def _ceiling(self, tracker: Tracker) -> float:
        """Where the next repeat after a pass begins. A later one can be found first, if its lag is longer."""
        return min((start for start, _ in self._taken() if start > _span(tracker)[0] + 1 / RATE), default=FOREVER)


def _cursor(tracker: Tracker) -> int:
    return tracker.clock.sequence or 0


def _span(tracker: Tracker) -> Range:
    return min(track.start for track in tracker.tracks), max(track.end for track in tracker.tracks)
