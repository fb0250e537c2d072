"""A small file system that can really be filled."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest


class Disk:
    def __init__(self, path):
        self.path, self._filler = path, path / "filler"

    def fill(self, leaving=0):
        """Take all the room but so many bytes."""
        with suppress(OSError), self._filler.open("ab", buffering=0) as file:
            file.write(bytes(max(shutil.disk_usage(self.path).free - leaving, 0)))

    def make_room(self):
        self._filler.unlink()


@contextmanager
def small_disk(path):
    path.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
