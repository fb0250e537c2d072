"""The index inside a file that is one whole representation: `sidx` in MP4, and Cues in WebM."""

import struct
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

MAX_INDEX_BYTES = 8 << 20

Read = Callable[[range], bytes]
"""Gives some bytes of the file."""

_MAX_BOXES = 256
"""Each is a request."""
_EBML, _SEGMENT, _INFO, _SCALE, _DURATION = 0x1A45DFA3, 0x18538067, 0x1549A966, 0x2AD7B1, 0x4489
_CUES, _POINT, _TIME, _POSITIONS, _CLUSTER_AT = 0x1C53BB6B, 0xBB, 0xB3, 0xB7, 0xF1
_WEBM_HEAD_BYTES = 1 << 14


class Part(NamedTuple):
    span: range
    start: float
    seconds: float


class Index(NamedTuple):
    header: range
    parts: list[Part]


def read_index(read: Read, span: range | None) -> Index:
    """`span` is where the index lies, if the manifest says. Raises ValueError if there is none, or it is damaged."""
    try:
        if read(range(4)) != _EBML.to_bytes(4):
            at = span.start if span else _find_sidx(read)
            return Index(range(at), list(_sidx_parts(read, at)))
        if span is None:
            raise ValueError("a WebM representation lacks its indexRange")
        return _cues(read(range(_WEBM_HEAD_BYTES)), read(span), span.start)
    except (struct.error, LookupError, ZeroDivisionError):
        raise ValueError("a representation's index is damaged") from None


def _find_sidx(read: Read) -> int:
    at = 0
    for _ in range(_MAX_BOXES):
        size, kind = struct.unpack(">I4s", read(range(at, at + 8)))
        if kind == b"sidx":
            return at
        if kind in (b"moof", b"mdat") or size < 8:
            break
        at += size
    raise ValueError("a representation is one file with no index; watch that file itself")


def _sidx_parts(read: Read, first: int) -> Iterator[Part]:
    """ISO/IEC 14496-12, 8.16.3. An entry may point to a further index."""
    waiting: list[Part | int] = [first]
    boxes = room = 0
    while waiting:
        if isinstance(item := waiting.pop(), Part):
            yield item
            continue
        size, kind, version = struct.unpack(">I4sB", read(range(item, item + 9)))
        boxes, room = boxes + 1, room + size
        if kind != b"sidx" or size < 32 or boxes > _MAX_BOXES or room > MAX_INDEX_BYTES:
            raise ValueError("a representation's index is damaged, or too large")
        box, layout = read(range(item, item + size)), struct.Struct(">16xIQQ2xH" if version else ">16xIII2xH")
        scale, time, offset, count = layout.unpack_from(box)
        at, entries = item + size + offset, list[Part | int]()
        for number in range(count):
            word, ticks = struct.unpack_from(">II", box, layout.size + 12 * number)
            further, length = divmod(word, 1 << 31)
            if length:
                entries.append(at if further else Part(range(at, at + length), time / scale, ticks / scale))
            at, time = at + length, time + ticks
        waiting += reversed(entries)


def _cues(head: bytes, cues: bytes, cues_at: int) -> Index:
    """RFC 9559. Positions count from the start of the Segment's content."""
    segment = _children(head, range(len(head)))[_SEGMENT]
    info = _children(head, _children(head, segment)[_INFO])
    tick = (_number(head, info[_SCALE]) if _SCALE in info else 1e6) / 1e9
    length = head[info[_DURATION].start : info[_DURATION].stop]
    ticks = struct.unpack(">f" if len(length) == 4 else ">d", length)[0]
    times: dict[int, float] = {}
    for kind, point in _elements(cues, _children(cues, range(len(cues)))[_CUES]):
        if kind == _POINT:
            fields = _children(cues, point)
            at = segment.start + _number(cues, _children(cues, fields[_POSITIONS])[_CLUSTER_AT])
            times.setdefault(at, _number(cues, fields[_TIME]) * tick)
    marks = sorted(times.items())
    marks.append((cues_at if cues_at > marks[-1][0] else segment.stop, ticks * tick))
    parts = [Part(range(at, stop), start, end - start) for (at, start), (stop, end) in pairwise(marks)]
    if not all(part.span and 0 <= part.seconds < 1e7 for part in parts[:-1]) or not parts[-1].span:
        raise ValueError("a representation's index is damaged")
    if not 0 < parts[-1].seconds < 1e7:  # some writers count the duration from the first frame
        parts[-1] = parts[-1]._replace(seconds=parts[-2].seconds if len(parts) > 1 else 1.0)
    return Index(range(min(marks[0][0], cues_at)), parts)


def _elements(data: bytes, within: range) -> Iterator[tuple[int, range]]:
    """Each one's id, and where its content lies."""
    at = within.start
    while at < min(within.stop, len(data) - 1):
        middle = at + 9 - data[at].bit_length()
        if middle >= len(data):
            return
        width = 9 - data[middle].bit_length()
        start = middle + width
        size = int.from_bytes(data[middle:start]) & (1 << 7 * width) - 1
        yield int.from_bytes(data[at:middle]), range(start, start + size)
        at = start + size


def _children(data: bytes, within: range) -> dict[int, range]:
    return dict(reversed(list(_elements(data, within))))


def _number(data: bytes, span: range) -> int:
    return int.from_bytes(data[span.start : min(span.stop, span.start + 8)])
