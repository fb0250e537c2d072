"""The state and dead-letter topics, on the real broker."""

import asyncio
import random
from dataclasses import replace

from reelwatch_streams.app.worker import WorkerApp
from reelwatch_streams.delivery.kafka_transport import KafkaTransport
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.wire.records import Payload, Record
from reelwatch_streams.wire.state_records import encode_state
from reelwatch_streams.wire.stream_state import StreamState


def with_transport(cluster, work):
    async def run():
        await prepare_topics(cluster.settings)
        app = WorkerApp(cluster.settings, 6)
        try:
            return await work(KafkaTransport(app, cluster.settings))
        finally:
            await app.producer.stop()

    return asyncio.run(run())


def test_large_states_are_saved_and_an_older_one_written_later_does_not_replace_a_newer(cluster):
    old = StreamState("s", 0, 0, 5.0, snapshot=random.Random(1).randbytes(900_000), revision=(1, 0))
    new = old.after(Record(Payload(b"s", b"", {}), 0, 1, 5.0))
    others = {f"s{n}": StreamState(f"s{n}", 0, 0, 5.0, snapshot=old.snapshot) for n in range(20)}

    async def work(transport):
        await transport.save([new, *others.values()])
        zombie = KafkaTransport(transport._app, cluster.settings)
        await zombie.save([old.revised(silent=True)])
        return await transport.load(), await transport.load()

    assert with_transport(cluster, work) == ({"s": new} | others, {})
    assert len({record.key for record in cluster.records("state")}) == 22, "compaction would keep only the later one"


def test_junk_and_other_groups_states_are_passed_over(cluster, caplog):
    state = StreamState("s", 0, 7, 5.0)
    ours = encode_state(state, cluster.settings.group, "w")
    theirs = encode_state(StreamState("t", 0, 7, 5.0), f"{cluster.settings.group}-2", "w")
    foreign = [
        theirs,
        replace(theirs, headers={"format": b"9"}),
        Payload(b"\xff", b"junk", {}),
        replace(ours, value=None),
    ]
    junk = [replace(ours, value=b"junk"), replace(ours, headers={"format": b"9"}), replace(ours, headers={})]

    async def work(transport):
        await asyncio.to_thread(cluster.send, "state", [*foreign, ours, *junk])
        return await transport.load()

    assert with_transport(cluster, work) == {"s": state}
    assert "passed over 3 unreadable records" in caplog.text and "offset 5" in caplog.text


def test_a_dead_letter_that_is_too_large_goes_without_its_video(cluster):
    cluster.create("dead-letters", 1, {"max.message.bytes": "10000"})
    record = Record(Payload(b"s", random.Random(1).randbytes(20_000), {}), 3, 7, 5.0)
    with_transport(cluster, lambda transport: transport.dead_letter(record, "not a video"))
    (letter,) = cluster.records("dead-letters")
    assert (letter.key, letter.value, dict(letter.headers)["dead-letter-omitted-bytes"]) == (b"s", b"", b"20000")
