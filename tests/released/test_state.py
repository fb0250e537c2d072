"""A worker takes over the open matches of one of commit 5bd2bc2."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from reelwatch import Catalog
from reelwatch.model.segment import End
from reelwatch_streams.delivery.protocol import Restore
from reelwatch_streams.wire.records import Payload, Record, encode
from reelwatch_streams.wire.state_records import decode_state
from tests.delivery.running import Run, intercept, named

FOLDER = Path(__file__).parent / "state"
_, STARTED = json.loads((FOLDER / "events.json").read_text())


@pytest.fixture
def take_over(demo_catalog, channel_one):
    """Go on from the released state with some of the stream's records, and return how the match ended."""
    with Catalog(demo_catalog) as catalog:
        (version,) = [one.version for one in catalog.references() if one.id == STARTED["subject"]]
    states = []
    for saved in json.loads((FOLDER / "records.json").read_text()):
        # A version is a digest of the file, which another build of the encoder writes differently.
        value = saved["value"].replace(STARTED["data"]["reference_version"], version)
        headers = {name: text.encode() for name, text in saved["headers"].items()}
        states.append(
            decode_state(Payload(saved["key"].encode(), value.encode(), headers), json.loads(saved["key"])[0])
        )
    state = max(states, key=lambda state: state.age)
    items = named(
        [replace(one, wall_time=1_772_366_400 + one.start) for one in channel_one[:10]], state.stream, end=True
    )
    records = [Record(encode(item), 0, offset, state.timestamp) for offset, item in enumerate(items)]

    async def recall(stream, partition, offsets):
        return {offset: records[offset] for offset in offsets}

    async def ack():
        pass

    def take_over(records):
        async def script(run):
            run.transport.recall = recall
            await run.take_over(state)
            for record in records:
                await run.agents.pipeline.submit(record, ack)
            await run.agents.pipeline.finish()

        (ended,) = Run(demo_catalog, script).alerts(state.stream)
        assert ended["id"] == f"{STARTED['data']['match_id']}.ended"
        return ended["data"]

    take_over.records = records
    return take_over


def test_an_open_match_goes_on_to_its_end(take_over):
    match = take_over(take_over.records)
    assert (match["stream_start"], match["stream_end"]) == pytest.approx((5, 15), abs=0.2)
    assert match["reason"] == "reference_ended" and match["evidence"]


def test_it_ends_even_if_the_monitor_fails_to_end_it(take_over, monkeypatch):
    intercept(monkeypatch, lambda _, request: Restore(request.stream, b"junk") if isinstance(request, End) else None)
    match = take_over(take_over.records[-1:])
    assert match["stream_start"] == STARTED["data"]["stream_start"] and 10 <= match["stream_end"] <= 12
    assert match["reason"] == "stream_interrupted"
