"""Reads files and URLs: a source's headers and credentials, redirects, byte ranges, and caps on size and time."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

from reelwatch.model.errors import VideoError
from reelwatch.sources.locations import (
    TIMEOUT_SECONDS,
    MissingError,
    NotServedError,
    TooLargeError,
    UnreachableError,
    describe,
    is_remote,
)
from reelwatch.sources.source import Source

if TYPE_CHECKING:
    import requests

MAX_DOWNLOAD_BYTES = 256 << 20
"""More than a segment may have, because one that is too large can still be split at its I-frames."""
MAX_REDIRECTS = 10

_CHUNK_BYTES = 1 << 16
_PATIENCE = 4
"""A download may take this many timeouts in all, so that a server which sends a trickle is given up on."""
_PLAIN_HEADER = re.compile(r"user-agent|referer|origin|accept(-.*)?", re.IGNORECASE)
"""These hold no secret, so every server gets them."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A web server's answer, whose body is still to come."""

    status: int
    size: int | None
    """Of the whole file, if the server says."""
    seekable: bool
    """Whether the server honours byte ranges."""
    content_type: str
    url: str = field(repr=False)
    """After any redirects."""
    chunks: Iterator[bytes]
    """The body from the offset that was asked for. Raises UnreachableError if it stalls or breaks off."""


class Fetcher:
    """Keeps connections and cookies from one read to the next. The source's secrets go only to its own origin."""

    def __init__(self, source: Source | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        self.timeout = timeout
        self._home = source.location if source and is_remote(source.location) else None
        headers = _checked(source.headers) if source else {}
        self._plain = {name: value for name, value in headers.items() if _PLAIN_HEADER.fullmatch(name)}
        self._secret = {name: value for name, value in headers.items() if name not in self._plain}

    @cached_property
    def _session(self) -> "requests.Session":
        import requests  # slow to import, and files do without it

        class Session(requests.Session):
            def get_redirect_target(self, resp: requests.Response) -> None:
                """The library would read a redirect's body with no cap, and pass secret headers on."""

        return Session()

    def close(self) -> None:
        if "_session" in vars(self):
            self._session.close()

    def read(self, location: str, span: range | None = None, limit: int = MAX_DOWNLOAD_BYTES) -> tuple[bytes, str]:
        """The bytes at a location, or those in `span`, and the location after any redirect.

        Raises TooLargeError as soon as there are more than `limit`, counted after inflating.
        """
        if span and span.stop - span.start > limit:
            raise _too_large(location, limit)
        if not is_remote(location):
            return _gather(_file_chunks(location, span.start if span else 0), location, span, limit), location
        with self._request(location, span.start if span else None, span.stop if span else None, whole=True) as reply:
            if not span and (reply.size or 0) > limit:
                raise _too_large(location, limit)
            return _gather(reply.chunks, location, span, limit), reply.url

    @contextmanager
    def open(self, url: str, offset: int = 0) -> Iterator[Reply]:
        """A URL's bytes from `offset` on, with no cap on size or time. If ranges fail, earlier bytes are dropped."""
        with self._request(url, offset, None, whole=False) as reply:
            yield reply

    @contextmanager
    def _request(self, url: str, start: int | None, stop: int | None, *, whole: bool) -> Iterator[Reply]:
        headers = {**self._plain, "Accept-Encoding": "gzip"}
        if start is not None:  # a range would count the compressed bytes
            headers |= {"Accept-Encoding": "identity", "Range": f"bytes={start}-{stop - 1 if stop else ''}"}
        deadline = time.monotonic() + _PATIENCE * self.timeout if whole else None
        with _reaching(url):
            response = self._follow(url, headers)
        with response:
            status = response.status_code
            if not 200 <= status < 300:
                kind = NotServedError if status in (404, 410) else UnreachableError
                raise kind(f"{describe(url)}: the server answered {status}")
            first, size = _extent(response)
            if first > (start or 0):
                raise UnreachableError(f"{describe(url)}: the server sent other bytes than were asked for")
            content_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            chunks = self._chunks(url, response, (start or 0) - first, deadline)
            yield Reply(status, size, status == 206, content_type, response.url, chunks)

    def _follow(self, url: str, headers: Mapping[str, str]) -> "requests.Response":
        at = url
        for _ in range(MAX_REDIRECTS + 1):
            # Giving `auth` also keeps the library from reading ~/.netrc.
            response = self._session.get(at, headers=headers, auth=self._sign, timeout=self.timeout, stream=True)
            if not response.is_redirect:
                return response
            response.close()
            at = urljoin(response.url, response.headers["Location"].encode("latin-1").decode())
            if not is_remote(at):
                raise UnreachableError(f"{describe(url)}: cannot be fetched (it redirects outside http and https)")
        raise UnreachableError(f"{describe(url)}: cannot be fetched (over {MAX_REDIRECTS} redirects)")

    def _sign(self, request: "requests.PreparedRequest") -> "requests.PreparedRequest":
        """Adds the secrets. It judges the URL as it will be sent, which may not be as it was written."""
        url = request.url or ""
        request.headers.update(_basic(url))
        if self._home and _same_origin(self._home, url):
            secrets = _basic(self._home) | self._secret
            if "Cookie" in secrets and "Cookie" in request.headers:  # one that the server set is the newer
                both = f"{secrets['Cookie']};{request.headers['Cookie']!s}".split(";")
                newest = {cookie.partition("=")[0].strip(): cookie.strip() for cookie in both if cookie.strip()}
                secrets["Cookie"] = "; ".join(newest.values())
            request.headers.update(secrets)
        return request

    def _chunks(self, url: str, response: "requests.Response", skip: int, deadline: float | None) -> Iterator[bytes]:
        with _reaching(url):
            while chunk := response.raw.read1(_CHUNK_BYTES, True):
                if deadline and time.monotonic() > deadline:
                    raise UnreachableError(f"{describe(url)}: not whole after {_PATIENCE * self.timeout:g} s")
                if skip < len(chunk):
                    yield chunk[skip:]
                skip = max(skip - len(chunk), 0)


def check_on_air(head: bytes, location: str) -> None:
    """Raises UnreachableError if a web server's reply is empty or a web page, as it is while a channel is off."""
    text = head[:256].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if is_remote(location) and (not head or re.match(rb"<(!doctype html|html|head|body|h1)\b", text)):
        raise UnreachableError(f"{describe(location)}: the server sent {'a web page' if head else 'an empty reply'}")


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    """Headers as they are sent. A bad name is not shown, since it may be a misplaced secret."""
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise VideoError("a request header's name is empty, or holds a character that HTTP does not allow")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            raise VideoError(f"the request header {name} holds a line break or another control character")
    return {name.title(): value.strip().encode(errors="replace").decode("latin-1") for name, value in headers.items()}


def _basic(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return {}
    pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"Authorization": f"Basic {b64encode(pair).decode()}"}


def _same_origin(home: str, url: str) -> bool:
    """Whether scheme, host and port agree. A host's move from http to https, on the usual ports, is allowed."""

    def origin(address: str) -> tuple[bytes, str, int]:
        parts = urlsplit(address)
        return (parts.hostname or "").encode("idna"), parts.scheme, parts.port or (80, 443)[parts.scheme == "https"]

    ours, theirs = origin(home), origin(url)
    return ours == theirs or (ours[1:] == ("http", 80) and theirs == (ours[0], "https", 443))


def _extent(response: "requests.Response") -> tuple[int, int | None]:
    """Where in the file a reply begins, and the file's size."""
    headers = response.headers
    if response.status_code == 206:
        asked = re.match(r"bytes=(\d+)", str(response.request.headers.get("Range", "")))
        if part := re.match(r"bytes[ =](\d{1,19})-\d*/(\d{1,19})?", headers.get("Content-Range", "")):
            return int(part[1]), int(part[2]) if part[2] else None
        return int(asked[1]) if asked else 0, None
    length = re.fullmatch("[0-9]{1,19}", headers.get("Content-Length", ""))
    return 0, int(length[0]) if length and headers.get("Content-Encoding", "identity") == "identity" else None


def _gather(chunks: Iterator[bytes], location: str, span: range | None, limit: int) -> bytes:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk[: len(span) - size] if span else chunk)
        size += len(parts[-1])
        if size > limit:
            raise _too_large(location, limit)
        if span and size == len(span):  # if the server ignores ranges, what it sends may never end
            break
    return b"".join(parts)


def _file_chunks(path: str, offset: int) -> Iterator[bytes]:
    try:
        with Path(path).open("rb", buffering=0) as file:
            if offset:
                file.seek(offset)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        kind = MissingError if isinstance(error, FileNotFoundError) else VideoError
        raise kind(f"{path}: {error.strerror}") from None
    except (ValueError, OverflowError):
        raise VideoError(f"{path!r}: no file can have this name, or be this long") from None


def _too_large(location: str, limit: int) -> TooLargeError:
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit} bytes"
    return TooLargeError(f"{describe(location)}: is larger than {size}")


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """The library's own messages quote the whole URL, so the system's is used."""
    import requests
    import urllib3

    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        root: BaseException = error
        while root.__context__ is not None:
            root = root.__context__
        cause = (root.strerror if isinstance(root, OSError) else None) or type(error).__name__
        raise UnreachableError(f"{describe(url)}: cannot be fetched ({cause})") from None
