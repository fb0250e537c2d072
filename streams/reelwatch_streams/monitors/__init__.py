"""The library's Monitor in supervised child processes, sharded by stream.

A decoder can hang or crash on bad bytes, a thread cannot be killed, and Faust is only safe at concurrency 1.
"""
