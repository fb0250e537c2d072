"""When the machine refuses something, a command ends with one line that names the cause."""

import os
import resource
import subprocess

import pytest

from reelwatch.synthetic import write_video
from tests.airing import footage
from tests.harness import COMMAND, PATIENCE, invoke


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    clip = write_video(folder / "a.mp4", footage(1, 4, (192, 108)))
    assert invoke("add", clip, "--data", folder / "reelwatch-data").exit_code == 0
    return folder


def failure(folder, command, **options):
    options |= {"cwd": folder, "stderr": subprocess.PIPE, "text": True, "timeout": PATIENCE}
    result = subprocess.run([*COMMAND, *command.split()], check=False, **options)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("command", ["--help", "list", "policy a --json", "watch a.mp4 --no-metrics"])
def test_a_full_standard_output(folder, command):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        said = failure(folder, command, stdout=full)
    assert said == "Error: cannot write to standard output: No space left on device\n"


def test_a_closed_pipe(folder):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        assert failure(folder, "list", stdout=pipe) == "Error: cannot write to standard output: Broken pipe\n"


def test_a_closed_standard_output(folder):
    said = failure(folder, "list --json --log-format json", preexec_fn=lambda: os.close(1))
    assert said.endswith('"message": "cannot write to standard output: Bad file descriptor"}\n')
    assert said.count("\n") == 1


@pytest.mark.parametrize(("command", "limit"), [("list", 6), ("add a.mp4 --id b", 10), ("watch a.mp4 --no-metrics", 8)])
def test_too_many_open_files(folder, command, limit):
    said = failure(folder, command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert said == f"Error: too many open files: the limit is {limit}; raise it with `ulimit -n`\n"


def test_too_many_open_files_is_not_blamed_on_the_broker(folder, cluster):
    command = " ".join(["list", *cluster.options])
    said = failure(folder, command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (7, 7)))
    assert said == "Error: too many open files: the limit is 7; raise it with `ulimit -n`\n"
