"""What is done with a segment's looks: fingerprint, search, verify, look closely, track."""

from functools import partial

from reelwatch.index.clusters import Clusters
from reelwatch.match.close.twins import Twins
from reelwatch.match.options import MatchOptions
from reelwatch.match.propose.fingerprint import Look, fingerprint, unchanged
from reelwatch.match.propose.proposers import propose
from reelwatch.match.track import growth
from reelwatch.match.track.airtime import Window
from reelwatch.match.track.context import Context
from reelwatch.match.track.evidence import draw
from reelwatch.match.track.examine import examine
from reelwatch.match.track.gates import pass_gates
from reelwatch.match.track.listen import listen
from reelwatch.match.track.tracker import Tracker
from reelwatch.model.alert import Alert, EndReason
from reelwatch.model.explanation import UNDECIDED, Refused
from reelwatch.model.stats import Stats
from reelwatch.store.catalog import StoredCatalog
from reelwatch.video.decode import RATE
from reelwatch.video.history import History
from reelwatch.video.picture import Picture


class Matcher:
    """It keeps nothing of a stream. For each segment, call `begin`, `take_look` for each look, and `report`."""

    def __init__(self, catalog: StoredCatalog, options: MatchOptions) -> None:
        self.catalog, self.options, self.stats = catalog, options, Stats()
        self._twins = Twins(catalog, options.close)

    def context(self, clusters: Clusters, history: History, tracker: Tracker, window: Window) -> Context:
        return Context(self.catalog, clusters, self._twins, history, tracker, self.options, window)

    def begin(self, context: Context) -> list[Alert]:
        with self.stats.timing("track"):
            alerts = self._drop_removed(context)
            growth.begin_segment(context)
        return alerts

    def take_look(
        self, context: Context, picture: Picture, settled: bool, kept: dict[float, Look] | None = None
    ) -> tuple[list[Refused], bool]:
        """Returns the candidates that were turned down, and the `settled` to give with the next look.

        `kept` saves the fingerprints, by time, of looks that may be taken again.
        """
        options = self.options.propose
        with self.stats.timing("track"):
            candidates = growth.follow_look(context, picture)
        # Visual words cost more than all the rest, and may sit out one look where they had nothing to add to the last.
        before = context.history.look_before(picture.time) if settled else None
        words = not (before and (context.tracker.covers(picture.time) or unchanged(before, picture, options)))
        with self.stats.timing("fingerprint"):
            kept = {} if kept is None else kept
            look = kept[picture.time] = kept.get(picture.time) or fingerprint(picture, options, words=words)
        with self.stats.timing("search"):
            candidates += propose(context.clusters, look, options, self.stats)
        with self.stats.timing("verify"):
            outcomes = list(pass_gates(context, look, candidates))
        self.stats.candidates += sum(candidate.strength >= 1 for candidate, _ in outcomes)
        time = round(picture.time, 2)
        refused = [
            Refused(time, tried.entry.reference.id, tried.times[0] / RATE, tried.source, refusal.gate, refusal.reason)
            for tried, refusal in outcomes
            if refusal
        ]
        nearly = any(one.source == "words" and options.near_miss <= one.strength < 1 for one, _ in outcomes)
        return refused, words and not nearly and not any(candidate.gate in UNDECIDED for candidate in refused)

    def report(self, context: Context) -> list[Alert]:
        """Look closely at the open tracks, and give the alerts that are due."""
        self._look_closely(context)
        with self.stats.timing("track"):
            alerts = context.tracker.report(context.history.segments[-1].looks[-1].time, partial(draw, context))
        return self._counted(alerts)

    def close(self, context: Context, reason: EndReason) -> list[Alert]:
        """End the open tracks where the history ends."""
        alerts = self._drop_removed(context)
        if context.history.segments:
            self._look_closely(context, last=True)
        return alerts + context.tracker.close_all(reason, partial(draw, context))

    def _counted(self, alerts: list[Alert]) -> list[Alert]:
        self.stats.matches += sum(alert.kind == "started" for alert in alerts)
        return alerts

    def _look_closely(self, context: Context, *, last: bool = False) -> None:
        if not context.tracker.tracks:
            return
        with self.stats.timing("track"):
            growth.end_segment(context, last=last)
        with self.stats.timing("close"):
            for track in context.tracker.tracks:
                examine(context, track, last=last)
            listen(context)

    def _drop_removed(self, context: Context) -> list[Alert]:
        alerts = context.tracker.drop(context.gone, partial(draw, context))
        for version in (version for track in context.tracker.tracks for version in track.versions):
            version.reference = context.entry(version).reference
        return alerts
