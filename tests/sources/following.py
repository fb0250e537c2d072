"""Follows sources side by side, and says what the monitor would make of their segments."""

import os
from contextlib import contextmanager
from threading import Event, Thread

from reelwatch.sources.follow import follow_source, read_segments
from reelwatch.sources.outages import Outage
from reelwatch.video.clock import Clock
from reelwatch.video.footage import screen
from tests.harness import until


class Following:
    """What a source has given so far."""

    def __init__(self, source, timeout=15):
        self.items, self._stop = [], Event()
        self._thread = Thread(target=self._follow, args=(source, timeout), daemon=True)
        self._thread.start()

    def _follow(self, source, timeout):
        for item in follow_source(source, timeout=timeout, stop=self._stop):
            self.items.append(item)

    @property
    def finished(self):
        return not self._thread.is_alive()

    @property
    def segments(self):
        return [item for item in self.items if not isinstance(item, Outage)]

    def until_down(self):
        return until(lambda: next((item.cause for item in self.items[-1:] if isinstance(item, Outage)), None))

    def until_up(self, segments=2):
        until(lambda: sum(not isinstance(item, Outage) for item in self.items[-segments:]) == segments)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()


def placed(segments):
    """(start, seconds unseen before it, duration) of each segment."""
    clock, places = Clock("run"), []
    for segment in segments:
        screening = screen(segment.data, segment.run_up)
        places.append(tuple(round(value, 2) for value in (*clock.place(segment, screening), screening.duration)))
    return places


@contextmanager
def stdin(descriptor):
    kept = os.dup(0)
    os.dup2(descriptor, 0)
    try:
        yield
    finally:
        os.dup2(kept, 0)
        os.close(kept)


def piped(path):
    with path.open("rb") as file, stdin(file.fileno()):
        return list(read_segments("-"))
