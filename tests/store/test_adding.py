"""Whatever happens to `add`, the catalog opens, and each reference is whole or absent."""

import random
import resource
import subprocess
import time

import pytest

from reelwatch import Catalog, Monitor
from reelwatch.synthetic import write_video
from tests.airing import footage
from tests.harness import COMMAND, PATIENCE, invoke, objects


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [write_video(folder / f"clip{seed}.mp4", footage(seed, 6, (192, 108))) for seed in range(14)]


def whole_references(data, clips):
    """The ids in the catalog, each checked to match its own clip from end to end."""
    with Catalog(data) as catalog:
        ids = {reference.id for reference in catalog.references()}
        for clip in (clip for clip in clips if clip.stem in ids):
            last = list(Monitor(catalog).watch(clip))[-1].match
            assert (last.reference, last.coverage) == (clip.stem, pytest.approx(1, abs=0.05))
    return ids


def finish(data, clips, present):
    result = invoke("add", *clips, "--data", data, "--json")
    assert result.exit_code == 0, result.stderr
    assert {added["id"] for added in objects(result.stdout) if added["outcome"] == "unchanged"} == present
    assert len(whole_references(data, clips)) == len(clips)


def test_add_killed_again_and_again(clips, tmp_path):
    data, rng, present = tmp_path / "catalog", random.Random(1), set()
    for _ in range(3):
        with subprocess.Popen([*COMMAND, "add", *clips, "--data", data, "--json"], stdout=subprocess.PIPE) as adding:
            reported = set()
            for line in adding.stdout:
                (added,) = objects(line)
                reported.add(added["id"])
                if added["outcome"] == "added":
                    break
            time.sleep(rng.uniform(0, 0.05))
            adding.kill()
        before, present = present, whole_references(data, clips)
        assert present >= before | reported
    finish(data, clips, present)


@pytest.mark.parametrize("room", [30_000, 100_000])
def test_add_that_runs_out_of_room(clips, tmp_path, room):
    data = tmp_path / "catalog"
    assert invoke("add", clips[0], "--data", data).exit_code == 0

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [*COMMAND, "add", *clips, "--data", data]
    result = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert "File too large" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    present = whole_references(data, clips)
    assert clips[0].stem in present
    assert len(present) < len(clips)
    finish(data, clips, present)


def test_commands_work_beside_a_watch_which_takes_in_their_changes(clips, tmp_path):
    data, playlist = tmp_path / "catalog", tmp_path / "live" / "channel.m3u8"
    lines = write_video(playlist, footage(99, 2, (192, 108))).read_text().replace("#EXT-X-ENDLIST\n", "")
    playlist.write_text(lines.replace("#EXT-X-PLAYLIST-TYPE:VOD\n", ""))
    advert = write_video(playlist.with_name("advert.ts"), footage(1, 2, (192, 108)))
    assert invoke("add", clips[0], "--data", data).exit_code == 0
    command = [*COMMAND, "watch", playlist, "--data", data, "--json", "--no-metrics"]
    with (tmp_path / "out").open("w") as out, subprocess.Popen(command, stdout=out) as watching:

        def air_until(condition):
            deadline = time.monotonic() + PATIENCE
            while not any(map(condition, objects((tmp_path / "out").read_text().rpartition("\n")[0]))):
                assert time.monotonic() < deadline
                with playlist.open("a") as file:
                    file.write(f"#EXT-X-DISCONTINUITY\n#EXTINF:2.0,\n{advert.name}\n")
                time.sleep(0.5)

        try:
            air_until(lambda event: event["type"] == "reelwatch.stream.up")
            assert invoke("add", clips[1], "--data", data).exit_code == 0
            assert [item["id"] for item in objects(invoke("list", "--data", data, "--json").stdout)] == [
                "clip0",
                "clip1",
            ]
            assert objects(invoke("search", clips[1], "--data", data, "--json").stdout)[0]["reference"] == "clip1"
            air_until(lambda event: event["data"].get("reference") == "clip1")
        finally:
            watching.terminate()
