"""The catalog and listing topics as 5bd2bc2 wrote them."""

import asyncio
from pathlib import Path

from reelwatch import Catalog, Monitor
from reelwatch_streams.indexing import ledger
from reelwatch_streams.indexing.follower import update_copy
from tests.harness import invoke, objects
from tests.indexing.topics import broadcast
from tests.released.samples import load_topics

FOLDER = Path(__file__).parent / "catalog_topic"


def test_they_are_listed_from_the_listing_and_matched_against(cluster, tmp_path, monkeypatch):
    load_topics(cluster)
    offsets, decode = [], ledger.decode
    monkeypatch.setattr(ledger, "decode", lambda one, origin: offsets.append(one.offset) or decode(one, origin))
    result = invoke("list", "--json", *cluster.options)
    released = objects((FOLDER / "list.jsonl").read_text())
    assert objects(result.stdout) == [one | {"format": 1} for one in released] and not result.stderr
    assert offsets == [7, 8, 9, 10, 11]

    asyncio.run(update_copy(cluster.settings, tmp_path / "copy"))
    assert invoke("list", "--json", "--data", tmp_path / "copy").stdout == result.stdout
    with Catalog(tmp_path / "copy") as catalog:
        monitor, segments = Monitor(catalog), broadcast(tmp_path)
        alerts = [alert for segment in segments for alert in monitor.process(segment)] + monitor.end(segments[0].stream)
    matches = [alert.match for alert in alerts if alert.kind == "ended"]
    assert [(match.reference, round(match.stream_end)) for match in matches] == [("café", 6), ("replaced", 24)]

    cluster.run("remove", "café")
    keys = [record.key for record in cluster.records("catalog")]
    assert keys[-2:] == [keys[2], keys[1]]  # compaction compares the bytes
