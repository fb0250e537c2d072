"""Keeps a command's streams in step with the file that lists them."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import exists
from pathlib import Path

from reelwatch.model.errors import ReelwatchError
from reelwatch.sources.source import Source
from reelwatch_streams.inputs.sources import Defaults
from reelwatch_streams.inputs.stream_lists import MAX_LIST_BYTES, StreamList, read_list
from reelwatch_streams.inputs.tables import TableError, read_lines
from reelwatch_streams.publish.lineup import Lineup
from reelwatch_streams.support.text import a_few

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
SETTLE_SECONDS = 1.0
"""An edit is read once the file has stayed as it is for this long."""


class ListWatcher:
    """The streams in a file, beside those that were `given` as arguments."""

    def __init__(self, path: Path, given: Mapping[str, Source], defaults: Defaults) -> None:
        """Raises ReelwatchError if the file lists nothing. Rows that cannot be read are logged and left out."""
        self._path, self._given, self._defaults = path, given, defaults
        self._followed = path.is_file()  # a pipe can be read only once
        self._read_at = self._stamp()
        self._lines: Sequence[str] = ()
        self._listed = StreamList()
        self._running: dict[str, Source] = {}
        self._complaint: str | None = None
        try:
            self._lines, self._listed = self._read()
        except TableError as error:
            raise ReelwatchError(f"{path}: {error}") from None
        for line, fault in self._listed.faults:
            log.error("%s, line %d: %s", path, line, fault)
        if not self._listed.sources:
            raise ReelwatchError(f"{path}: lists no streams")
        self.whole = not self._listed.faults
        """No stream was left out."""

    @property
    def names(self) -> list[str]:
        return list(self._listed.sources)

    async def steer(self, lineup: Lineup) -> None:
        """Returns once every stream has ended. A list that an edit has left without streams waits for more."""
        for name, source in self._given.items():
            lineup.add(name, source)
        self._apply(lineup)
        seen, since, waiting = self._read_at, time.monotonic(), False
        while self._followed and (waiting or seen != self._read_at or not lineup.idle):
            await asyncio.sleep(POLL_SECONDS)
            if (stamp := self._stamp()) != seen:
                seen, since = stamp, time.monotonic()
            elif seen != self._read_at and time.monotonic() - since >= SETTLE_SECONDS and await self._reread(seen):
                self._tell(self._running, self._apply(lineup))
                waiting = not self._running
        await lineup.until_idle()

    def _stamp(self) -> object:
        """Changes with the file, whether it is written in place, renamed over or reached through a new link."""
        try:
            status = self._path.stat()
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read(self) -> tuple[Sequence[str], StreamList]:
        lines = read_lines(self._path, MAX_LIST_BYTES)
        if _cut_off(lines, self._lines):
            raise TableError("ends in the middle of a line; if that is meant, add a line break")
        listed = read_list(lines, self._path if self._followed else Path(self._path.name), self._listed.sources)
        for name in [name for name in listed.sources if name in self._given]:
            del listed.sources[name]
            listed.faults.append((listed.lines[name], f"the stream {name!r} is also an argument"))
        return lines, listed

    async def _reread(self, stamp: object) -> bool:
        """Whether the edit is good. Faults that the list had at the start do not count against it."""
        complaint = None
        try:
            lines, listed = await asyncio.to_thread(self._read)
            new = Counter(fault for _, fault in listed.faults) - Counter(fault for _, fault in self._listed.faults)
            if faults := [f"line {line}: {fault}" for line, fault in listed.faults if fault in new]:
                complaint = f"{self._path}, {faults[0]}"
        except TableError as error:
            complaint = f"{self._path}: {error}"
        if self._stamp() != stamp:
            return False
        if complaint and complaint != self._complaint:
            log.warning("%s; keeping the last good list", complaint)
        self._read_at, self._complaint = stamp, complaint
        if not complaint:
            self._lines, self._listed = lines, listed
        return not complaint

    def _apply(self, lineup: Lineup) -> dict[str, Source]:
        before, self._running = self._running, {}
        for name, source in self._listed.sources.items():
            if before.get(name) == source or "://" in source.location or exists(source.location):  # noqa: PTH110
                self._running[name] = source
                lineup.add(name, self._defaults.apply(source))
            else:  # it is not quoted, as it may be a URL that lacks its scheme
                line, self.whole = self._listed.lines[name], False
                log.error("%s, line %d: there is no such file; paths start from the list's folder", self._path, line)
        for name in [name for name in before if name not in self._running]:
            lineup.drop(name)
        return self._running

    def _tell(self, before: Mapping[str, Source], after: Mapping[str, Source]) -> None:
        changes = {
            "added": [name for name in after if name not in before],
            "changed": [name for name in after if before.get(name, after[name]) != after[name]],
            "dropped": [name for name in before if name not in after],
        }
        told = "; ".join(f"{change} {a_few(names)}" for change, names in changes.items() if names)
        log.info("%s: %s", self._path, told or "no stream has changed")


def _cut_off(lines: Sequence[str], before: Sequence[str]) -> bool:
    """Whether a file that used to end with a line break now ends with only the beginning of one of its lines."""
    if not lines or not before or lines[-1].endswith("\n") or not before[-1].endswith("\n"):
        return False
    return f"{lines[-1]}\n" not in before and any(line.startswith(lines[-1]) for line in before)
