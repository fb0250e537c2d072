"""Where a source lies, on disk or on a web server, and how its bytes are read."""

import os
import re
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

from reelwatch.model.errors import VideoError

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 15
"""How long a server may stay silent."""
STDIN = "-"

_TOKEN = re.compile(r"[=&@:]|[A-Za-z0-9]{16}|[0-9a-fA-F-]{32}")
_PATIENCE = 4
"""A download may take this many timeouts in all, so that a server which sends a trickle is given up on."""


class MissingError(VideoError):
    """There is nothing at a location."""


class UnreachableError(VideoError):
    """A web server does not give what was asked of it. It may later."""


class NotServedError(MissingError, UnreachableError):
    """A web server has nothing at a location."""


def scheme(location: str) -> str:
    """A URL's scheme in lower case, or nothing for a path."""
    return location.partition("://")[0].lower() if "://" in location else ""


def is_remote(location: str) -> bool:
    return scheme(location) in ("http", "https")


def public_parts(url: str) -> tuple[str, str]:
    """The host and the path of a URL, less all that could be secret. Either may be empty.

    Tokens travel in folder names, and in RTMP and RTSP as the last part too. So only a web file's name is kept.
    """
    authority, rest = re.findall(r"([^/?#]*)(.*)", url.partition("://")[2], re.DOTALL)[0]
    host = authority.rpartition("@")[2]
    unescaped_password = "@" in rest and (":" in authority or "@" in authority)
    if unescaped_password or not re.fullmatch(r"([\w.-]*|\[[\w:.%]+\])(:\d+)?", host):
        return "", ""
    folders, _, name = re.split(r"[?#]", rest)[0].rpartition("/")
    name = name.partition(";")[0]
    if not is_remote(url) or not name or _TOKEN.search(name):
        return host, "/..." if folders or name else ""
    return host, f"/.../{name}" if folders else f"/{name}"


def describe(location: str) -> str:
    """A location as messages show it, with no password or token."""
    if "://" not in location:
        return "standard input" if location == STDIN else location
    return f"{scheme(location)}://{''.join(public_parts(location)) or '...'}"


def tls_options() -> dict[str, str]:
    """Makes FFmpeg trust what Fetcher trusts. PyAV's own build looks for certificates where few systems keep them."""
    import requests  # whole: importing a submodule first races with other sources' threads

    return {"tls_verify": "1", "ca_file": os.environ.get("REQUESTS_CA_BUNDLE") or requests.utils.DEFAULT_CA_BUNDLE_PATH}


def resolve(playlist: str, uri: str) -> str:
    """The location that a playlist means by `uri`. A remote playlist can only name remote locations."""
    if is_remote(uri):
        return uri
    if is_remote(playlist):
        location = urljoin(playlist, uri)
        if not is_remote(location):
            raise VideoError(f"{describe(playlist)}: a remote playlist may only name http and https addresses")
        return location
    # Packagers write file names as they are, while the standard escapes them as in a URL.
    path = Path(playlist).parent / uri
    if ("%" in uri or "?" in uri or uri.startswith("file:")) and not path.exists():
        path = Path(playlist).parent / unquote(urlsplit(uri).path)
    return str(path)


class Fetcher:
    """Reads files and URLs, keeping connections and cookies from one read to the next."""

    def __init__(self, timeout: float = TIMEOUT_SECONDS) -> None:
        self.timeout = timeout

    @cached_property
    def _session(self) -> "requests.Session":
        import requests  # slow to import, and files do without it

        return requests.Session()

    def close(self) -> None:
        if "_session" in vars(self):
            self._session.close()

    def read(self, location: str, span: range | None = None) -> tuple[bytes, str]:
        """The bytes at a location, or those in `span`, and the location after any redirect."""
        if is_remote(location):
            return self._download(location, span)
        try:
            with Path(location).open("rb", buffering=0) as file:
                if span is None:
                    return file.read(), location
                file.seek(span.start)
                return file.read(len(span)), location
        except OSError as error:
            kind = MissingError if isinstance(error, FileNotFoundError) else VideoError
            raise kind(f"{location}: {error.strerror}") from None

    def _download(self, url: str, span: range | None) -> tuple[bytes, str]:
        import requests
        import urllib3

        headers = {} if span is None else {"Range": f"bytes={span.start}-{span.stop - 1}"}
        deadline = time.monotonic() + _PATIENCE * self.timeout
        try:
            with self._session.get(url, headers=headers, timeout=self.timeout, stream=True) as response:
                if not response.ok:
                    kind = NotServedError if response.status_code in (404, 410) else UnreachableError
                    raise kind(f"{describe(url)}: the server answered {response.status_code}")
                if response.status_code == 206:
                    span = None
                data = bytearray()  # if the server ignores ranges, what it sends may never end
                while (span is None or len(data) < span.stop) and (chunk := response.raw.read1(1 << 16, True)):
                    data += chunk
                    if time.monotonic() > deadline:
                        raise UnreachableError(f"{describe(url)}: not whole after {_PATIENCE * self.timeout:g} s")
                return bytes(data[span.start : span.stop] if span else data), response.url
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            raise UnreachableError(f"{describe(url)}: cannot be fetched ({_cause(error)})") from None


def _cause(error: BaseException) -> str:
    """Why a request failed. The library's own messages quote the whole URL, so the system's is used."""
    root = error
    while root.__context__ is not None:
        root = root.__context__
    return (root.strerror if isinstance(root, OSError) else None) or type(error).__name__
