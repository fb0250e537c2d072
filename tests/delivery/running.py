"""The embedded agents with real monitor processes, driven record by record."""

import asyncio
from dataclasses import replace

from reelwatch import Catalog, Monitor
from reelwatch.model.segment import End
from reelwatch_streams.app.agents import Agents
from reelwatch_streams.app.embedded import MemoryTransport
from reelwatch_streams.app.faust_hooks import EmbeddedApp
from reelwatch_streams.delivery.process import MonitorProcess
from reelwatch_streams.ops.metrics import Metrics
from reelwatch_streams.settings import MonitorSettings
from reelwatch_streams.wire.events import to_event
from reelwatch_streams.wire.records import encode
from tests.harness import PATIENCE


class Recording(MemoryTransport):
    """It also keeps the states and the causes of dead letters."""

    def __init__(self, app, on_event):
        super().__init__(app, on_event)
        self.states, self.causes = [], []

    async def save(self, states):
        self.states += states
        await super().save(states)

    async def dead_letter(self, record, cause):
        self.causes.append(cause)
        await super().dead_letter(record, cause)


class Run:
    """Runs `script(run)` to its end, with one monitor process."""

    def __init__(self, data, script, **settings):
        self.events, self.metrics = [], Metrics(data)

        async def main():
            app = EmbeddedApp("test")
            self.transport = Recording(app, self.events.append)
            options = MonitorSettings(data, 1, **settings)
            self.agents = Agents(app, self.transport.segments, self.transport, options, self.metrics)

            async def work():
                await app.start()
                app.flow_control.resume()
                await script(self)
                await self.transport.drain()

            await asyncio.wait_for(self.agents.run(work), PATIENCE)

        asyncio.run(main())

    async def send(self, items):
        for item in items:
            await self.transport.send(encode(item))

    async def play(self, items):
        await self.send(items)
        await self.transport.drain()

    async def until(self, condition):
        while not condition():
            await asyncio.sleep(0.02)

    def state(self, stream):
        return next(state for state in reversed(self.transport.states) if state.stream == stream)

    async def take_over(self, state):
        """Go on as if another worker had saved this state."""
        await self.agents.pipeline.assign({state.stream: state}, [0])

    def alerts(self, stream):
        return [event for event in self.events if event["data"]["stream"] == stream and "match_id" in event["data"]]


def named(segments, stream, *, end=False):
    items = [replace(segment, stream=stream, epoch="e") for segment in segments]
    return items + [End(stream, "e", "stream_ended")] * end


def undisturbed(data, items):
    """The alerts that the library alone gives."""
    with Catalog(data) as catalog:
        monitor = Monitor(catalog)
        return [to_event(alert) for item in items for alert in monitor.take(item)]


def intercept(monkeypatch, meddle):
    """Call `meddle(child, request)` as each request goes to a monitor process. It may return another request."""
    honest = MonitorProcess._round_trip
    monkeypatch.setattr(
        MonitorProcess, "_round_trip", lambda self, request: honest(self, meddle(self._child, request) or request)
    )


def story(events, stream):
    """A stream's notices with their reasons and times, and the reasons for which its matches ended."""
    lines = []
    for event in (event for event in events if event["data"]["stream"] == stream):
        (family, kind), data = event["type"].split(".")[1:], event["data"]
        if family == "stream":
            fields = (data.get(name) for name in ("reason", "stream_start", "stream_end"))
            lines.append((kind, *(round(f, 1) if isinstance(f, float) else f for f in fields if f is not None)))
        elif kind == "ended":
            lines.append(data["reason"])
    return lines
