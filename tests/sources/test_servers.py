"""Every protocol, from a real server."""

import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from reelwatch.sources.connections import _srt
from tests.sources.following import Following, placed
from tests.sources.servers import KEY, PASSPHRASE, PASSWORD, USER, MediaMtx, Program, encoder, free_port
from tests.video import numbered

pytestmark = pytest.mark.tools


@pytest.fixture
def clip(tmp_path):
    return numbered.write(tmp_path / "clip.mp4", range(1000), gop=25, b_frames=2)


def test_each_protocol_starts_down_and_keeps_time_over_a_restart(tmp_path, clip):
    udp = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with MediaMtx(tmp_path) as server, ExitStack() as stack:
        encoders = [encoder(clip, *server.input), encoder(clip, "-f", "mpegts", f"{udp}?pkt_size=1316")]
        programs = [stack.enter_context(program) for program in (server, *encoders)]
        sources = server.sources | {"udp": f"{udp}?localaddr=127.0.0.1"}
        followed = {name: stack.enter_context(Following(source, timeout=4)) for name, source in sources.items()}
        began = time.time()
        for _ in range(2):
            for source in followed.values():
                source.until_down()
            for program in programs:
                program.start()
            for source in followed.values():
                source.until_up()
            for program in programs:
                program.stop()
    for name, source in followed.items():
        segments = source.segments
        places = placed(segments)
        assert "s3cret" not in repr(source.items), name
        assert sorted({segment.sequence for segment in segments}) == [segment.sequence for segment in segments], name
        assert max(unseen for _, unseen, _ in places) > 1, name
        assert sum(unseen + seconds for _, unseen, seconds in places) == pytest.approx(
            sum(places[-1][::2]) - places[0][0], abs=0.5
        ), name
        assert began < segments[0].wall_time < segments[-1].wall_time < time.time(), name
        passed = segments[-1].wall_time - segments[0].wall_time
        assert segments[-1].start - segments[0].start == pytest.approx(passed, abs=3), name


def test_a_server_that_hangs_is_timed_out(tmp_path, clip):
    with MediaMtx(tmp_path, "mpegts").start() as server, encoder(clip, *server.input).start(), ExitStack() as stack:
        followed = [stack.enter_context(Following(source, timeout=4)) for source in server.sources.values()]
        for source in followed:
            source.until_up(1)
        server.process.send_signal(signal.SIGSTOP)
        assert not [cause for source in followed if "s3cret" in (cause := source.until_down())], "a secret is shown"


def test_sound_without_video_is_an_outage(clip):
    udp = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    inputs = "-re", "-t", "5", "-i", clip, "-re", "-f", "lavfi", "-i", "sine"
    both = Program("ffmpeg", "-v", "fatal", *inputs, "-c:v", "copy", "-max_interleave_delta", "1", "-f", "mpegts", udp)
    with Following(f"{udp}?localaddr=127.0.0.1", timeout=3) as source, both.start():
        source.until_up(1)
        assert source.until_down() == f"{udp}: no video for 3 s"
        assert both.process.poll() is None


def test_wrong_credentials_are_outages_that_quote_none(tmp_path, clip):
    with MediaMtx(tmp_path).start() as server, encoder(clip, *server.input).start(), ExitStack() as stack:
        stack.enter_context(Following(server.sources["rtsp"])).until_up(1)
        wrong = {name: url.replace(PASSWORD, "s3cret-guess") for name, url in server.sources.items()}
        wrong["passphrase"] = server.sources["srt"].replace(PASSPHRASE, "s3cret-guess")
        followed = {name: stack.enter_context(Following(url)) for name, url in wrong.items()}
        causes = {name: source.until_down() for name, source in followed.items()}
    assert "s3cret" not in str(causes)
    assert "401" in causes["rtsp"]
    assert "401" in causes["hls"]
    assert "passphrase" in causes["passphrase"]


def test_tls_needs_a_trusted_certificate(tmp_path, clip, monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=127.0.0.1"
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    rtsps, rtmps = (f"127.0.0.1:{free_port()}" for _ in range(2))
    tls = {"rtspEncryption": "optional", "rtmpEncryption": "optional", "rtspsAddress": rtsps, "rtmpsAddress": rtmps}
    sources = f"rtsps://{USER}:{PASSWORD}@{rtsps}/live/{KEY}", f"rtmps://{rtmps}/live/{KEY}?user={USER}&pass={PASSWORD}"
    with MediaMtx(tmp_path, **tls).start() as server, encoder(clip, *server.input).start(), ExitStack() as stack:
        stack.enter_context(Following(server.sources["rtsp"])).until_up(1)
        followed = [stack.enter_context(Following(source)) for source in sources]
        for source in followed:
            source.until_down()
            assert not source.segments
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "server.crt"))
        for source in followed:
            source.until_up(1)


def arguments_of_children():
    children = " ".join(file.read_text() for file in Path("/proc/self/task").glob("*/children")).split()
    return {int(child): Path(f"/proc/{child}/cmdline").read_bytes() for child in children}


def test_srt_passes_every_byte_and_puts_no_secret_in_arguments(tmp_path):
    address = f"srt://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    query = "passphrase=s3cret'[a]:b,c;d\\e=f&streamid=#!::r=s3cret,m=request"
    sent = tmp_path / "sent"
    sent.write_bytes(random.Random(0).randbytes(1316 * 100))
    paced = "-re", "-stream_loop", "-1", "-f", "u8", "-i", sent, "-c", "copy", "-f", "u8"
    with Program("ffmpeg", "-v", "fatal", *paced, f"{address}?mode=listener&{query}").start() as sender:
        with closing(_srt(f"{address}?connect_timeout=30000&{query}", 30)) as chunks:
            received = b""
            while len(received) < 20_000:
                received += next(chunks)
            arguments = arguments_of_children()
        del arguments[sender.process.pid]
    assert received in sent.read_bytes() * 2
    assert any(b"ffmpeg" in line for line in arguments.values())
    assert not any(b"s3cret" in line for line in arguments.values())


def test_the_relay_does_not_hold_back_the_start_of_a_slow_feed():
    """Over TCP, where a test can send some bytes and then stay silent."""
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(30)
        with closing(_srt(f"tcp://127.0.0.1:{server.getsockname()[1]}", 20)) as chunks:
            first = pool.submit(next, chunks)
            with server.accept()[0] as connection:
                connection.sendall(b"G" * 16_000)
                assert set(first.result()) == set(b"G")


def test_rtp_from_a_real_encoder(clip):
    address = f"rtp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with Following(f"{address}?localaddr=127.0.0.1") as source, encoder(clip, "-f", "rtp_mpegts", address).start():
        source.until_up()
    assert [unseen for _, unseen, _ in placed(source.segments[:2])] == [0, 0]
