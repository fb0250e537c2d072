"""Says when `watch` is done with a record, so that a run which is killed leaves the rest to the next."""

from collections import defaultdict, deque

from reelwatch_streams.publish.feed import Done
from reelwatch_streams.wire.records import Record
from reelwatch_streams.wire.stream_state import StreamState


class Unreported:
    """A record is done with once it is monitored, and all that it shows of an open match has been printed."""

    def __init__(self) -> None:
        self._waiting: defaultdict[bytes, deque[tuple[int, float, Done]]] = defaultdict(deque)
        """By stream, in order: each record's offset and stream time."""

    def add(self, record: Record, done: Done) -> None:
        self._waiting[record.payload.key].append((record.offset, float(record.payload.headers.get("start", 0)), done))

    def settle(self, state: StreamState) -> None:
        """Call once the events that led to `state` are printed."""
        key = state.stream.encode()
        waiting = self._waiting[key]
        reported = min((event["data"]["stream_end"] for event in (state.open_matches or {}).values()), default=None)
        while waiting and waiting[0][0] <= state.offset:
            if reported is not None and (len(waiting) == 1 or waiting[1][1] > reported):
                break
            waiting.popleft()[2]()
        if not waiting:
            del self._waiting[key]
