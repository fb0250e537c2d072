"""watch and publish on live sources, and other producers of segments."""

import socket
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.harness import COMMAND, ended, objects
from tests.sources.servers import MediaMtx, encoder, free_port


def aired(events):
    return [(match["stream"], match["reference"], round(match["stream_start"])) for match in ended(events)]


@pytest.fixture
def broadcast(demo, tmp_path):
    """The demo's first stream as one file. It airs balloon-advert at 5-15 s and kite-trailer at 22.6-34.6 s."""
    with av.open(str(demo.streams[0])) as source, av.open(str(tmp_path / "one.ts"), "w") as output:
        track = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = track
                output.mux(packet)
    return tmp_path / "one.ts"


def test_watch_reads_standard_input(broadcast, demo_catalog):
    command = [*COMMAND, "watch", "one=-", "--data", demo_catalog, "--json", "--no-metrics"]
    result = subprocess.run(command, input=broadcast.read_bytes(), capture_output=True, check=True)
    assert aired(objects(result.stdout)) == [("one", "balloon-advert", 5), ("one", "kite-trailer", 23)]


def test_sources_that_are_down_hold_up_neither_the_others_nor_a_stop(start, broadcast, demo_catalog, web):
    with socket.create_server(("127.0.0.1", 0)) as mute, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        sources = [
            f"rtsp://admin:s3cret@127.0.0.1:{mute.getsockname()[1]}/s3cret",
            f"rtmp://127.0.0.1:{refusing.getsockname()[1]}/live/s3cret?token=s3cret",
            f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}?localaddr=127.0.0.1",
            f"{web.url}/s3cret/tv.m3u8?token=s3cret",
        ]
        watch = start("watch", *sources, broadcast, "--data", demo_catalog, "--json", "--source-timeout", 1)
        watch.until(lambda: watch.stderr.count("waiting for it") >= 4 and watch.stdout.count("match.ended") == 2)
        metrics = watch.metrics()
        assert watch.stop() == 0
    assert "s3cret" not in watch.stdout + watch.stderr + str(metrics)


@pytest.mark.tools
def test_an_outage_ends_the_open_match_and_publish_goes_on(start, cluster, demo, broadcast, tmp_path):
    cluster.run("add", *demo.references)
    worker = start("worker", *cluster.options, "--no-metrics")
    worker.says("monitoring partitions")
    with MediaMtx(tmp_path).start() as server, encoder(demo.references[0], *server.input) as live:
        publish = start("publish", f"tv={server.sources['rtsp']}", *cluster.options)
        publish.says("waiting for it")
        live.start()
        publish.until(lambda: any(event["type"] == "reelwatch.match.started" for event in cluster.events()))
        live.stop()
        publish.until(lambda: [event["type"] for event in cluster.events()][-1] == "reelwatch.stream.down")
        kinds = [event["type"] for event in cluster.events()]
        assert kinds.count("reelwatch.match.ended") == kinds.count("reelwatch.match.started")
        live.start()
        publish.until(lambda: "reelwatch.stream.up" in [event["type"] for event in cluster.events()][len(kinds) :])
        assert publish.stop() == 0
    assert "s3cret" not in str(cluster.events()) + publish.stderr + publish.stdout + worker.stderr


@pytest.mark.tools
def test_kcat_and_a_file_are_enough(start, cluster, demo, broadcast):
    cluster.run("add", *demo.references)
    command = ["kcat", "-P", "-b", cluster.address, "-t", cluster.topic("segments"), "-k", "one"]
    files = sorted(demo.streams[0].parent.glob(f"{demo.streams[0].stem}-*.ts"))
    subprocess.run([*command, "-X", "message.max.bytes=68000000", "-X", "enable.idempotence=true", *files], check=True)
    worker = start("worker", *cluster.options, "--no-metrics")
    worker.until(lambda: len(ended(cluster.events())) == 2)
    assert aired(cluster.events()) == [("one", "balloon-advert", 5), ("one", "kite-trailer", 23)]


def test_4k_segments_get_through(start, cluster, demo, demo_catalog, tmp_path):
    """One segment of 3840x2160 with more bytes than 6 s at 25 Mbit/s."""
    with av.open(str(tmp_path / "uhd.ts"), "w") as output:
        options = {"preset": "ultrafast", "qp": "20"}
        video = output.add_stream("libx264", 2, options, width=3840, height=2160, pix_fmt="yuv420p")
        for number in range(4):
            noise = np.random.default_rng(number).integers(64, 128, (3240, 3840), np.uint8)
            frame = av.VideoFrame.from_ndarray(noise, "yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, 2)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    assert (tmp_path / "uhd.ts").stat().st_size > 19e6
    (tmp_path / "uhd.m3u8").write_text("#EXTM3U\n#EXTINF:2,\nuhd.ts\n")

    def seconds_seen(command):
        return sum(value for name, value in command.metrics().items() if "reelwatch_video_seconds_total" in name)

    watch = start("watch", "uhd.m3u8", "--data", demo_catalog)
    watch.until(lambda: seconds_seen(watch) >= 1.5)
    assert watch.stop() == 0
    assert cluster.run("publish", "uhd.ts").startswith("uhd: 1 segment sent")
    worker = start("worker", *cluster.options)
    worker.until(lambda: seconds_seen(worker) >= 1.5)
    assert not cluster.records("dead-letters")
