"""The catalog and listing topics as 5bd2bc2 wrote them."""

import asyncio
import base64
import gzip
import hashlib
from pathlib import Path

from reelwatch import Catalog, Monitor
from reelwatch.index.codebook import Codebooks
from reelwatch_streams.indexing import ledger
from reelwatch_streams.indexing.follower import update_copy
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.wire.records import Payload
from tests.harness import invoke, objects
from tests.indexing.topics import broadcast

FOLDER = Path(__file__).parent / "catalog_topic"


def load(cluster):
    asyncio.run(prepare_topics(cluster.settings))
    codebooks = Codebooks.default().to_bytes()
    for row in objects(gzip.decompress((FOLDER / "records.jsonl.gz").read_bytes())):
        if "sha256" in row:
            assert hashlib.sha256(codebooks).hexdigest() == row["sha256"], "keep the old default codebook for this test"
        value = codebooks if "sha256" in row else row["value"] and base64.b64decode(row["value"])
        headers = {name: text.encode() for name, text in row["headers"].items()}
        cluster.send(row["topic"], [Payload(row["key"].encode(), value, headers)])


def test_they_are_listed_from_the_listing_and_matched_against(cluster, tmp_path, monkeypatch):
    load(cluster)
    offsets, decode = [], ledger.decode
    monkeypatch.setattr(ledger, "decode", lambda one, origin: offsets.append(one.offset) or decode(one, origin))
    result = invoke("list", "--json", *cluster.options)
    assert objects(result.stdout) == objects((FOLDER / "list.jsonl").read_text()) and not result.stderr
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
