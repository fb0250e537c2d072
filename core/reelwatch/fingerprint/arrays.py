"""Named arrays in one buffer that is read in place, whether it is a message or a mapped file.

The layout is a line of JSON (kind, format, and each array's type, shape and offset), then the arrays, aligned.
"""

import json
import mmap
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reelwatch.model.errors import CatalogError
from reelwatch.model.formats import Format

Array = NDArray[Any]
Layout = Mapping[str, tuple[np.dtype[Any], tuple[int, ...]]]

_ALIGNMENT = 64
_MAX_HEADER = 1 << 14


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def header(layout: Layout, format: Format) -> tuple[bytes, int]:
    """The first line of a buffer with these arrays, and the size of the whole."""
    entries, size = {}, 0
    for name, (dtype, shape) in layout.items():
        entries[name] = dtype.newbyteorder("<").str, [int(side) for side in shape], size
        size = _aligned(size + int(prod(shape)) * dtype.itemsize)
    line = (
        json.dumps({"kind": format.name, "format": format.writes, "arrays": entries}, separators=(",", ":")).encode()
        + b"\n"
    )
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
        length = buffer.find(b"\n", 0, _MAX_HEADER) + 1
        head = json.loads(buffer[:length])
        if head["kind"] != format.name:
            raise CatalogError(f"expected a {format.name}, found a {head['kind']}")
        format.check(head["format"])
        return {
            name: np.frombuffer(buffer, dtype, prod(shape), _aligned(length) + offset).reshape(shape)
            for name, (dtype, shape, offset) in head["arrays"].items()
        }
    except (ValueError, KeyError, TypeError) as error:
        raise CatalogError(f"not a reelwatch {format.name}, or a damaged one") from error
