"""Every format that is stored, and the versions of it that this reelwatch reads. It writes the last of them.

A version goes up only when an older reelwatch would misread the new records. Readers pass over fields that they do not
know, so adding one needs no new version. What a release wrote is read for ever: `tests/released` holds samples.
"""

from dataclasses import dataclass

from reelwatch.model.errors import FormatError


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    reads: tuple[int, ...]

    @property
    def writes(self) -> int:
        return self.reads[-1]

    def check(self, found: object, what: str | None = None) -> None:
        """Raise FormatError unless this reelwatch reads the version `found`. `what` names the thing that has it."""
        if found not in self.reads:
            raise FormatError(
                f"{what or f'this {self.name}'} has format {found} and this reelwatch reads format "
                f"{' and '.join(map(str, self.reads))}: use the reelwatch that wrote it, or a later one"
            )


CATALOG_FOLDER = Format("catalog", (1, 2))
"""The keys and records in RocksDB: store/keys.py. 2 adds keys for learned blocks, stills and sound."""
BLOCK = Format("fingerprint block", (1, 2))
"""fingerprint/block.py. Blocks lie in the catalog folder and in the catalog topic. 2 adds stills and sound."""
SHARD = Format("shard", (1,))
"""index/shard.py. Shards are derived from blocks, so one that cannot be read or has no checksum is built again."""
CODEBOOK = Format("codebook", (1,))
"""index/codebook.py."""
CATALOG_TOPIC = Format("catalog record", (1, 2))
"""The `format` header of the catalog topic and its listing. 2 marks what holds or names blocks of format 2."""
STATE_TOPIC = Format("stream state", (2,))
"""The `format` header of the state topic: wire/state_records.py in the application."""
BOOKMARK = Format("bookmark", (1,))
"""A file that says how far a live playlist was read: publish/bookmarks.py in the application."""
SNAPSHOT = Format("snapshot", (1, 2))
"""match/track/snapshot.py: what a monitor saves of a stream. It travels inside the state topic's records."""
