"""Fingerprinting files into a catalog, or into anything else that takes blocks."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from threading import Event
from typing import Literal, Protocol

from reelwatch.errors import CatalogError, ReelwatchError, VideoError
from reelwatch.index.block import Block
from reelwatch.index.codebook import Codebooks
from reelwatch.index.encoder import BlockEncoder
from reelwatch.reference import Reference
from reelwatch.video.decode import RATE, open_video

MAX_ID_LENGTH = 255
MAX_HOURS = 48
_SIDECARS = re.compile(r"\.(csv|tsv|jsonl?|xml|xmp|nfo|srt|vtt|jpe?g|png|db|ini)", re.IGNORECASE)


class Sink(Protocol):
    @property
    def codebooks(self) -> Codebooks: ...
    def get(self, id: str) -> Reference | None: ...
    def put_block(self, id: str, version: str, number: int, data: bytes) -> None: ...
    def commit(self, reference: Reference) -> None: ...


@dataclass(frozen=True, slots=True)
class Added:
    path: Path
    reference: Reference
    outcome: Literal["added", "replaced", "unchanged"]


@dataclass(frozen=True, slots=True)
class Failed:
    path: Path
    id: str
    error: ReelwatchError


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """Expand folders into the files below them, leaving out hidden files and manifests, subtitles and posters."""
    found: list[Path] = []
    for path in paths:
        below = sorted(path.rglob("*")) if path.is_dir() else []
        files = [
            file
            for file in below
            if file.is_file()
            and not _SIDECARS.fullmatch(file.suffix)
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        found += files or [path]
    return list(dict.fromkeys(found))


def add_videos(
    sink: Sink,
    videos: Sequence[tuple[str, Path]],
    *,
    replace: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Added | Failed]:
    """Add (id, path) pairs on every core, yielding each outcome as it comes. One bad file does not stop the rest."""
    firsts: dict[str, Path] = {}
    repeats = []
    for id, path in videos:
        if id in firsts:
            repeats.append((id, path))
        else:
            firsts[id] = path
    batch = _Batch(sink, progress)
    yield from batch.run(list(firsts.items()), replace)
    for video in repeats:  # never in place of a file of the same batch
        yield from batch.run([video], replace=False)


_Step = Callable[[], Added | Failed | None]


class _Batch:
    """Threads fingerprint the files, and queue whatever touches the sink for the thread that owns it."""

    def __init__(self, sink: Sink, progress: Callable[[float], None] | None) -> None:
        self._sink, self._codebooks, self._progress = sink, sink.codebooks, progress
        self._steps: Queue[_Step] = Queue(8)
        self._stopped = Event()
        self._shares: dict[Path, float] = {}
        self._done = 0

    def run(self, videos: list[tuple[str, Path]], replace: bool) -> Iterator[Added | Failed]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        threads, left = -(-cores // max(len(videos), 1)), len(videos)
        with ThreadPoolExecutor(cores, "reelwatch-add") as pool:
            jobs = [pool.submit(self._work, id, path, self._sink.get(id), replace, threads) for id, path in videos]
            try:
                while left:
                    if outcome := self._steps.get()():
                        left, self._done = left - 1, self._done + 1
                        self._advance(outcome.path, None)
                        yield outcome
            finally:
                if left:
                    self._stopped.set()
                    for job in [job for job in jobs if not job.cancel()]:
                        while not job.done():
                            with suppress(Empty):
                                self._steps.get(timeout=0.01)

    def _advance(self, path: Path, share: float | None) -> None:
        if share is None:
            self._shares.pop(path, None)
        else:
            self._shares[path] = min(share, 1.0)
        if self._progress:
            self._progress(self._done + sum(self._shares.values()))

    def _work(self, id: str, path: Path, known: Reference | None, replace: bool, threads: int) -> None:
        try:
            _check_id(id)
            version = _digest(path)
            if known and known.version == version:
                self._steps.put(partial(Added, path, known, "unchanged"))
            elif known and not replace:
                raise CatalogError(f"the id {id!r} already has other content; replace it (--replace) or use another id")
            elif reference := self._fingerprint(id, version, path, threads):
                self._steps.put(partial(self._commit, Added(path, reference, "replaced" if known else "added")))
        except ReelwatchError as error:
            self._steps.put(partial(Failed, path, id, type(error)(f"{path}: {error}")))
        except Exception as error:
            self._steps.put(partial(_raise, error))

    def _fingerprint(self, id: str, version: str, path: Path, threads: int) -> Reference | None:
        encoder, aspect, blocks = None, 1.0, 0

        def send(block: Block | None) -> None:
            nonlocal blocks
            if block:
                self._steps.put(partial(self._sink.put_block, id, version, blocks, block.to_bytes()))
                blocks += 1

        with open_video(path, threads) as video:
            for picture in video.sample():
                if self._stopped.is_set():
                    return None
                if max(video.length, picture.time) > MAX_HOURS * 3600:
                    raise VideoError(f"is longer than the limit of {MAX_HOURS} hours")
                if encoder is None:
                    encoder, aspect = BlockEncoder(self._codebooks, picture.aspect), picture.aspect
                send(encoder.push(picture))
                if video.length and encoder.count % (4 * RATE) == 0:
                    self._steps.put(partial(self._advance, path, picture.time / video.length))
        if encoder is None or encoder.count < 2:
            raise VideoError("is a still picture, not a video")
        send(encoder.flush())
        return Reference(id, version, encoder.count / RATE, round(aspect, 4), blocks)

    def _commit(self, added: Added) -> Added:
        self._sink.commit(added.reference)
        return added


def _raise(error: Exception) -> None:
    raise error


def _check_id(id: str) -> None:
    if not id.strip() or len(id) > MAX_ID_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in id):
        raise CatalogError(f"an id must be 1 to {MAX_ID_LENGTH} characters of printable text, not {id[:40]!r}")


def _digest(path: Path) -> str:
    if not path.is_file():
        raise VideoError("is a folder with no video in it" if path.is_dir() else "there is no such file")
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise VideoError(error.strerror) from error
