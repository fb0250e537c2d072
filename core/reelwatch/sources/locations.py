"""Where a source lies, on disk or on a web server, and how it is shown without its secrets."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from reelwatch.model.errors import VideoError

TIMEOUT_SECONDS = 15
"""How long a server may stay silent."""
STDIN = "-"

_TOKEN = re.compile(r"[=&@:]|[A-Za-z0-9]{16}|[0-9a-fA-F-]{32}")


class MissingError(VideoError):
    """There is nothing at a location."""


class UnreachableError(VideoError):
    """A web server does not give what was asked of it. It may later."""


class NotServedError(MissingError, UnreachableError):
    """A web server has nothing at a location."""


class TooLargeError(VideoError):
    """There are more bytes at a location than may be read."""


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
    if not is_remote(url) or not name or not name.isprintable() or _TOKEN.search(name):
        return host, "/..." if folders or name else ""
    return host, f"/.../{name}" if folders else f"/{name}"


def describe(location: str) -> str:
    """A location as messages show it, with no password or token."""
    if "://" not in location:
        return "standard input" if location == STDIN else location
    return f"{scheme(location)}://{''.join(public_parts(location)) or '...'}"


def place_of(name: str | os.PathLike[str]) -> Path | str:
    """A URL as it is, and anything else as a path."""
    return name if isinstance(name, str) and re.match(r"[A-Za-z][\w+.-]*://", name) else Path(name)


def stem(place: Path | str) -> str:
    """A file's name without its suffix. Of a URL it is empty if there is none, or if it may be secret."""
    return (place if isinstance(place, Path) else Path(unquote(public_parts(place)[1].removesuffix("...")))).stem


def tls_options() -> dict[str, str]:
    """Makes FFmpeg trust what Fetcher trusts. PyAV's own build looks for certificates where few systems keep them."""
    import requests  # whole: importing a submodule first races with other sources' threads

    return {"tls_verify": "1", "ca_file": os.environ.get("REQUESTS_CA_BUNDLE") or requests.utils.DEFAULT_CA_BUNDLE_PATH}


def resolve(playlist: str, uri: str) -> str:
    """The location that a playlist means by `uri`. A remote playlist can only name remote locations."""
    if is_remote(uri):
        return uri
    try:
        if is_remote(playlist):
            location = urljoin(playlist, uri)
            if not is_remote(location):
                raise VideoError(f"{describe(playlist)}: a remote playlist may only name http and https addresses")
            return location
        # Packagers write file names as they are, while the standard escapes them as in a URL.
        path = Path(playlist).parent / uri
        if ("%" in uri or "?" in uri or uri.startswith("file:")) and not os.path.exists(path):  # noqa: PTH110
            path = Path(playlist).parent / unquote(urlsplit(uri).path)
    except ValueError:
        raise VideoError(f"{describe(playlist)}: names an address that is not a URL") from None
    return str(path)


def lasting_name(location: str) -> str:
    """A location without the parts that change as tokens are renewed. It may still hold a password."""
    if not is_remote(location):
        return str(Path(location).absolute())
    _, *parts = re.split(r"[?#;]", location.partition("://")[2])[0].split("/")
    return "/".join([public_parts(location)[0].lower(), *(part for part in parts if not _TOKEN.search(part))])
