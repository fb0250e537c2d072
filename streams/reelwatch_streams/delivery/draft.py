"""A stream's next state while it is worked out, with the events that lead to it. Here every started match ends."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from reelwatch.model.alert import Alert
from reelwatch_streams.delivery import watch_log
from reelwatch_streams.delivery.job import Outcome
from reelwatch_streams.wire.events import to_ended, to_event
from reelwatch_streams.wire.notices import DownReason, GapReason, Notice
from reelwatch_streams.wire.stream_state import StreamState, WatchLog


class Draft:
    """It needs no monitor process, and nothing that it holds takes effect before `finish`."""

    def __init__(self, state: StreamState) -> None:
        self.state, self.outcome = state, Outcome()

    def change(self, **fields: Any) -> None:
        self.state = replace(self.state, **fields)

    def note(self, log: WatchLog, notices: Iterable[Notice] = ()) -> None:
        self.change(watch_log=log)
        self.outcome.events += map(to_event, notices)

    def lose(self, reason: GapReason, cause: str | None, start: float | None = None) -> None:
        self.note(watch_log.lose(self.state.watch_log, reason, cause, start))

    def report(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            event, id = to_event(alert), alert.match.match_id
            others = {other: latest for other, latest in (self.state.open_matches or {}).items() if other != id}
            self.change(open_matches=others if alert.kind == "ended" else others | {id: event})
            self.outcome.alerts.append(alert)
            self.outcome.events.append(event)

    def start_afresh(self, cause: str) -> None:
        """Give up the snapshot. Its matches end as they were last reported, and the time since then is a gap."""
        state, log = self.state, self.state.watch_log
        if latest := list((state.open_matches or {}).values()):
            now = log.placement.end if log.placement else max(event["data"]["detected_at"] for event in latest)
            self.outcome.events += [to_ended(event, now, watch_log.wall_time(log.placement, now)) for event in latest]
            reported = min(event["data"]["stream_end"] for event in latest)
            self.note(log, watch_log.forgotten(log, state.stream, reported, cause, state.timestamp))
        self.change(snapshot=None, recent=(), open_matches={}, waiting=False)

    def go_down(self, reason: DownReason, cause: str | None) -> None:
        """Whatever matches the monitor has not ended by now end first, unless it is waiting."""
        if self.state.open_matches and not self.state.waiting:
            self.start_afresh(cause or "the monitor left a match open")
        state = self.state
        self.note(*watch_log.close(state.watch_log, state.stream, reason, cause, state.timestamp))
        self.change(last=None)
        self.let_go()

    def let_go(self) -> None:
        """Keep of a stream that has stopped only what it needs to go on."""
        if not (state := self.state).waiting:
            over = state.last is None and state.watch_log.sequence is None
            self.change(snapshot=None if over else state.snapshot, recent=())

    def finish(self) -> Outcome:
        self.outcome.state = self.state
        return self.outcome
