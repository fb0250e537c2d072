"""Records become events, in an order that loses none.

The library's Monitor runs in supervised child processes, sharded by stream: a decoder can hang or crash on bad bytes,
a thread cannot be killed, and Faust is only safe at concurrency 1.
"""
