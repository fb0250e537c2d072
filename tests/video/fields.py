"""Writes H.264 in field pictures, which no free encoder does. Every macroblock is plain samples (I_PCM)."""

import re

import av
import numpy as np

from tests.video.numbered import HEIGHT, WIDTH, numbered


def write_fields(path, frames, gop=50):
    """Numbered frames at 25 a second, each field in a packet of its own."""
    bare = path.with_suffix(".264")
    bare.write_bytes(bare_fields(frames, gop, timed=True))
    with av.open(str(bare)) as source, av.open(str(path), "w") as output:
        track = output.add_stream_from_template(source.streams.video[0])
        for count, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.duration = round(1 / (50 * packet.time_base))
            packet.pts = packet.dts = count * packet.duration
            packet.stream = track
            output.mux(packet)
    return path


def bare_fields(frames, gop=50, *, timed):
    fields = ((n, n % gop, bottom) for n in range(frames) for bottom in (0, 1))
    return b"".join(_field(*field, _parameters(timed)) for field in fields)


def _golomb(*values):
    return "".join(f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1) for value in values)


def _bytes(bits):
    size = -(-len(bits) // 8)
    return int(bits.ljust(8 * size, "0"), 2).to_bytes(size)


def _unit(header, payload):
    return b"\0\0\0\1" + bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def _parameters(timed):
    """ITU-T H.264, 7.3.2.1.1 and 7.3.2.2: Main profile, 8-bit frame numbers, pictures shown in their coded order."""
    timing = "1" + "00001" + f"{1:032b}{50:032b}" + "1" + "0000" if timed else "0"
    sequence = _golomb(0, 4, 2, 2) + "0" + _golomb(WIDTH // 16 - 1, HEIGHT // 32 - 1) + "0010" + timing + "1"
    picture = _golomb(0, 0) + "00" + _golomb(0, 0, 0) + "000" + _golomb(0, 0, 0) + "000" + "1"
    return _unit(0x67, bytes([77, 0, 30]) + _bytes(sequence)) + _unit(0x68, _bytes(picture))


def _field(number, in_group, bottom, parameters):
    idr = not (in_group or bottom)
    kind, references, before_each = (7, _golomb(number % 3) + "00", _golomb(25)) if idr else (5, "000", _golomb(0, 30))
    header = _golomb(0, kind, 0) + f"{in_group:08b}1{bottom}" + references + _golomb(0)
    luma = numbered(number)[bottom::2].clip(16, 235)
    blocks = luma.reshape(-1, 16, WIDTH // 16, 16).swapaxes(1, 2).reshape(-1, 256)
    samples = [block.tobytes() + np.full(128, 128, np.uint8).tobytes() for block in blocks]
    slice_ = _bytes(header + before_each) + _bytes(before_each).join(samples) + b"\x80"
    return _unit(0x09, b"\xf0") + (parameters + _unit(0x65, slice_) if idr else _unit(0x61, slice_))
