"""Records become events, in an order that loses none.

The library's Monitor runs in supervised child processes, sharded by stream: a decoder can hang or crash on bad bytes,
a thread cannot be killed, and Faust is only safe at concurrency 1.

`pipeline` lets a record in through the `window` and queues it on its stream in `streams`, which owns all that is known
of that stream. A `step` works out what the record does, with a process of the `pool`. `commit` writes the outcome.
"""
