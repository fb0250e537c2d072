"""What FFmpeg's demuxers do not say of H.264 and HEVC: which packets are half a frame, and which decode alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias, cast

import av
from av.video.stream import VideoStream

VideoPacket: TypeAlias = "av.Packet[VideoStream]"

_START_CODE = re.compile(b"\0\0\1")
_SLICE, _IDR, _SPS = 1, 5, 7
_HEVC_FIRST_KEY, _HEVC_VPS, _HEVC_SEI = 16, 32, 39
_INTRA_SLICES = 2, 4, 7, 9
_RECOVERY_POINT = 6
_HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_SLICE_HEADER_BYTES, _SPS_BYTES = 24, 1024


def joined(first: VideoPacket, *others: VideoPacket) -> VideoPacket:
    """A new packet with the data of all these, and the first one's times. It has no `pos`."""
    data = b"".join(map(bytes, (first, *others)))
    packet = cast(VideoPacket, av.Packet(len(data)))
    packet.update(data)
    packet.stream, packet.time_base, packet.is_keyframe = first.stream, first.time_base, first.is_keyframe
    packet.pts, packet.dts = first.pts, first.dts
    packet.duration = sum(one.duration or 0 for one in (first, *others))
    packet.is_corrupt = any(one.is_corrupt for one in (first, *others))
    return packet


class Bitstream:
    """Reads the headers of one track's packets. One that is damaged is taken for a plain frame."""

    def __init__(self, track: VideoStream) -> None:
        self.codec = track.codec_context.name
        setup = track.codec_context.extradata or b""
        at = 21 if self.codec == "hevc" else 4
        self._length_bytes = (setup[at] & 3) + 1 if setup[:1] == b"\1" and len(setup) > at else 0
        """Before each unit, as in MP4. 0 where start codes part them."""
        self._frame_number_bits = 0
        """0 while the pictures cannot be fields."""
        self._first_field: tuple[VideoPacket, _Field] | None = None
        if self.codec == "h264" and self._length_bytes:
            self._frame_number_bits = _frame_number_bits(setup[9:])

    def frames(self, packet: VideoPacket) -> list[VideoPacket]:
        """The whole frames that are ready after this packet. Each that begins an intra refresh is a keyframe."""
        if self.codec == "hevc" and not packet.is_keyframe:
            packet.is_keyframe = self._begins_refresh(packet)
        if self.codec != "h264" or not (packet.is_keyframe or self._frame_number_bits):
            return [packet]
        field, held, self._first_field = self._field(packet), self._first_field, None
        if held and field == (held[1].number, not held[1].bottom) and held[0].is_keyframe >= packet.is_keyframe:
            return [joined(held[0], packet)]
        self._first_field = (packet, field) if field else None
        return ([held[0]] if held else []) + ([] if field else [packet])

    def rest(self) -> list[VideoPacket]:
        return [self._first_field[0]] if self._first_field else []

    def decodes_alone(self, keyframe: VideoPacket) -> bool:
        """A recovery point is flagged as a keyframe too, though it only begins to refresh the picture."""
        if self.codec == "hevc":
            kinds = (unit[0] >> 1 & 63 for unit in self._units(keyframe))
            return next((kind >= _HEVC_FIRST_KEY for kind in kinds if kind < _HEVC_VPS), True)
        slices = (unit for unit in self._units(keyframe) if unit[0] & 31 in (_SLICE, _IDR))
        with suppress(EOFError):
            for number, unit in enumerate(slices if self.codec == "h264" else ()):
                bits = _Bits(unit[1:_SLICE_HEADER_BYTES])
                if (bits.golomb() == 0 and number) or unit[0] & 31 == _IDR:  # the former begins the second field
                    break
                if bits.golomb() not in _INTRA_SLICES:
                    return False
        return True

    def _begins_refresh(self, packet: VideoPacket) -> bool:
        for unit in self._units(packet):
            if (kind := unit[0] >> 1 & 63) < _HEVC_VPS:
                break
            if kind == _HEVC_SEI and unit[2:3] == bytes([_RECOVERY_POINT]):
                return True
        return False

    def _field(self, packet: VideoPacket) -> "_Field | None":
        for unit in self._units(packet):
            if unit[0] & 31 == _SPS:
                self._frame_number_bits = _frame_number_bits(unit[1:_SPS_BYTES])
            elif unit[0] & 31 in (_SLICE, _IDR):
                return _field_of(unit, self._frame_number_bits) if self._frame_number_bits else None
        return None

    def _units(self, packet: VideoPacket) -> Iterator[memoryview]:
        """The bytes from the start of each NAL unit on."""
        data, at = memoryview(packet), 0
        if not self._length_bytes:
            yield from (data[code.end() :] for code in _START_CODE.finditer(data[:-1]))
        while self._length_bytes and at + self._length_bytes < len(data):
            yield data[at + self._length_bytes :]
            at += self._length_bytes + int.from_bytes(data[at : at + self._length_bytes])


class _Field(NamedTuple):
    number: int
    bottom: bool


class _Bits:
    """Raises EOFError past its end."""

    def __init__(self, data: bytes | memoryview) -> None:
        plain = bytes(data).replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(plain), 8 * len(plain)

    def take(self, count: int = 1) -> int:
        if count > self._left:
            raise EOFError
        self._left -= count
        taken, self._value = divmod(self._value, 1 << self._left)
        return taken

    def golomb(self) -> int:
        return self.take(2 * (self._left - self._value.bit_length()) + 1) - 1


def _field_of(unit: memoryview, frame_number_bits: int) -> _Field | None:
    """From a slice header (ITU-T H.264, 7.3.3). None for a whole frame."""
    with suppress(EOFError):
        bits = _Bits(unit[1:_SLICE_HEADER_BYTES])
        for _ in range(3):
            bits.golomb()
        number = bits.take(frame_number_bits)
        return _Field(number, bool(bits.take())) if bits.take() else None
    return None


def _frame_number_bits(sps: bytes | memoryview) -> int:
    """From a sequence parameter set (7.3.2.1.1), or 0 if it allows no fields."""
    with suppress(EOFError):
        bits = _Bits(sps)
        profile, _, _ = bits.take(8), bits.take(16), bits.golomb()
        if profile in _HIGH_PROFILES:
            _skip_high_profile(bits)
        count, order = bits.golomb() + 4, bits.golomb()
        if order == 0:
            bits.golomb()
        elif order == 1:
            bits.take(), bits.golomb(), bits.golomb()
            for _ in range(bits.golomb()):
                bits.golomb()
        bits.golomb(), bits.take(), bits.golomb(), bits.golomb()  # references, gaps, width and height
        return 0 if bits.take() else count
    return 0


def _skip_high_profile(bits: _Bits) -> None:
    full_chroma = bits.golomb() == 3
    bits.take(full_chroma), bits.golomb(), bits.golomb(), bits.take()
    for matrix in range((12 if full_chroma else 8) if bits.take() else 0):
        scale = 8
        for _ in range((16 if matrix < 6 else 64) if bits.take() else 0):
            code = bits.golomb()
            if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
                break
