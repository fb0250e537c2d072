"""The tables of MPEG-TS, which say what its tracks are. A demuxer cannot follow them to another video codec."""

import zlib
from collections.abc import Callable, Iterator

import numpy as np

PACKET_BYTES = 188

_SYNC = 0x47
_RECOGNISED_PACKETS = 16
_PROGRAM_MAP = 0x02
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33}
"""MPEG-1, MPEG-2, MPEG-4, H.264, HEVC and VVC, as ISO/IEC 13818-1 numbers them."""

_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

_Tracks = set[tuple[int, int]]


class Flow:
    """A file to read that ends early where a program's video tracks change. `resume` goes on from there."""

    def __init__(self, chunks: Iterator[bytes], check: Callable[[], None]) -> None:
        self._chunks, self._check = chunks, check
        self._ready = self._unchecked = b""
        self._programs: dict[int, _Tracks] = {}
        self._changed = False
        self.error: Exception | None = None
        """What ended the flow. It is kept from the demuxer, which then gives up the packets that it holds."""

    def read(self, size: int) -> bytes:
        while not (self._ready or self._changed or self.error):
            try:
                self._check()
                chunk = next(self._chunks, None)
            except Exception as error:
                self.error, chunk = error, None
            if chunk is None:
                self._ready, self._unchecked = self._unchecked, b""
                break
            self._unchecked += chunk
            end = self._scan(self._unchecked)
            self._ready, self._unchecked = self._unchecked[:end], self._unchecked[end:]
        data, self._ready = self._ready[:size], self._ready[size:]
        return data

    def resume(self) -> bool:
        """Whether another part follows the one that has been read."""
        changed, self._changed = self._changed, False
        return changed

    def _scan(self, data: bytes) -> int:
        """How many of these bytes are known to belong to the current part."""
        array = np.frombuffer(data, np.uint8)
        end = max(len(data) - PACKET_BYTES, 0)
        starts = (array[:end] == _SYNC) & (array[PACKET_BYTES:] == _SYNC) & (array[1 : end + 1] & 0xC0 == 0x40)
        for start in np.flatnonzero(starts).tolist():
            if table := _program_map(data[start : start + PACKET_BYTES]):
                program, tracks = table
                if self._programs.setdefault(program, tracks) != tracks:
                    self._programs[program], self._changed = tracks, True
                    return int(start)
        return end


def is_transport_stream(data: bytes) -> bool:
    return data[: 2 * PACKET_BYTES : PACKET_BYTES] == bytes([_SYNC, _SYNC])


def padded(segment: bytes) -> bytes:
    """With null packets after it, if it is too short for FFmpeg to know it for MPEG-TS."""
    null = bytes([_SYNC, 0x1F, 0xFF, 0x10]).ljust(PACKET_BYTES, b"\xff")
    return segment + null * (_RECOGNISED_PACKETS - len(segment) // PACKET_BYTES)


def tables(segment: bytes) -> bytes:
    """The first program association and program map of a segment, which tell a demuxer what its tracks are."""
    association = b""
    for start in range(0, len(segment) - PACKET_BYTES + 1, PACKET_BYTES):
        packet = segment[start : start + PACKET_BYTES]
        if packet[1:3] == b"\x40\x00":
            association = packet
        elif association and packet[1] & 0x40 and _program_map(packet):
            return association + packet
    return b""


def _program_map(packet: bytes) -> tuple[int, _Tracks] | None:
    """The program's number and its video tracks as (type, PID), if the packet holds a whole, sound program map."""
    payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
    section = payload[1 + payload[0] :] if payload else b""
    length = 3 + (int.from_bytes(section[1:3]) & 0xFFF)
    if not 16 <= length <= len(section) or section[0] != _PROGRAM_MAP or _crc(section[:length]):
        return None
    tracks = set()
    at = 12 + (int.from_bytes(section[10:12]) & 0xFFF)
    while at + 5 <= length - 4:
        if section[at] in _VIDEO_TYPES:
            tracks.add((section[at], int.from_bytes(section[at + 1 : at + 3]) & 0x1FFF))
        at += 5 + (int.from_bytes(section[at + 3 : at + 5]) & 0xFFF)
    return int.from_bytes(section[3:5]), tracks


def _crc(section: bytes) -> int:
    """CRC-32/MPEG-2, which is zlib's with the bits reversed. It is 0 over a section that ends in its own."""
    return zlib.crc32(section.translate(_REVERSED)) ^ 0xFFFFFFFF
