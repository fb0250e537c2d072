"""The agents in one process, on in-memory channels."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from faust.types import Message

from reelwatch.sources.locations import TIMEOUT_SECONDS
from reelwatch_streams.app.agents import Agents
from reelwatch_streams.app.faust_hooks import App, EmbeddedApp
from reelwatch_streams.delivery.state import StreamState
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.unmatched import Unmatched
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.publish.feed import feed
from reelwatch_streams.publish.lockstep import Lockstep
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.support.tasks import race
from reelwatch_streams.wire.events import Event
from reelwatch_streams.wire.records import Payload, Record

log = logging.getLogger(__name__)


class MemoryTransport(Transport):
    """Stands in for the topics. It keeps a record only while its stream may look back on it."""

    def __init__(self, app: App, on_event: Callable[[Event], None]) -> None:
        self.segments = app.channel()
        self._app, self._on_event = app, on_event
        self._records: defaultdict[bytes, dict[int, Record]] = defaultdict(dict)
        self._sent = self._saved = self._sending = 0
        self._segments, self._skipped = Counter[bytes](), Counter[bytes]()
        self._progress = asyncio.Event()
        self._in_order = asyncio.Lock()

    async def send(self, payload: Payload) -> None:
        self._sending += 1
        try:
            await self._send(payload)
        finally:
            self._sending -= 1

    async def _send(self, payload: Payload) -> None:
        async with self._in_order:
            key, offset, now = payload.key, self._sent + 1, time.time()
            generation = self._app.consumer_generation_id
            message = Message(
                "", 0, offset, now, 0, payload.headers, key, payload.value, None, generation_id=generation
            )
            self._records[key][offset], self._sent = Record(payload, 0, offset, now), offset
            self._segments[key] += "control" not in payload.headers
            await self.segments.put(await self.segments.decode(message))

    async def drain(self) -> None:
        """Wait until everything that was sent has been dealt with."""
        sent = self._sent
        while self._saved < sent:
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
            records, recent = self._records[state.stream.encode()], {entry.offset for entry in state.recent}
            for offset in [offset for offset in records if offset <= state.offset and offset not in recent]:
                del records[offset]
            if not records:
                del self._records[state.stream.encode()]
            self._saved = max(self._saved, state.offset)
        self._progress.set()

    async def recall(self, state: StreamState) -> dict[int, Record]:
        return self._records[state.stream.encode()]

    async def unread(self, partition: int, position: int | None) -> range:
        return range(position or 1, self._sent + self._sending + 1)

    async def expired(self, partition: int, offset: int) -> bool:
        return False


async def watch(
    sources: Mapping[str, str],
    settings: MonitorSettings,
    metrics: Metrics,
    on_event: Callable[[Event], None],
    stop: asyncio.Event,
    *,
    realtime: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    learn: float | None = None,
) -> bool:
    """Watch sources, given by stream name, until they end or `stop` is set. Returns whether all could be read."""
    app = EmbeddedApp("reelwatch")
    transport = MemoryTransport(app, on_event)
    agents = Agents(app, transport.segments, transport, settings, metrics)
    if settings.explain:
        agents.pipeline.unmatched = Unmatched(on_event)
    lockstep = Lockstep(sources, transport.drain) if learn and not realtime else None
    whole = False

    async def work() -> None:
        nonlocal whole
        await app.start()
        app.flow_control.resume()  # on Kafka, the first rebalance does this
        whole = await feed(
            sources, transport.send, stop, realtime=realtime, timeout=timeout, learn=learn, lockstep=lockstep
        )
        await transport.drain()

    await agents.run(lambda: race(work(), agents.forget_expired()) if learn else work())
    for stream in transport.unseen():
        log.error("%s: none of its segments could be used", stream)
    return whole and not transport.unseen()
