"""Putting the released samples where a test can use them."""

import asyncio
import base64
import gzip
import hashlib
import shutil
import zlib
from pathlib import Path

from reelwatch.index.codebook import Codebooks
from reelwatch_streams.kafka.topics import prepare_topics
from reelwatch_streams.wire.records import Payload
from tests.harness import objects

FOLDER = Path(__file__).parent
_CAFE = "01790c781bc52d70"


def unpack_folder(parent):
    shutil.unpack_archive(FOLDER / "catalog_folder" / "catalog.tar.xz", parent, filter="data")
    return parent / "catalog"


def load_topics(cluster, version=_CAFE):
    """`version` is the one that the reference `café` is given."""

    def revised(data):
        return data.replace(_CAFE.encode(), version.encode())

    asyncio.run(prepare_topics(cluster.settings))
    codebooks = Codebooks.default().to_bytes()
    for row in objects(gzip.decompress((FOLDER / "catalog_topic" / "records.jsonl.gz").read_bytes())):
        if "sha256" in row:
            assert hashlib.sha256(codebooks).hexdigest() == row["sha256"], "keep the old default codebook for this test"
        value = codebooks if "sha256" in row else row["value"] and revised(base64.b64decode(row["value"]))
        if row["key"] == "listing" and version != _CAFE:
            value = zlib.compress(revised(zlib.decompress(value)))
        headers = {name: text.encode() for name, text in row["headers"].items()}
        cluster.send(row["topic"], [Payload(revised(row["key"].encode()), value, headers)])
