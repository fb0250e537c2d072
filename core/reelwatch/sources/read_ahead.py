"""Reads a source on a thread of its own, since pushed video does not wait for a reader that is busy."""

import logging
from collections import deque
from collections.abc import Iterator
from threading import Condition, Event, Thread

from reelwatch.model.segment import Segment
from reelwatch.sources.outages import Outage

log = logging.getLogger(__name__)

READ_AHEAD_BYTES = 128 << 20


def read_ahead(
    items: Iterator[Segment | Outage], stop: Event, *, can_wait: bool, patience: float | None, silence: Outage
) -> Iterator[Segment | Outage]:
    """The same items, and `silence` when there has been none for `patience` seconds. Sets `stop` when it is closed.

    With READ_AHEAD_BYTES unread, a source that can wait does. Any other loses its oldest segments, which leaves a gap.
    """
    unread: deque[Segment | Outage | Exception | None] = deque()
    changed = Condition()
    size = 0

    def take() -> Segment | Outage | Exception | None:
        nonlocal size
        item = unread.popleft()
        size -= len(item.data) if isinstance(item, Segment) else 0
        changed.notify_all()
        return item

    def put(item: Segment | Outage | Exception | None) -> None:
        nonlocal size
        with changed:
            changed.wait_for(lambda: not can_wait or size < READ_AHEAD_BYTES or stop.is_set())
            while size >= READ_AHEAD_BYTES:
                if isinstance(lost := take(), Segment):
                    log.warning("%s: too far behind; segment %d goes unwatched", lost.stream, lost.sequence)
            unread.append(item)
            size += len(item.data) if isinstance(item, Segment) else 0
            changed.notify_all()

    def work() -> None:
        try:
            for item in items:
                put(item)
            put(None)
        except Exception as error:
            put(error)

    Thread(target=work, name="receiver", daemon=True).start()
    try:
        item: Segment | Outage | Exception | None = None
        while True:
            with changed:
                item = take() if changed.wait_for(lambda: unread, None if item is silence else patience) else silence
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        with changed:
            stop.set()
            unread.clear()
            size = 0
            changed.notify_all()
