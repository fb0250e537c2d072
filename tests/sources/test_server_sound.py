"""Every protocol gives its sound, from a real server."""

import socket
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from reelwatch.video.sound import SAMPLE_RATE
from tests.sources.following import Following, placed
from tests.sources.servers import KEY, MediaMtx, encoder, free_port
from tests.sources.test_stream_time import checksums
from tests.video.sounds import Track, assert_heard, footage, heard, noise, write

pytestmark = pytest.mark.tools


def assert_unbroken(pieces):
    """An RTSP server aligns its tracks by when their packets reached it, so only the sound itself can be checked."""
    pieces = [piece for piece in pieces if piece.end - piece.start > 0.5]
    assert sum(piece.end - piece.start for piece in pieces) > 4
    for piece in pieces:
        zero = piece.start - np.correlate(noise(0), piece.samples[:2000]).argmax() / SAMPLE_RATE
        assert_heard([piece], piece.start, piece.end, zero=zero)


def test_each_protocol_gives_its_sound(tmp_path):
    clip = write(tmp_path / "clip.mp4", Track(), seconds=20)
    camera = write(tmp_path / "camera.mov", Track("pcm_alaw", layout="mono", rate=8000), seconds=20)
    udp = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with MediaMtx(tmp_path, paths={"all_others": {}}).start() as server, ExitStack() as stack:
        sources = server.sources | {"udp": f"{udp}?localaddr=127.0.0.1"}
        sources["srt"] = sources["srt"].partition("&passphrase")[0]
        sources["camera"] = sources["rtsp"].replace(KEY, "camera")
        stack.enter_context(encoder(clip, *server.input)).start()
        stack.enter_context(encoder(clip, "-f", "mpegts", f"{udp}?pkt_size=1316")).start()
        stack.enter_context(encoder(camera, "-rtsp_transport", "tcp", "-f", "rtsp", sources["camera"])).start()
        followed = {name: stack.enter_context(Following(source)) for name, source in sources.items()}
        for source in followed.values():
            source.until_up(3)
    sent = checksums(clip)
    for name, source in followed.items():
        segments = source.segments[:3]
        places = placed(segments)
        assert [unseen for _, unseen, _ in places] == [0, 0, 0], name
        if name in ("rtsp", "camera"):
            assert_unbroken(heard(segments))
            continue
        for part in footage(segments):  # each by its own pictures, since a playlist's lengths may be a frame out
            zero = part.start - sent.index(checksums(part.data)[0]) / 25
            assert_heard(part.sound(), max(part.sound()[0].start, zero), part.sound()[-1].end, zero=zero)
        pieces = heard(segments)
        assert pieces[0].start < places[0][0] + 0.2 and pieces[-1].end > places[2][0], name
        assert all(after.start - before.end < 0.03 for before, after in pairwise(pieces)), name
