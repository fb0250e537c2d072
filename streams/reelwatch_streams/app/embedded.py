"""The agents in one process, on in-memory channels."""

import asyncio
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from faust.types import Message

from reelwatch_streams.app.agents import Agents
from reelwatch_streams.app.faust_hooks import App, EmbeddedApp
from reelwatch_streams.app.unreported import Unreported
from reelwatch_streams.delivery.commit import COMMIT_RECORDS
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.unmatched import Unmatched
from reelwatch_streams.delivery.window import HELD_BYTES
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.publish.feed import Done, Outlet, Reading
from reelwatch_streams.publish.lineup import Lineup, Steer
from reelwatch_streams.publish.lockstep import Lockstep
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import race
from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.records import Payload, Record
from reelwatch_streams.wire.stream_state import StreamState

log = logging.getLogger(__name__)

MAX_UNSAVED = 2 * COMMIT_RECORDS
"""Of one stream. With fewer, a recording would have to wait for each commit to be due."""


class MemoryTransport(Transport):
    """Stands in for the topics. It keeps a record only while its stream may look back on it."""

    def __init__(self, app: App, on_event: Callable[[Event], None]) -> None:
        self.segments = app.channel()
        self._app, self._on_event = app, on_event
        self._records: defaultdict[bytes, dict[int, Record]] = defaultdict(dict)
        self._unsaved: defaultdict[bytes, deque[Record]] = defaultdict(deque)
        """By stream, in order: the records that no saved state covers yet."""
        self._unreported = Unreported()
        self._sent = self._sending = 0
        self._segments, self._skipped = Counter[bytes](), Counter[bytes]()
        self._progress = asyncio.Event()
        self._in_order = asyncio.Lock()

    async def send(self, payload: Payload, done: Done | None = None) -> None:
        """A stream that is far behind holds up its own source, and no other."""
        await self._until(lambda: self._has_room(payload.key))
        self._sending += 1
        try:
            await self._send(payload, done)
        finally:
            self._sending -= 1

    def _has_room(self, key: bytes) -> bool:
        unsaved = self._unsaved.get(key, ())
        return len(unsaved) < MAX_UNSAVED and sum(len(record.payload.value) for record in unsaved) < HELD_BYTES

    async def _send(self, payload: Payload, done: Done | None) -> None:
        async with self._in_order:
            key, offset, now = payload.key, self._sent + 1, time.time()
            generation = self._app.consumer_generation_id
            message = Message(
                "", 0, offset, now, 0, payload.headers, key, payload.value, None, generation_id=generation
            )
            self._records[key][offset] = record = Record(payload, 0, offset, now)
            self._unsaved[key].append(record)
            if done:
                self._unreported.add(record, done)
            self._sent = offset
            self._segments[key] += "control" not in payload.headers
            await self.segments.put(await self.segments.decode(message))

    async def drain(self) -> None:
        """Wait until everything that was sent has been dealt with."""
        sent = self._sent
        await self._until(lambda: all(unsaved[0].offset > sent for unsaved in self._unsaved.values()))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._progress.clear()
            await self._progress.wait()

    def unseen(self) -> list[str]:
        """The streams of which every segment was skipped."""
        return [key.decode() for key, skipped in self._skipped.items() if skipped >= self._segments[key]]

    async def alert(self, stream: str, events: Sequence[Event]) -> None:
        for event in events:
            self._on_event(event)

    async def dead_letter(self, record: Record, cause: str) -> None:
        self._skipped[record.payload.key] += 1
        sequence = record.payload.headers.get("sequence", b"?").decode()
        log.warning("%s: skipped segment %s: %s", record.payload.key.decode(), sequence, cause)

    async def save(self, states: Collection[StreamState]) -> None:
        for state in states:
            self._unreported.settle(state)
            key, recent = state.stream.encode(), {entry.offset for entry in state.recent}
            records, unsaved = self._records[key], self._unsaved[key]
            for offset in [offset for offset in records if offset <= state.offset and offset not in recent]:
                del records[offset]
            while unsaved and unsaved[0].offset <= state.offset:
                unsaved.popleft()
            if not records:
                del self._records[key]
            if not unsaved:
                del self._unsaved[key]
        self._progress.set()

    async def recall(self, stream: str, partition: int, offsets: Sequence[int]) -> dict[int, Record]:
        records = self._records.get(stream.encode(), {})
        return {offset: records[offset] for offset in offsets if offset in records}

    async def unread(self, partition: int, position: int | None) -> range:
        return range(position or 1, self._sent + self._sending + 1)

    async def expired(self, partition: int, offset: int) -> bool:
        return False


async def watch(
    steer: Steer,
    settings: MonitorSettings,
    metrics: Metrics,
    on_event: Callable[[Event], None],
    stop: asyncio.Event,
    reading: Reading,
) -> bool:
    """Watch streams until `steer` returns or `stop` is set. Returns whether all could be read."""
    app = EmbeddedApp("reelwatch")
    transport = MemoryTransport(app, on_event)
    agents = Agents(app, transport.segments, transport, settings, metrics)
    if settings.explain:
        agents.pipeline.committer.unmatched = Unmatched(on_event)

    async def settle(*, final: bool = False) -> None:
        await transport.drain()
        await agents.pipeline.catch_up(final=final)

    lockstep = Lockstep(settle) if reading.learn and not reading.realtime else None
    whole = False

    async def work() -> None:
        nonlocal whole
        await app.start()
        app.flow_control.resume()  # on Kafka, the first rebalance does this
        whole = await Lineup(reading, Outlet(transport.send, lockstep=lockstep)).run(steer, stop)
        await settle(final=True)

    try:
        await agents.run(lambda: race(work(), agents.forget_expired()) if reading.learn else work())
    except Exception as error:
        with suppress(Exception):  # the first failure is the one to report, and it may have been in writing events
            await agents.pipeline.abort(str(error) or repr(error))
        raise
    for stream in transport.unseen():
        log.error("%s: none of its segments could be used", stream)
    return whole and not transport.unseen()
