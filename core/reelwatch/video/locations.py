"""Where a source lies, on disk or on a web server, and how its bytes are read."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

from reelwatch.errors import VideoError

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 15
"""How long a server may stay silent."""


class MissingError(VideoError):
    """There is nothing at a location."""


def is_remote(location: str) -> bool:
    return location[:8].lower().startswith(("http://", "https://"))


def describe(location: str) -> str:
    """A location as messages show it: a URL loses its password and its query, where tokens travel."""
    if "://" not in location:
        return location
    scheme, _, rest = location.partition("://")
    host, slash, path = rest.partition("?")[0].partition("#")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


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

        headers = {} if span is None else {"Range": f"bytes={span.start}-{span.stop - 1}"}
        try:
            with self._session.get(url, headers=headers, timeout=TIMEOUT_SECONDS, stream=True) as response:
                if not response.ok:
                    kind = MissingError if response.status_code in (404, 410) else VideoError
                    raise kind(f"{describe(url)}: the server answered {response.status_code}")
                if span is None or response.status_code == 206:
                    return response.content, response.url
                data = bytearray()  # the server ignores ranges, and what it sends may never end
                for chunk in response.iter_content(min(span.stop, 1 << 16)):
                    data += chunk
                    if len(data) >= span.stop:
                        break
                return bytes(data[span.start : span.stop]), response.url
        except requests.RequestException as error:
            raise VideoError(f"{describe(url)}: cannot be fetched ({_cause(error)})") from None


def _cause(error: BaseException) -> str:
    """Why a request failed. The library's own messages quote the whole URL, so the system's is used."""
    root = error
    while root.__context__ is not None:
        root = root.__context__
    return (root.strerror if isinstance(root, OSError) else None) or type(error).__name__
