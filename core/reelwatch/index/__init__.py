"""Codebooks, clusters, the searches over them, and the RocksDB store."""
