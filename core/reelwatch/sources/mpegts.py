"""Cutting a segment of MPEG-TS as bytes."""

from itertools import takewhile

import numpy as np

from reelwatch.video.containers import open_segment
from reelwatch.video.packets import picture_track
from reelwatch.video.programs import PACKET_BYTES, SYNC, Tables

_RECOGNISED_PACKETS = 16
_NULL_PID = 0x1FFF


def is_transport_stream(data: bytes) -> bool:
    return data[: 2 * PACKET_BYTES : PACKET_BYTES] == bytes([SYNC, SYNC])


def padded(segment: bytes) -> bytes:
    """With null packets after it, if it is too short for FFmpeg to know it for MPEG-TS."""
    null = bytes([SYNC, 0x1F, 0xFF, 0x10]).ljust(PACKET_BYTES, b"\xff")
    return segment + null * (_RECOGNISED_PACKETS - len(segment) // PACKET_BYTES)


def tables(segment: bytes) -> bytes:
    """The first program association and program map of a segment, which tell a demuxer what its tracks are."""
    read = Tables()
    for start in range(0, len(segment) - PACKET_BYTES + 1, PACKET_BYTES):
        packet = segment[start : start + PACKET_BYTES]
        if int.from_bytes(packet[1:3]) & _NULL_PID in read.pids and (numbers := read.take(packet)):
            return read.programs[numbers[0]].tables()
    return b""


def positions(segment: bytes) -> dict[int | None, int]:
    """The byte at which each frame begins, by its decoding time."""
    with open_segment(segment) as container:
        packets = takewhile(lambda packet: packet.size, container.demux(picture_track(container)))
        return {packet.dts: packet.pos for packet in packets if packet.pos is not None}


def cut_at(data: bytes, position: int) -> tuple[bytes, bytes]:
    """The bytes before a packet, and those from it on. The rest of any sound that has begun stays with the first."""
    count = (len(data) - position) // PACKET_BYTES
    packets = np.frombuffer(data, np.uint8, count * PACKET_BYTES, position).reshape(count, PACKET_BYTES)
    pids = (packets[:, 1].astype(int) & 0x1F) << 8 | packets[:, 2]
    continues = np.zeros(count, bool)
    if (packets[:, 0] == SYNC).all():
        for pid in set(pids.tolist()) - {_NULL_PID}:
            own = pids == pid
            continues |= own & ~np.logical_or.accumulate(own & (packets[:, 1] & 0x40 > 0))
    rest = packets[~continues].tobytes() + data[position + count * PACKET_BYTES :]
    return data[:position] + packets[continues].tobytes(), rest
