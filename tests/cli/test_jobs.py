"""The jobs of docs/examples.md, done as it says."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import cv2
from pytest import approx

from reelwatch.synthetic import write_video
from tests.airing import footage
from tests.harness import invoke, until

EXAMPLES = (Path(__file__).parents[2] / "docs" / "examples.md").read_text()
SIZE = 192, 108


def test_an_advert_is_proved_to_have_aired_twelve_times_across_three_channels():
    advert, channels = footage(1, 4, SIZE), ("one", "two", "three")
    write_video("advert.mp4", advert)
    for number, channel in enumerate(channels):
        frames = [frame for n in range(4) for frame in footage(10 + 4 * number + n, 3, SIZE) + advert]
        write_video(f"{channel}.mp4", frames)
    for line in re.search(r"```sh\n(.*?)```", EXAMPLES, re.DOTALL)[1].splitlines():
        command, _, out = line.partition(" > ")
        result = invoke(*command.split()[1:], REELWATCH_METRICS="0", REELWATCH_PROCESSES="1")
        assert result.exit_code == 0, result.stderr
        if out:
            Path(out).write_text(result.stdout)
    rows = list(csv.DictReader(Path("airings.csv").read_text("utf-8-sig").splitlines()))
    assert sorted((row["stream"], row["reference"]) for row in rows) == sorted((c, "advert") for c in channels * 4)
    assert Path("airings.html").read_text().count("data:image/") >= 12


def test_a_mirrored_cropped_relay_of_a_live_stream_is_caught(tmp_path, web, start):
    size = 256, 144
    event = footage(1, 22, size)
    relayed = [cv2.resize(cv2.flip(frame, 1)[12:132, 20:234], size) for frame in event[:300]]
    aired = {"stadium": event, "pirate": footage(2, 10, size) + relayed}
    whole = {name: write_video(tmp_path / name / "all.m3u8", frames).read_text() for name, frames in aired.items()}

    def air(name, segments):
        """Extend a live playlist to its first so many segments, or with None to its end."""
        head, *entries = re.sub(r"#EXT-X-PLAYLIST-TYPE.*\n", "", whole[name]).split("#EXTINF")
        (tmp_path / name / "next").write_text("#EXTINF".join([head, *entries[:segments]]))
        (tmp_path / name / "next").replace(tmp_path / name / "live.m3u8")

    for name in aired:
        air(name, 1)
    sources = [f"{name}={web.url.rstrip('/')}/{name}/live.m3u8" for name in aired]
    watch = start("watch", "--learn", "5m", *sources, "--metrics-port", 0, "--processes", 1, "--source-timeout", 300)
    watch.until(lambda: all(name in watch.stdout for name in aired))
    air("stadium", None)
    air("pirate", 5)
    watch.until(lambda: re.search(r"stadium.*ended", watch.stdout))
    air("pirate", None)
    assert watch.wait() == 0
    ((began, notes),) = re.findall(r"ended +pirate 0:(\S+)-\S+  repeats stadium (.*)", watch.stdout)
    assert float(began) == approx(10, abs=1)
    assert "mirrored" in notes and "cropped" in notes


def test_a_ten_line_program_consumes_alerts(cluster, start):
    program = re.search(r"```python\n(.*?)```", EXAMPLES, re.DOTALL)[1]
    assert len([line for line in program.splitlines() if line]) <= 10
    Path("airings.py").write_text(program)
    advert, printed = footage(1, 4, SIZE), Path("printed")
    cluster.run("add", write_video("advert.mp4", advert))
    start("worker", "--no-metrics", "--processes", 1, *cluster.options)
    cluster.run("publish", write_video("news.mp4", footage(2, 4, SIZE) + advert))
    with printed.open("w") as out:
        consumer = subprocess.Popen(
            [sys.executable, "airings.py", cluster.address, cluster.topic("alerts")], stdout=out
        )
    try:
        until(lambda: printed.read_text().endswith("\n") or consumer.poll() is not None)
    finally:
        consumer.kill()
        consumer.wait()
    assert printed.read_text() == "news aired advert at 4 s\n"
