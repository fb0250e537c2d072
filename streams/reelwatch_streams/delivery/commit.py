"""Writes what came of records, in the order that makes delivery at least once."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from reelwatch.model.updates import Update
from reelwatch_streams.delivery.job import Ack, Finished, Outcome, Receipt
from reelwatch_streams.delivery.transport import Transport
from reelwatch_streams.delivery.unmatched import Unmatched
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.wire.records import Record

COMMIT_SECONDS = 0.5
COMMIT_RECORDS = 32
"""Outcomes with nothing to tell gather for this long, or until there are this many."""

Learn = Callable[[Sequence[Update]], Awaitable[None]]


class Committer:
    def __init__(self, transport: Transport, metrics: Metrics, learn: Learn, on_progress: Callable[[], None]) -> None:
        self.unmatched: Unmatched | None = None
        """Set this to be told of the stretches that did not match."""
        self._transport, self._metrics, self._learn, self._on_progress = transport, metrics, learn, on_progress
        self._finished: list[tuple[Outcome, Receipt | None]] = []
        self._receipts: defaultdict[int, deque[Receipt]] = defaultdict(deque)
        """By partition, in the order that the records came."""
        self._dead_letters = 0
        self._wanted, self._urgent, self._committed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @property
    def full(self) -> bool:
        """Writing has fallen behind, so no more records should be let in. A dead letter still holds its video."""
        return len(self._finished) >= 2 * COMMIT_RECORDS or self._dead_letters > 0

    def expect(self, record: Record, ack: Ack) -> Receipt:
        """Call in the order that the records came."""
        self._receipts[record.partition].append(receipt := Receipt(ack, record.timestamp))
        self._metrics.health.begun()
        return receipt

    def add(self, outcome: Outcome, receipt: Receipt | None = None, *, urgent: bool = False) -> None:
        """Call in the order of each stream's records."""
        self._finished.append((outcome, receipt))
        self._dead_letters += outcome.dead_letter is not None
        self._wanted.set()
        if not _has_news(outcome):
            self._count(outcome, receipt)
        if urgent or _has_news(outcome) or len(self._finished) >= COMMIT_RECORDS:
            self._urgent.set()

    async def flush(self) -> None:
        """Wait until all that was added has been written."""
        self._wanted.set()
        self._urgent.set()
        await self._committed.wait()

    def give_up_receipts(self) -> None:
        """The records that are still unacknowledged will be read again, here or by another worker."""
        for receipts in self._receipts.values():
            for _ in receipts:
                self._metrics.health.finished()
        self._receipts.clear()

    async def run(self) -> None:
        """Commit until cancelled. A failed write raises, and leaves its records unacknowledged."""
        while True:
            await self._wanted.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(COMMIT_SECONDS):
                    await self._urgent.wait()
            self._wanted.clear()
            self._urgent.clear()
            finished, self._finished = self._finished, []
            committed, self._committed = self._committed, asyncio.Event()
            self._on_progress()
            await self._commit(finished)
            committed.set()

    async def _commit(self, finished: Finished) -> None:
        """Each step begins once the one before is safe. After a crash between two, the earlier ones are repeated."""
        # 1. The events and dead letters.
        await self._tell(finished)

        # 2. What was learned.
        if learned := [update for outcome, _ in finished for update in outcome.learned]:
            await self._learn(learned)

        # 3. Each stream's latest state. From here on, a record that is read again is passed over.
        states = {outcome.state.stream: outcome.state for outcome, _ in finished if outcome.state}
        await self._transport.save(states.values())

        # 4. The commit. Faust would commit past a record that is not acknowledged, so each partition goes in order.
        for _, receipt in finished:
            if receipt:
                receipt.safe = True
        for receipts in list(self._receipts.values()):
            while receipts and receipts[0].safe:
                await receipts.popleft().ack()
                self._metrics.health.finished()

    async def tell_the_rest(self) -> None:
        """Once `run` has ended: write the events that it had not got to."""
        finished, self._finished = self._finished, []
        await self._tell(finished)

    async def _tell(self, finished: Finished) -> None:
        for outcome, receipt in finished:
            if outcome.state and self.unmatched:
                self.unmatched.take(outcome.state.stream, outcome.explanation, outcome.alerts)
            if outcome.state and outcome.events:
                await self._transport.alert(outcome.state.stream, outcome.events)
            if outcome.dead_letter:
                await self._transport.dead_letter(*outcome.dead_letter)
                self._dead_letters -= 1
                self._on_progress()
            if _has_news(outcome):
                self._count(outcome, receipt)

    def _count(self, outcome: Outcome, receipt: Receipt | None) -> None:
        metrics = self._metrics
        metrics.count_work(outcome.stats)
        for event in outcome.events:
            metrics.count_event(event)
        if outcome.dead_letter:
            metrics.dead_letters.inc()
        if outcome.skipped:
            metrics.skipped.inc()
        if receipt:
            metrics.lag.observe(max(0.0, time.time() - receipt.timestamp))


def _has_news(outcome: Outcome) -> bool:
    return bool(outcome.events or outcome.dead_letter)
