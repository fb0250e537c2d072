"""Lets one program of a transport stream through, and says where its video changes PID or codec."""

import logging
import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from reelwatch.model.errors import VideoError
from reelwatch.video.programs import PACKET_BYTES, SYNC, Program, Tables

log = logging.getLogger(__name__)

Packets = NDArray[np.uint8]
"""A row each."""

_STRIDES = PACKET_BYTES, 192, 204
"""Blu-ray and AVCHD put a time between packets, and some receivers their error correction."""
_IN_STEP = re.compile(b"G(?:%b)" % b"|".join(b"((?:.{%d}G){4})" % (stride - 1) for stride in _STRIDES), re.DOTALL)
_MOST_UNITS, _MOST_PACKETS = 100, 150_000
"""Tables come twice a second or more. They are not waited for beyond so many frames of one track, or packets in all."""


def finds_step(data: bytes) -> bool:
    """Whether these bytes hold a run of transport packets."""
    return bool(_IN_STEP.search(data))


class Multiplex:
    """The program of one source, which stays the same from each reading of it to the next.

    Without a `number` it is the lowest that has video. With a `name`, the log says once what else there is.
    """

    def __init__(self, number: int | None = None, name: str | None = None) -> None:
        self._number, self._name = number, name

    def read(self, chunks: Iterable[bytes]) -> Iterator[bytes | None]:
        """The program's packets, and None before each change of its video, which a demuxer cannot follow."""
        reading = _Reading(self)
        try:
            for packets in _in_step(chunks):
                yield from reading.take(packets)
        except Exception:
            yield from reading.give_up_waiting()
            raise
        yield from reading.give_up_waiting()

    def narrowed(self, segment: bytes) -> bytes:
        """A segment without its other programs. One that has none, or is not MPEG-TS, comes back as it is."""
        if segment[:1] != bytes([SYNC]) or (self._number is None and _lists_one_program(segment)):
            return segment
        return b"".join(filter(None, self.read([segment]))) or segment

    def choose(self, tables: Tables, *, patient: bool) -> Program | None:
        """None while it cannot be told. Unless `patient`, a program whose map has not come does not count."""
        numbers = ", ".join(map(str, tables.listed))
        if self._number is not None:
            if tables.listed and self._number not in tables.listed:
                raise VideoError(f"has no program {self._number}, only {numbers}")
            return tables.programs.get(self._number)
        for number in tables.listed:
            if (program := tables.programs.get(number)) is None and patient:
                break
            if program and len(tables.listed) == 1:  # it may be renumbered, as when its encoder restarts
                return program
            if program and program.video:
                self._number = number
                if self._name:
                    log.warning(
                        "%s has the programs %s; %d is taken, as no #program=N chooses", self._name, numbers, number
                    )
                return program
        return None


class _Reading:
    """One unbroken run of a source's packets."""

    def __init__(self, multiplex: Multiplex) -> None:
        self._multiplex, self._tables = multiplex, Tables()
        self._program: Program | None = None
        self._video: dict[int, int] = {}
        self._held: list[Packets] | None = []
        """What waits for the program to be known."""
        self._units, self._waited = np.zeros(1 << 13, int), 0

    def take(self, packets: Packets) -> Iterator[bytes | None]:
        pids, done, start = _pids(packets), 0, 0
        while start < len(packets):
            listed, rows, start = self._tables.listed, start + _among(pids[start:], self._tables.pids), len(packets)
            for row in rows.tolist():
                completed = self._tables.take(packets[row].tobytes())
                program = self._multiplex.choose(self._tables, patient=self._held is not None or bool(self._program))
                if program is not self._program or (self._several and program and program.number in completed):
                    yield from self._pass(packets[done:row])
                    yield from self._turn_to(program)
                    done = row
                if self._tables.listed is not listed:
                    start = row + 1
                    break
        yield from self._pass(packets[done:])
        if self._held is not None:
            self._units += np.bincount(pids[packets[:, 1] & 0x40 > 0], minlength=1 << 13)
            self._waited += len(packets)
            if self._units.max() > _MOST_UNITS or self._waited > _MOST_PACKETS:
                yield from self.give_up_waiting()

    def give_up_waiting(self) -> Iterator[bytes | None]:
        if self._held is not None:
            if program := self._multiplex.choose(self._tables, patient=False):
                yield from self._turn_to(program)
            yield from self._release()

    @property
    def _several(self) -> bool:
        return len(self._tables.listed) > 1

    def _turn_to(self, program: Program | None) -> Iterator[bytes | None]:
        self._program = program
        if program is None:
            self._held, self._waited = [], 0
            self._units[:] = 0
            return
        if self._video and program.video and program.video != self._video:
            yield None
        self._video = program.video or self._video
        yield program.tables()
        yield from self._release()

    def _release(self) -> Iterator[bytes]:
        held, self._held = self._held, None
        for packets in held or ():
            yield from self._pass(packets)

    def _pass(self, packets: Packets) -> Iterator[bytes]:
        if self._held is not None:
            self._held.append(packets)
            return
        if self._several:
            packets = packets[_among(_pids(packets), self._program.tracks if self._program else ())]
        if len(packets):
            yield packets.tobytes()


def _pids(packets: Packets) -> NDArray[np.intp]:
    return (packets[:, 1].astype(np.intp) & 0x1F) << 8 | packets[:, 2]


def _among(pids: NDArray[np.intp], wanted: Iterable[int]) -> NDArray[np.intp]:
    table = np.zeros(1 << 13, bool)
    table[list(wanted)] = True
    return np.flatnonzero(table[pids])


def _lists_one_program(segment: bytes) -> bool:
    tables = Tables()
    for start in range(0, min(len(segment) // PACKET_BYTES, 4) * PACKET_BYTES, PACKET_BYTES):
        if segment[start + 1 : start + 3] == b"\x40\x00":
            tables.take(segment[start : start + PACKET_BYTES])
    return len(tables.listed) == 1


def _in_step(chunks: Iterable[bytes]) -> Iterator[Packets]:
    """The packets in some bytes, which may begin anywhere and lack any."""
    rest, stride = b"", 0
    for chunk in chunks:
        data, at = rest + chunk, 0
        while stride or (found := _IN_STEP.search(data, at)):
            if not stride and found:
                at, stride = found.start(), _STRIDES[(found.lastindex or 1) - 1]
            count = (len(data) - at) // stride
            rows = np.frombuffer(data, np.uint8, count * stride, at).reshape(count, stride)
            good = int(np.append(rows[:, 0] == SYNC, False).argmin())
            yield rows[:good, :PACKET_BYTES]
            at += good * stride
            if good == count:
                break
            stride = 0
        rest = data[at:] if stride else data[max(at, len(data) - 4 * _STRIDES[-1]) :]
    if stride and len(rest) >= PACKET_BYTES and rest[0] == SYNC:
        yield np.frombuffer(rest, np.uint8, PACKET_BYTES)[None]
