"""Takes MPEG-TS out of RTP (RFC 3550 and RFC 2250), in the order in which it was sent."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from reelwatch.model.errors import VideoError
from reelwatch.video.multiplex import finds_step
from reelwatch.video.programs import PACKET_BYTES, SYNC

MAX_REORDER = 64
"""A packet is taken for lost once this many later ones wait for it."""

_MAX_LATE = 1024
"""A number further back than this comes from a sender that has restarted."""
_NUMBERS = 1 << 16
_SAMPLE = 7
"""Bare MPEG-TS that is cut anywhere can look like RTP by chance, so most of this many datagrams must."""


class _Packet(NamedTuple):
    sender: bytes
    number: int
    payload: bytes


def transport_stream(datagrams: Iterator[bytes]) -> Iterator[bytes]:
    """The MPEG-TS in some datagrams, whether or not RTP wraps it."""
    head = list(islice(datagrams, _SAMPLE))
    parsed = [packet for packet in map(_parse, head) if packet]
    if 2 * sum(map(_holds_transport, parsed)) > len(head):
        yield from _in_order(filter(_holds_transport, filter(None, map(_parse, chain(head, datagrams)))))
    elif len(parsed) >= _SAMPLE - 1 and not finds_step(b"".join(head)):
        raise VideoError("its RTP does not carry MPEG-TS")
    else:
        yield from chain(head, datagrams)


def _parse(datagram: bytes) -> _Packet | None:
    if len(datagram) < 12 or datagram[0] >> 6 != 2:
        return None
    padded, extended, contributors = datagram[0] & 0x20, datagram[0] & 0x10, datagram[0] & 0x0F
    start = 12 + 4 * contributors
    if extended:
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    end = max(len(datagram) - (datagram[-1] if padded else 0), 0)
    return _Packet(datagram[8:12], int.from_bytes(datagram[2:4]), datagram[start:end])


def _holds_transport(packet: _Packet) -> bool:
    """Control and repair packets may share the port. Some senders keep 16 bytes of error correction in each packet."""
    size = len(packet.payload)
    return size > 0 and packet.payload[0] == SYNC and 0 in (size % PACKET_BYTES, size % (PACKET_BYTES + 16))


def _in_order(packets: Iterator[_Packet]) -> Iterator[bytes]:
    """Each payload once. The transport stream's own counters show what was lost."""
    held: dict[int, bytes] = {}
    sender, due = None, 0
    failure = None
    try:
        for packet in packets:
            ahead = (packet.number - due + _MAX_LATE) % _NUMBERS - _MAX_LATE
            if packet.sender != sender or ahead > _MAX_LATE:
                yield from (held.pop(number) for number in sorted(held))
                sender, due, ahead = packet.sender, packet.number, 0
            if ahead >= 0:
                held[due + ahead] = packet.payload
            if len(held) > MAX_REORDER:
                due = min(held)
            while due in held:
                yield held.pop(due)
                due += 1
    except Exception as error:
        failure = error
    yield from (held[number] for number in sorted(held))
    if failure:
        raise failure
