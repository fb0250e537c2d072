"""How a catalog lies on disk and in RocksDB.

Blocks have the lowest prefix and rising serial numbers, so they are only ever appended and compaction leaves them be.
"""

import json
from collections.abc import Iterator

from rocksdict import BlockBasedOptions, Cache, DBCompressionType, Options, Rdict

DATABASE, SHARDS, VERIFIED = "rocksdb", "shards", "verified"
LOG_LENGTH = 4096
"""Changes kept in the log. A reader that is further behind reads every entry again."""

BLOCK, REMOVED, LOG, PLACED, STAGED, ENTRY = b"b", b"g", b"l", b"n", b"p", b"r"
FORMAT_KEY, CODEBOOKS_KEY, POSITION_KEY = b"m/format", b"a/codebooks", b"m/position"
SERIAL_KEY, REVISION_KEY, SHARDS_KEY, FILED_KEY = b"m/serial", b"m/changes", b"m/shards", b"m/filed"


def numbered(prefix: bytes, number: int) -> bytes:
    return prefix + number.to_bytes(8)


def block_key(serial: int, chunk: int = -1) -> bytes:
    """The key of a block's postings, or of one chunk of its strip."""
    return numbered(BLOCK, serial) + (chunk + 1).to_bytes(2)


def closeup_key(serial: int, jpeg: int = -1) -> bytes:
    """The key of a block's sound and the times of its stills, or of one still's JPEG."""
    return block_key(serial, 0x8000 + jpeg)


def entry_key(id: str) -> bytes:
    return ENTRY + id.encode(errors="surrogatepass")


def placed_prefix(id: str) -> bytes:
    """With a block's number, the key that says where that block of a learned stream lies."""
    return PLACED + json.dumps(id).encode()


def staged_key(id: str, version: str | None = None, number: int | None = None) -> bytes:
    """The key of a block that awaits its reference. With fewer arguments, the prefix of all such keys."""
    parts = (part for part in (id, version, number) if part is not None)
    return STAGED + "".join(json.dumps(part) + "," for part in parts).encode()


def scan(database: Rdict, prefix: bytes, start: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
    cursor = database.iter()
    cursor.seek(start or prefix)
    while cursor.valid() and (key := cursor.key()).startswith(prefix):
        yield key, cursor.value()
        cursor.next()
    cursor.status()


def options() -> Options:
    settings, table = Options(raw_mode=True), BlockBasedOptions()
    table.set_block_size(16 << 10)
    table.set_block_cache(Cache(8 << 20))
    settings.set_block_based_table_factory(table)
    settings.set_compression_type(DBCompressionType.lz4())
    settings.set_max_open_files(-1)  # a follower keeps reading files that the writer has deleted
    settings.set_max_file_opening_threads(1)
    settings.set_target_file_size_base(128 << 20)
    settings.set_keep_log_file_num(1)
    settings.set_stats_dump_period_sec(0)
    settings.set_skip_stats_update_on_db_open(True)
    return settings
