"""The headers of H.264 and HEVC packets."""

from types import SimpleNamespace

import av

from reelwatch.video.h26x import Bitstream
from tests.video.fields import bare_fields

SETUPS = None, b"\x01\x4d\x00\x1e\xff\xe1"


def seeds():
    fields = bare_fields(2, timed=True).split(b"\0\0\0\1")[1:]
    units = [unit[:40] for unit in fields]
    return [
        b"".join(b"\0\0\1" + unit for unit in units),
        b"".join(len(unit).to_bytes(4) + unit for unit in units),
        b"\0\0\1\x67\x64\x00\x1e\xad\x84" + bytes(range(1, 60)) + b"\0\0\1\x4e\x01\x06\0\0\1\x02\x01\x80",
    ]


def check(data):
    for name in ("h264", "hevc"):
        for setup in SETUPS:
            bitstream = Bitstream(
                SimpleNamespace(codec_context=SimpleNamespace(name=name, extradata=setup and setup + data))
            )
            packet = av.Packet(data or b"\0")
            packet.is_keyframe = name == "h264"
            assert bitstream.frames(packet) + bitstream.rest() == [packet]
            assert bitstream.decodes_alone(packet) in (True, False)
