"""Fingerprinting files into a catalog, or into anything else that takes blocks."""

import dataclasses
import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Full, Queue
from threading import Event
from typing import Literal, NamedTuple, Protocol

from reelwatch.index.codebook import Codebooks
from reelwatch.index.reading import FileReader
from reelwatch.model import formats
from reelwatch.model.errors import CatalogError, ReelwatchError, VideoError
from reelwatch.model.machine import usable_cores
from reelwatch.model.policy import NO_POLICY, Policy
from reelwatch.model.reference import LEARNED_PREFIX, Reference
from reelwatch.sources.download import downloaded
from reelwatch.sources.locations import describe

MAX_ID_LENGTH = 255
MAX_HOURS = 48
_SIDECARS = re.compile(r"\.(csv|tsv|jsonl?|xml|xmp|nfo|srt|vtt|jpe?g|png|db|ini)", re.IGNORECASE)


class Sink(Protocol):
    @property
    def codebooks(self) -> Codebooks: ...
    def get(self, id: str) -> Reference | None: ...
    def put_block(self, id: str, version: str, number: int, data: bytes) -> None: ...
    def commit(self, reference: Reference) -> None: ...


class Wanted(NamedTuple):
    id: str
    path: Path | str
    """A file, or as a string an http(s) URL."""
    revise: Callable[[Policy], Policy] | None = None
    """Gives the reference's policy from the one that it has so far. Without it, that one is kept."""


@dataclass(frozen=True, slots=True)
class Added:
    path: Path | str
    """The file, or the URL without its secrets."""
    reference: Reference
    outcome: Literal["added", "replaced", "upgraded", "updated", "unchanged"]
    """A reference is upgraded when the same file gets a newer fingerprint, and updated when only its policy changes."""


@dataclass(frozen=True, slots=True)
class Failed:
    path: Path | str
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
    videos: Sequence[Wanted | tuple[str, Path | str]],
    *,
    replace: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Added | Failed]:
    """Add (id, path) pairs on every core, yielding each outcome as it comes. One bad file does not stop the rest."""
    batch, waiting = _Batch(sink, replace, progress), [Wanted(*video) for video in videos]
    while waiting:  # files that share an id take turns
        firsts: dict[str, Wanted] = {}
        repeats = []
        for video in waiting:
            if video.id in firsts:
                repeats.append(video)
            else:
                firsts[video.id] = video
        yield from batch.run(firsts)
        waiting = repeats


_Step = Callable[[], Added | Failed | None]


class _Batch:
    """Threads fingerprint the files, and queue whatever touches the sink for the thread that owns it."""

    def __init__(self, sink: Sink, replace: bool, progress: Callable[[float], None] | None) -> None:
        self._sink, self._codebooks, self._replace, self._progress = sink, sink.codebooks, replace, progress
        self._steps: Queue[_Step] = Queue(8)
        self._stopped = Event()
        self._shares: dict[str, float] = {}
        self._taken: dict[str, Path | str] = {}
        self._done = 0

    def run(self, videos: dict[str, Wanted]) -> Iterator[Added | Failed]:
        cores, left = usable_cores(), len(videos)
        sizes = {id: _size(video.path) for id, video in videos.items()}
        total = sum(sizes.values())
        with ThreadPoolExecutor(cores, "reelwatch-add") as pool:
            try:
                for id, video in videos.items():
                    threads = -(-cores * sizes[id] // total)  # so a long file among short ones is not left on one core
                    pool.submit(self._work, video, self._sink.get(id), threads)
                while left:
                    if outcome := self._steps.get()():
                        left, self._done = left - 1, self._done + 1
                        if isinstance(outcome, Added):
                            self._taken.setdefault(outcome.reference.id, outcome.path)
                        self._advance(outcome.reference.id if isinstance(outcome, Added) else outcome.id, None)
                        yield outcome
            finally:
                if left:
                    self._stopped.set()
                    pool.shutdown(cancel_futures=True)

    def _queue(self, step: _Step) -> None:
        while not self._stopped.is_set():
            with suppress(Full):
                self._steps.put(step, timeout=0.05)
                break

    def _advance(self, id: str, share: float | None) -> None:
        if share is None:
            self._shares.pop(id, None)
        else:
            self._shares[id] = min(share, 1.0)
        if self._progress:
            self._progress(self._done + sum(self._shares.values()))

    def _work(self, video: Wanted, known: Reference | None, threads: int) -> None:
        id, place, revise = video
        path, download = describe(place) if isinstance(place, str) else place, ExitStack()
        try:
            _check_id(id, place)
            policy = known.policy if known else NO_POLICY
            policy = revise(policy) if revise else policy
            file = download.enter_context(downloaded(place, self._stopped)) if isinstance(place, str) else place
            version = _digest(file, self._stopped)
            same = known if known and known.version == version else None
            if same and same.format == formats.BLOCK.writes:
                updated = Added(path, dataclasses.replace(same, policy=policy), "updated")
                self._queue(
                    partial(Added, path, same, "unchanged") if same.policy == policy else partial(self._commit, updated)
                )
                return
            if not same and id in self._taken:
                raise CatalogError(f"the id {id!r} is taken by {_shown(self._taken[id])}, which has other content")
            if not same and known and not self._replace:
                raise CatalogError(f"the id {id!r} already has other content; replace it (--replace) or use another id")
            # An upgrade keeps the version, so its blocks take new numbers.
            first = same.numbers.stop if same else 0
            blank = Reference(id, version, 0.0, 1.0, 0, policy, first, format=formats.BLOCK.writes)
            if reference := self._fingerprint(blank, file, threads):
                added = Added(path, reference, "upgraded" if same else "replaced" if known else "added")
                self._queue(partial(self._commit, added))
        except ReelwatchError as error:
            self._queue(partial(Failed, path, id, type(error)(f"{_shown(path)}: {error}")))
        except Exception as error:
            self._queue(partial(_raise, error))
        finally:
            download.close()

    def _fingerprint(self, blank: Reference, path: Path, threads: int) -> Reference | None:
        """Send the file's blocks, and fill in the rest of its reference. None if the batch was stopped."""

        def progress(share: float) -> None:
            self._queue(partial(self._advance, blank.id, share))

        reader, blocks = FileReader(path, self._codebooks, threads, MAX_HOURS, progress, self._stopped), 0
        for blocks, block in enumerate(reader, 1):
            number = blank.first_block + blocks - 1
            self._queue(partial(self._sink.put_block, blank.id, blank.version, number, block.to_bytes()))
        filled = dataclasses.replace(blank, duration=reader.duration, aspect=round(reader.aspect, 4), blocks=blocks)
        return None if self._stopped.is_set() else filled

    def _commit(self, added: Added) -> Added:
        self._sink.commit(added.reference)
        return added


def _size(path: Path | str) -> int:
    """At least 1. A file that cannot be read is reported when its turn comes."""
    with suppress(OSError, ValueError):
        return max(path.stat().st_size, 1) if isinstance(path, Path) else 1
    return 1


def _raise(error: Exception) -> None:
    raise error


def _shown(path: Path | str) -> str:
    return str(path) if str(path).isprintable() else repr(str(path))


def _check_id(id: str, place: Path | str) -> None:
    if not id and isinstance(place, str):
        raise CatalogError("has no file name, or one that may be a token; give it an id (--id)")
    if not id.strip() or len(id) > MAX_ID_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in id):
        raise CatalogError(f"an id must be 1 to {MAX_ID_LENGTH} characters of printable text, not {id[:40]!r}")
    if id.startswith(LEARNED_PREFIX):
        raise CatalogError(f"ids that start with {LEARNED_PREFIX!r} are kept for learned streams; use another id")


def _digest(path: Path, stopped: Event) -> str:
    digest = hashlib.sha256()
    try:
        if not path.exists():
            raise VideoError("there is no such file")
        if not path.is_file():
            raise VideoError("is a folder with no video in it" if path.is_dir() else "is not a regular file")
        with path.open("rb") as file:
            while not stopped.is_set() and (data := file.read(1 << 20)):
                digest.update(data)
    except OSError as error:
        raise VideoError(error.strerror) from error
    return digest.hexdigest()[:16]
