"""The tables of MPEG-TS, which say what its tracks are. A demuxer cannot follow them to another video codec."""

from collections.abc import Callable, Iterator

import numpy as np

from reelwatch.video.programs import PACKET_BYTES, SYNC, Program, program_map, program_maps

_RECOGNISED_PACKETS = 16
_NULL_PID = 0x1FFF
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33}
"""MPEG-1, MPEG-2, MPEG-4, H.264, HEVC and VVC, as ISO/IEC 13818-1 numbers them."""


class Flow:
    """A file to read that ends early where a program's video tracks change. `resume` goes on from there."""

    def __init__(self, chunks: Iterator[bytes], check: Callable[[], None]) -> None:
        self._chunks, self._check = chunks, check
        self._ready = self._unchecked = b""
        self.programs: dict[int, Program] = {}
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
        for start, program in program_maps(data):
            before = self.programs.get(program.number, program)
            self.programs[program.number] = program
            if _video_tracks(before) != _video_tracks(program):
                self._changed = True
                return start
        return max(len(data) - PACKET_BYTES, 0)


def is_transport_stream(data: bytes) -> bool:
    return data[: 2 * PACKET_BYTES : PACKET_BYTES] == bytes([SYNC, SYNC])


def padded(segment: bytes) -> bytes:
    """With null packets after it, if it is too short for FFmpeg to know it for MPEG-TS."""
    null = bytes([SYNC, 0x1F, 0xFF, 0x10]).ljust(PACKET_BYTES, b"\xff")
    return segment + null * (_RECOGNISED_PACKETS - len(segment) // PACKET_BYTES)


def tables(segment: bytes) -> bytes:
    """The first program association and program map of a segment, which tell a demuxer what its tracks are."""
    association = b""
    for start in range(0, len(segment) - PACKET_BYTES + 1, PACKET_BYTES):
        packet = segment[start : start + PACKET_BYTES]
        if packet[1:3] == b"\x40\x00":
            association = packet
        elif association and packet[1] & 0x40 and program_map(packet):
            return association + packet
    return b""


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


def _video_tracks(program: Program) -> dict[int, int]:
    return {pid: kind for pid, kind in program.tracks.items() if kind in _VIDEO_TYPES}
