"""Monitor processes that die or hang in mid-match."""

import asyncio
import signal

from msgspec.structs import replace

from reelwatch.model.segment import End, Segment
from reelwatch_streams.delivery import pool, silence, window
from reelwatch_streams.wire.records import Record, encode
from tests.delivery.running import Run, intercept, named, story, undisturbed


def interleaved(*streams):
    return [item for items in zip(*streams, strict=True) for item in items]


def signalling(signals):
    """Sends the process a signal, once, before each of these streams' segments."""

    def meddle(child, request):
        if isinstance(request, Segment) and (number := signals.pop((request.stream, request.sequence), None)):
            child.send_signal(number)
            meddle.child = child

    return meddle


def test_a_process_that_dies_is_replaced_and_no_alert_changes(demo_catalog, channel_one, monkeypatch):
    a, b = named(channel_one, "a", end=True), named(channel_one, "b", end=True)
    both, stale = interleaved(a, b), End("a", "earlier", "stream_interrupted")
    intercept(monkeypatch, signalling({("b", 5): signal.SIGKILL, ("a", 13): signal.SIGSEGV}))
    run = Run(demo_catalog, lambda run: run.send([*both[:10], both[8], both[2], stale, *both[10:]]))
    assert [run.alerts("a"), run.alerts("b")] == [undisturbed(demo_catalog, a), undisturbed(demo_catalog, b)]
    assert story(run.events, "a") == [("up", 0), "reference_ended", "reference_ended", ("down", "ended", 40)]
    assert run.transport.causes == []
    assert run.metrics.registry.get_sample_value("reelwatch_monitor_restarts_total") == 2


def test_a_process_that_hangs_is_replaced_and_only_its_segment_is_lost(demo_catalog, channel_one, monkeypatch):
    a, b = named(channel_one, "a", end=True), named(channel_one, "b", end=True)
    intercept(monkeypatch, signalling({("a", 5): signal.SIGSTOP}))
    run = Run(demo_catalog, lambda run: run.send(interleaved(a, b)), timeout=3)
    assert run.transport.causes == ["the monitor process gave no answer in 3 s"]
    assert run.alerts("a") == undisturbed(demo_catalog, a[:5] + a[6:])
    assert run.alerts("b") == undisturbed(demo_catalog, b)


def test_a_hanging_stream_holds_back_only_itself_and_the_acknowledgements_of_its_partition(
    demo_catalog, channel_one, monkeypatch
):
    """All share one process, and the hanging stream's records alone would fill the window and the bytes held."""
    hung, beside, elsewhere = (named(channel_one, name, end=True) for name in ("hung", "beside", "elsewhere"))
    intercept(monkeypatch, meddle := signalling({("hung", 5): signal.SIGSTOP}))
    monkeypatch.setattr(pool, "SLOW_SHARE", 0)
    monkeypatch.setattr(window, "HELD_BYTES", 8 * len(hung[0].data))
    monkeypatch.setattr(window, "PARKED_BYTES", 2 * len(hung[0].data))
    items = [*beside[:5], *hung, *interleaved(beside[5:], elsewhere[:16]), *elsewhere[16:]]
    records = [Record(encode(item), int(item.stream == "elsewhere"), n, 1.0) for n, item in enumerate(items)]
    acknowledged, offsets = ([], []), [[r.offset for r in records if r.partition == number] for number in (0, 1)]

    async def recall(stream, partition, offsets):
        return {offset: records[offset] for offset in offsets}

    async def script(run):
        run.transport.recall = recall
        for record in records:

            async def ack(record=record):
                acknowledged[record.partition].append(record.offset)

            await run.agents.pipeline.submit(record, ack)
        await run.until(lambda: acknowledged[1] == offsets[1] and run.state("beside").last is None)
        assert run.alerts("beside") == undisturbed(demo_catalog, beside)
        assert acknowledged[0] == list(range(10))
        meddle.child.send_signal(signal.SIGCONT)
        await run.agents.pipeline.finish()

    run = Run(demo_catalog, script, timeout=600)
    assert list(acknowledged) == offsets
    assert run.alerts("hung") == undisturbed(demo_catalog, hung)


def test_a_stream_that_keeps_hanging_is_set_aside_for_longer_each_time(demo_catalog, channel_one, monkeypatch):
    asked = []

    def hang(child, request):
        if isinstance(request, Segment):
            asked.append(request.sequence)
            if request.sequence in (5, 6, 10):
                raise TimeoutError  # as the socket does

    async def script(run):
        items = named(channel_one, "s", end=True)
        await run.play(items[:8])
        assert story(run.events, "s")[-1] == ("gap", "set_aside", 14, 16)
        assert run.metrics.registry.get_sample_value("reelwatch_stream_up", {"stream": "s"}) == 0
        await run.play(items[8:])

    intercept(monkeypatch, hang)
    run = Run(demo_catalog, script, timeout=3)
    assert asked == [0, 1, 2, 3, 4, 5, 6, 10, 17, 18, 19]
    assert story(run.events, "s") == [
        ("up", 0),
        "stream_interrupted",
        ("gap", "undecodable", 10, 14),
        ("gap", "set_aside", 14, 16),
        ("gap", "set_aside", 16, 34),
        ("down", "ended", 40),
    ]


def test_silence_waits_for_the_catalog_and_a_successor_tells_it_the_same(demo_catalog, channel_one, monkeypatch):
    monkeypatch.setattr(silence, "SEGMENTS", 0)
    monkeypatch.setattr(silence, "CHECK_SECONDS", 0.05)
    items, current, probes = named(channel_one, "s"), asyncio.Event(), []

    async def script(run):
        async def unread(*where, honest=run.transport.unread):
            probes.append(where)
            return await honest(*where)

        await run.send(items[:5])
        await run.until(lambda: run.metrics.registry.get_sample_value("reelwatch_segments_total") == 5)
        run.agents.catalog_current, run.transport.unread = current.wait, unread
        await run.send(items[5:6])
        await run.until(lambda: len(probes) > 3)  # the stream's time has run out
        assert story(run.events, "s") == [("up", 0)]
        current.set()

        await run.until(lambda: run.state("s").last is None)
        assert story(run.events, "s") == [("up", 0), "stream_interrupted", ("down", "silence", 12)]
        told, (verdict,) = run.events[-2:], [state for state in run.transport.states if state.silent]
        run.events.clear()
        await run.agents.pipeline.release()
        run.transport.recall = recall
        await run.take_over(replace(verdict, revision=run.state("s").revised().revision))
        await run.play(items[6:7])
        assert run.events[:2] == told and run.events[2]["type"] == "reelwatch.stream.up"

    async def recall(stream, partition, offsets):
        return {offset: Record(encode(items[offset - 1]), 0, offset, 0.0) for offset in offsets}

    Run(demo_catalog, script, silence=1)
