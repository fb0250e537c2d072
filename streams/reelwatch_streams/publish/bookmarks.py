"""Where each live playlist was left, kept on disk so that the next run goes on from there."""

import asyncio
import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp

import msgspec

from reelwatch.model import formats
from reelwatch.model.errors import FormatError
from reelwatch.sources.locations import lasting_name
from reelwatch.sources.source import Source

log = logging.getLogger(__name__)


class _Saved(msgspec.Struct):
    format: int
    bookmark: bytes = b""


class Bookmarks:
    """A file for each stream and source, so that commands can share the folder. `scope` keeps their uses apart."""

    def __init__(self, folder: Path, scope: str = "", *, resume: bool = True) -> None:
        self._folder, self._scope, self._resume = folder, scope, resume
        self._latest: dict[Path, bytes | None] = {}
        self._unwritten: set[Path] = set()
        self._writer: asyncio.Task[None] | None = None
        self._failing = False

    def place(self, stream: str, source: Source) -> Path:
        """A source stays the same when its password or token is renewed."""
        identity = json.dumps([self._scope, stream, lasting_name(source.location), source.program])
        return self._folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"

    def load(self, place: Path) -> bytes | None:
        if place in self._latest or not self._resume:
            return self._latest.get(place)
        try:
            saved = msgspec.json.decode(place.read_bytes(), type=_Saved)
            formats.BOOKMARK.check(saved.format, "it")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, msgspec.DecodeError, FormatError) as error:
            log.warning("the bookmark %s cannot be used, so its stream starts afresh: %s", place, error)
            return None
        self._latest[place] = saved.bookmark
        return saved.bookmark

    def save(self, place: Path, bookmark: bytes | None) -> None:
        """Returns at once; a slow disk gets only the latest. None removes the bookmark."""
        if self._latest.get(place) != bookmark:
            self._latest[place] = bookmark
            self._unwritten.add(place)
            if self._writer is None or self._writer.done():
                self._writer = asyncio.create_task(self._write_all())

    async def flush(self) -> None:
        if self._writer:
            await self._writer

    async def _write_all(self) -> None:
        while self._unwritten:
            batch, self._unwritten = {place: self._latest[place] for place in self._unwritten}, set()
            try:
                await asyncio.to_thread(self._write, batch)
                self._failing = False
            except OSError as error:
                if not self._failing:
                    advice = "a restart cannot resume; name another folder with --bookmarks"
                    log.warning("cannot keep bookmarks in %s (%s), so %s", self._folder, error.strerror, advice)
                self._failing = True

    def _write(self, batch: dict[Path, bytes | None]) -> None:
        from reelwatch.store.primary import sync_folder  # slow to import, and recordings do without it

        self._folder.mkdir(parents=True, exist_ok=True)
        for place, bookmark in batch.items():
            if bookmark is None:
                place.unlink(missing_ok=True)
            else:
                _replace(place, msgspec.json.encode(_Saved(formats.BOOKMARK.writes, bookmark)))
        sync_folder(self._folder)


def _replace(path: Path, data: bytes) -> None:
    """After a crash the file is either the old one or the new one."""
    descriptor, draft = mkstemp(".new", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    except OSError:
        with suppress(OSError):
            Path(draft).unlink()
        raise
