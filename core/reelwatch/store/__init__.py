"""A catalog on disk: RocksDB, shard files and their merges, and strips."""
