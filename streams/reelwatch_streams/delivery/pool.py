"""Gives each stream a monitor process, and keeps those that are slow or hang apart from the rest."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from reelwatch_streams.delivery.process import MonitorProcess
from reelwatch_streams.delivery.protocol import Forget, Refresh
from reelwatch_streams.delivery.streams import Slot, Stream, Streams
from reelwatch_streams.settings import MonitorSettings

SLOW_SHARE = 0.1
"""A request is slow once it has taken this share of the segment timeout, and a second at least."""
APART_SECONDS = 60
"""How long a stream is kept apart after it was last slow."""


class MonitorPool:
    def __init__(self, settings: MonitorSettings, streams: Streams, on_loss: Callable[[], None]) -> None:
        self._settings, self._streams, self._on_loss = settings, streams, on_loss
        self._slow_seconds = max(1.0, SLOW_SHARE * settings.timeout)
        self._slots = [Slot(self._new_process())]

    async def start(self) -> None:
        """Start the first process. The others start when there are streams for them."""
        await self._slots[0].process.start()

    async def refresh(self) -> None:
        """Have each process take in the whole catalog before its next request. Left alone, it searches meanwhile."""
        for slot in self._slots:
            slot.process.ask_later(Refresh())

    def close(self) -> None:
        for slot in self._slots:
            slot.process.close()

    @asynccontextmanager
    async def turn(self, stream: Stream) -> AsyncIterator[MonitorProcess]:
        """The stream's process, for it alone until the block ends."""
        if stream.slot and stream.slot.apart != stream.apart:
            self.leave(stream)
        slot = stream.slot = stream.slot or self._place(stream.apart)
        await slot.turn.acquire()
        stream.has_turn = True
        try:
            yield slot.process
        finally:
            stream.has_turn = False
            stream.slot.turn.release()  # `keep_apart` may have given it another slot

    def is_slow(self, stream: Stream) -> bool:
        """Whether a request of the stream is slow at this moment."""
        return bool(stream.has_turn and stream.slot and stream.slot.process.busy_seconds > self._slow_seconds)

    async def keep_apart(self, stream: Stream) -> None:
        """Leave a slow stream the process that it occupies. The streams that shared it go on in a new one."""
        stream.apart, stream.slow_at, shared = True, time.monotonic(), stream.slot
        if shared and not shared.apart and self._may_add(apart=True):
            stream.slot = own = Slot(shared.process, apart=True)
            await own.turn.acquire()
            self._slots.append(own)
            shared.process = self._new_process()
            shared.turn.release()

    def rest(self, stream: Stream) -> None:
        """A stream has no more jobs for now. Take back what it no longer needs."""
        state = stream.state
        if stream.apart and not state.hangs.count:
            stream.apart = stream.slow_at is not None and time.monotonic() - stream.slow_at < APART_SECONDS
        if (state.last is None or state.hangs.aside_seconds) and not state.waiting:
            self.leave(stream)

    def leave(self, stream: Stream) -> None:
        slot, stream.slot, stream.loaded_in = stream.slot, None, None
        if slot is None:
            return
        slot.process.ask_later(Forget(stream.name))
        if slot.apart and slot in self._slots and not any(other.slot is slot for other in self._streams):
            self._slots.remove(slot)
            slot.process.close()

    def _place(self, apart: bool) -> Slot:
        load = Counter(stream.slot for stream in self._streams)
        slot = min((slot for slot in self._slots if slot.apart == apart), key=load.__getitem__, default=None)
        if slot is None or (load[slot] and self._may_add(apart=apart)):
            self._slots.append(slot := Slot(self._new_process(), apart))
        return slot

    def _may_add(self, *, apart: bool) -> bool:
        most = max(2, self._settings.processes) if apart else self._settings.processes
        return sum(slot.apart == apart for slot in self._slots) < most

    def _new_process(self) -> MonitorProcess:
        return MonitorProcess(self._settings, self._on_loss)
