"""The commands that need no broker and watch nothing."""

import shutil
import subprocess
import sys

import pytest

from reelwatch.synthetic import scene, write_video
from reelwatch_streams.cli import main
from reelwatch_streams.cli.output import print_table
from tests.harness import COMMAND, invoke, objects
from tools.broker import free_ports


def ids(*options):
    return [reference["id"] for reference in objects(invoke("list", "--json", *options).stdout)]


def test_add_says_where_it_wrote_skips_what_is_there_and_replaces_only_when_told(demo, tmp_path):
    first, second = demo.references[:2]
    assert str(tmp_path / "reelwatch-data") in invoke("add", first, "--id", "advert").stdout
    (again,) = objects(invoke("add", first, "--id", "advert", "--json").stdout)
    assert again["outcome"] == "unchanged"

    refused = invoke("add", second, "--id", "advert")
    assert refused.exit_code == 1 and "--replace" in refused.stderr
    (replaced,) = objects(invoke("add", second, "--id", "advert", "--replace", "--json").stdout)
    assert replaced["outcome"] == "replaced" and replaced["version"] != again["version"]

    removal = invoke("remove", "unknown", "advert")
    assert removal.exit_code == 1 and "'unknown'" in removal.stderr
    assert ids() == []


def test_each_bad_file_gets_one_line_and_the_rest_go_in(demo, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("not a video\n")
    bad = ["empty.mp4", "notes.txt", "missing.mp4"]
    result = invoke("add", *bad, demo.references[2], "--json")
    assert result.exit_code == 1
    assert sorted(line.split(": ")[1] for line in result.stderr.splitlines()) == sorted(bad)
    assert [added["id"] for added in objects(result.stdout)] == ids() == ["valley-promo"]


def test_one_id_cannot_name_several_files(demo, tmp_path):
    assert invoke("add", *demo.references, "--id", "advert").exit_code == 2
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_a_table(demo, tmp_path):
    name = "[bold]:smile: \u202eadvert"
    shutil.copy(demo.references[2], tmp_path / f"{name}.mp4")
    invoke("add", f"{name}.mp4")
    assert ids() == [name]
    assert "[bold]:smile: \\u202eadvert" in invoke("list").stdout


@pytest.mark.parametrize("command", [["list"], ["remove", "x"], ["search", "x.mp4"], ["watch", "x.mp4"]])
def test_a_mistyped_folder_is_an_error_and_is_not_created(command, tmp_path):
    result = invoke(*command, "--data", "typo")
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", "Error: there is no catalog at typo\n")
    assert not list(tmp_path.iterdir())


def test_search_places_a_clip_in_its_reference(demo_catalog, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", scene(9002, 5, (480, 270), start=4))
    best = objects(invoke("search", clip, "--data", demo_catalog, "--json").stdout)[0]
    assert (best["reference"], best["verified"]) == ("kite-trailer", True)
    assert best["reference_start"] == pytest.approx(4, abs=1)
    assert "kite-trailer" in invoke("search", clip, "--data", demo_catalog).stdout


def test_every_option_is_also_a_variable(demo_catalog):
    options = [option for command in main.commands.values() for option in command.params if option.opts[0][0] == "-"]
    assert all(option.envvar == "REELWATCH_" + option.opts[0][2:].upper().replace("-", "_") for option in options)
    assert len(objects(invoke("list", REELWATCH_DATA=str(demo_catalog), REELWATCH_JSON="1").stdout)) == 3


def test_an_absent_broker_is_one_line():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    result = invoke("list", "--broker", address)
    assert (result.exit_code, result.stderr) == (1, f"Error: cannot reach Kafka at {address}\n")


@pytest.mark.parametrize(("command", "unwanted"), [("--help", {"rich", "rocksdict"}), ("list", set())])
def test_quick_commands_import_nothing_heavy(command, unwanted, demo_catalog, monkeypatch):
    monkeypatch.setenv("REELWATCH_DATA", str(demo_catalog))
    run = [sys.executable, "-X", "importtime", "-m", "reelwatch_streams", command]
    report = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "cv2", "av", "faust", "aiokafka", *unwanted}


def test_a_table_in_a_pipe_lines_up_whatever_the_width_of_its_letters(capsys):
    print_table(["id", "duration"], [["広告", "0:01.0"], ["a\nb-c", "0:02.0"]])
    assert capsys.readouterr().out.splitlines() == ["id      duration", "─" * 16, "広告    0:01.0", "a\\nb-c  0:02.0"]


@pytest.mark.parametrize("command", ["add", "watch"])
def test_with_nowhere_to_keep_kernels_the_error_says_what_to_set(command, demo_catalog, tmp_path, monkeypatch):
    clip = write_video(tmp_path / "clip.mp4", scene(1, 1, (64, 36)))
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")  # permissions would not stop root
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    run = [*COMMAND, command, str(clip), "--data", str(demo_catalog)]
    result = subprocess.run(run, capture_output=True, text=True)
    assert result.returncode == 1
    assert "set NUMBA_CACHE_DIR" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
