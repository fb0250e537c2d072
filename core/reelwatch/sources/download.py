"""Downloads a video that is to be a reference, whole or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from reelwatch.model.errors import VideoError
from reelwatch.sources.http import Fetcher
from reelwatch.sources.kinds import listing_kind
from reelwatch.sources.locations import is_remote
from reelwatch.sources.source import Source
from reelwatch.sources.web_file import WebFile, without_location

MAX_FILE_BYTES = 32 << 30


@contextmanager
def downloaded(url: str, stopped: Event) -> Iterator[Path]:
    """A temporary copy of a web file. Errors do not name the URL."""
    if not is_remote(url):
        raise VideoError("only http and https URLs can be added")
    with ExitStack() as stack:
        try:
            path = Path(stack.enter_context(TemporaryDirectory(prefix="reelwatch-add-"))) / "download"
            with closing(Fetcher(Source(url))) as fetcher, closing(WebFile(url, fetcher)) as web:
                _check_finite(web)
                _copy(web, path, stopped)
        except VideoError as error:
            raise VideoError(without_location(error)) from None
        except OSError as error:
            raise VideoError(f"cannot be kept in a temporary folder ({error.strerror}); TMPDIR names another") from None
        yield path


def _check_finite(web: WebFile) -> None:
    if listing_kind(web.head):
        raise VideoError("is a live or recorded playlist or manifest, not a video file; save it as one, and add that")
    indexed = web.head[4:8] == b"ftyp" and b"mvex" not in web.head  # its own index shows whether it is whole
    if web.size is None and not indexed:
        raise VideoError("has no stated length, so it may be a live or endless stream; save it as a file, and add that")


def _copy(web: WebFile, path: Path, stopped: Event) -> None:
    with path.open("wb") as file:
        for chunk in web.chunks():
            if max(web.size or 0, web.tell()) > MAX_FILE_BYTES:
                raise VideoError(f"is larger than the limit of {MAX_FILE_BYTES / 2**30:g} GiB for a download")
            if stopped.is_set():
                raise VideoError("is no longer wanted")
            file.write(chunk)
