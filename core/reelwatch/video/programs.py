"""The tables of MPEG-TS (ISO/IEC 13818-1, 2.4.4), which group its tracks. PyAV does not pass them on."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

PACKET_BYTES = 188
SYNC = 0x47

_ASSOCIATION, _PROGRAM_MAP = 0x00, 0x02
_PAYLOAD_BYTES = PACKET_BYTES - 4
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0x42, 0xD1, 0xD2, 0xD4, 0xEA}
"""MPEG-1, MPEG-2, MPEG-4, H.264, HEVC, VVC, AVS, Dirac, AVS2, AVS3 and VC-1."""


class Program(NamedTuple):
    number: int
    pid: int
    """That of its map."""
    tracks: dict[int, int]
    """The stream type of each PID."""
    section: bytes

    @property
    def video(self) -> dict[int, int]:
        return {pid: kind for pid, kind in self.tracks.items() if kind in _VIDEO_TYPES}

    def tables(self) -> bytes:
        """The packets with which a stream of this program alone begins."""
        entry = self.number.to_bytes(2) + (0xE000 | self.pid).to_bytes(2)
        association = bytes([_ASSOCIATION, 0xB0, 13, 0, 1, 0xC1, 0, 0]) + entry
        return _packets(0, association + _crc(association)) + _packets(self.pid, self.section)


class Tables:
    """What a stream's tables have said so far."""

    def __init__(self) -> None:
        self.listed: dict[int, int] = {}
        """The PID of each program's map, by the program's number."""
        self.programs: dict[int, Program] = {}
        """Those whose maps have come."""
        self._unfinished: dict[int, bytes] = {}
        self._associations: dict[int, bytes] = {}

    @property
    def pids(self) -> list[int]:
        return [0, *self.listed.values()]

    def take(self, packet: bytes) -> list[int]:
        """Read a packet with one of `pids`. Returns the programs whose maps it completes."""
        pid, completed = int.from_bytes(packet[1:3]) & 0x1FFF, []
        for section in self._sections(pid, packet):
            number = int.from_bytes(section[3:5])
            if pid == 0 and section[0] == _ASSOCIATION:
                self._associate(section)
            elif section[0] == _PROGRAM_MAP and self.listed.get(number) == pid:
                if number not in self.programs or self.programs[number].section != section:
                    self.programs[number] = Program(number, pid, _tracks(section), section)
                completed.append(number)
        return completed

    def _associate(self, section: bytes) -> None:
        if self._associations.get(section[6]) == section:
            return
        same_table = {number: other for number, other in self._associations.items() if other[3:6] == section[3:6]}
        self._associations = same_table | {section[6]: section}
        if len(self._associations) > section[7]:
            entries = b"".join(other[8 : len(other) // 4 * 4 - 4] for other in self._associations.values())
            pairs = (divmod(int.from_bytes(entries[at : at + 4]), 1 << 16) for at in range(0, len(entries), 4))
            self.listed = {number: pid & 0x1FFF for number, pid in sorted(pairs) if number}  # 0 is the network's table
            self.programs = {n: program for n, program in self.programs.items() if self.listed.get(n) == program.pid}

    def _sections(self, pid: int, packet: bytes) -> Iterator[bytes]:
        """Those that end in this packet, are undamaged, and hold now."""
        payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
        held = self._unfinished.pop(pid, b"")
        if packet[1] & 0x40 and payload:
            runs = [held and held + payload[1 : 1 + payload[0]], payload[1 + payload[0] :]]
        else:
            runs = [held and held + payload]
        for run in runs:
            while (length := 3 + (int.from_bytes(run[1:3]) & 0xFFF)) <= len(run):
                section, run = run[:length], run[length:]
                if length >= 12 and section[5] & 1 and _crc(section[:-4]) == section[-4:]:
                    yield section
            self._unfinished[pid] = b"" if run[:1] == b"\xff" else run


def _tracks(section: bytes) -> dict[int, int]:
    tracks, at = {}, 12 + (int.from_bytes(section[10:12]) & 0xFFF)
    while at + 5 <= len(section) - 4:
        tracks[int.from_bytes(section[at + 1 : at + 3]) & 0x1FFF] = section[at]
        at += 5 + (int.from_bytes(section[at + 3 : at + 5]) & 0xFFF)
    return tracks


def _packets(pid: int, section: bytes) -> bytes:
    payload = b"\0" + section
    return b"".join(
        bytes([SYNC, (0 if at else 0x40) | pid >> 8, pid & 0xFF, 0x10 | count % 16])
        + payload[at : at + _PAYLOAD_BYTES].ljust(_PAYLOAD_BYTES, b"\xff")
        for count, at in enumerate(range(0, len(payload), _PAYLOAD_BYTES))
    )


def _crc(data: bytes) -> bytes:
    """CRC-32/MPEG-2, which is zlib's with the bits reversed."""
    return (zlib.crc32(data.translate(_REVERSED)) ^ 0xFFFFFFFF).to_bytes(4, "little").translate(_REVERSED)
