"""Named arrays in one buffer that is read in place, whether it is a message or a mapped file.

The layout is a line of JSON (kind, format, and each array's type, shape and offset), then the arrays, aligned.
"""

import mmap
from collections.abc import Mapping
from math import prod
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from reelwatch.model.errors import CatalogError
from reelwatch.model.formats import Format

Array = NDArray[Any]
Layout = Mapping[str, tuple[np.dtype[Any], tuple[int, ...]]]

_Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 48)]
_ALIGNMENT = 64
_MAX_HEADER = 1 << 14


class _Place(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[_Count, ...]
    offset: _Count


class _Label(msgspec.Struct):
    """The part of the first line that every format has."""

    kind: Annotated[str, msgspec.Meta(pattern=r"\A[ -~]{1,60}\Z")]
    format: _Count


class _Header(_Label):
    arrays: dict[str, _Place]


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def header(layout: Layout, format: Format) -> tuple[bytes, int]:
    """The first line of a buffer with these arrays, and the size of the whole."""
    places, size = {}, 0
    for name, (dtype, shape) in layout.items():
        places[name] = _Place(dtype.newbyteorder("<").str, tuple(map(int, shape)), size)
        size = _aligned(size + int(prod(shape)) * dtype.itemsize)
    line = msgspec.json.encode(_Header(format.name, format.writes, places)) + b"\n"
    return line, _aligned(len(line)) + size


def pack(arrays: Mapping[str, Array], format: Format) -> bytes:
    line, size = header({name: (array.dtype, array.shape) for name, array in arrays.items()}, format)
    buffer = bytearray(size)
    buffer[: len(line)] = line
    for name, place in unpack(buffer, format).items():
        place[...] = arrays[name]
    return bytes(buffer)


def unpack(buffer: bytes | bytearray | mmap.mmap, format: Format) -> dict[str, Array]:
    """Views of a buffer's arrays, writable if the buffer is."""
    try:
        line = buffer[: buffer.find(b"\n", 0, _MAX_HEADER) + 1]
        label, start = msgspec.json.decode(line, type=_Label), _aligned(len(line))
        if label.kind != format.name:
            raise CatalogError(f"expected a {format.name}, found a {label.kind}")
        format.check(label.format)
        return {
            name: np.frombuffer(buffer, place.dtype, prod(place.shape), start + place.offset).reshape(place.shape)
            for name, place in msgspec.json.decode(line, type=_Header).arrays.items()
        }
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, SyntaxError, RecursionError) as error:
        raise CatalogError(f"not a reelwatch {format.name}, or a damaged one") from error
