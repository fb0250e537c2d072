"""The program maps of MPEG-TS, which say which tracks belong together. PyAV does not pass them on."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

PACKET_BYTES = 188
SYNC = 0x47

_PROGRAM_MAP = 0x02
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Program(NamedTuple):
    number: int
    tracks: dict[int, int]
    """The stream type of each PID."""


def program_maps(data: bytes) -> Iterator[tuple[int, Program]]:
    """Each map and its position. The bytes may begin anywhere, so only a packet that another follows is read."""
    array = np.frombuffer(data, np.uint8)
    end = max(len(data) - PACKET_BYTES, 0)
    starts = (array[:end] == SYNC) & (array[PACKET_BYTES:] == SYNC) & (array[1 : end + 1] & 0xC0 == 0x40)
    for start in np.flatnonzero(starts).tolist():
        if program := program_map(data[start : start + PACKET_BYTES]):
            yield start, program


def program_map(packet: bytes) -> Program | None:
    """None unless the packet holds a whole, undamaged program map."""
    payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
    section = payload[1 + payload[0] :] if payload else b""
    length = 3 + (int.from_bytes(section[1:3]) & 0xFFF)
    if not 16 <= length <= len(section) or section[0] != _PROGRAM_MAP or _crc(section[:length]):
        return None
    tracks = {}
    at = 12 + (int.from_bytes(section[10:12]) & 0xFFF)
    while at + 5 <= length - 4:
        tracks[int.from_bytes(section[at + 1 : at + 3]) & 0x1FFF] = section[at]
        at += 5 + (int.from_bytes(section[at + 3 : at + 5]) & 0xFFF)
    return Program(int.from_bytes(section[3:5]), tracks)


def _crc(section: bytes) -> int:
    """CRC-32/MPEG-2, which is zlib's with the bits reversed. It is 0 over a section that ends in its own."""
    return zlib.crc32(section.translate(_REVERSED)) ^ 0xFFFFFFFF
