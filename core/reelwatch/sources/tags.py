"""The lines of an HLS playlist: tags, their attributes and numbers, and variables (EXT-X-DEFINE).

What is malformed raises ValueError. Its message quotes no value, since any of them may be a token.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote

MAX_PLAYLIST_BYTES = 16 << 20
"""A day of 2 s segments with long URIs fits."""
MAX_SECONDS = 1e7

_ATTRIBUTE = re.compile(r"""(?:^|,)\s*([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^,]*)""")
_VARIABLE = re.compile(r"\{\$([A-Za-z0-9_-]+)\}")


def text(data: bytes) -> str:
    return data.decode("utf-8-sig", "surrogateescape")


class Tags:
    """Iterates over (tag, value). A URI has the tag `URI`, and the others lack their `#EXT` or `#EXT-X-`."""

    def __init__(self, data: bytes, location: str, imports: Mapping[str, str]) -> None:
        self.variables: dict[str, str] = {}
        self._data, self._location, self._imports = data, location, imports
        self._room = 4 * MAX_PLAYLIST_BYTES
        """How many more characters variables may add."""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for line in map(str.strip, re.split(r"[\r\n]+", text(self._data))):
            tag, _, value = line.partition(":")
            if tag == "#EXT-X-DEFINE":
                self._define(self.attributes(value))
            elif tag == "#EXTINF":
                yield "INF", value
            elif tag.startswith("#EXT-X-") and tag != "#EXT-X-URI":
                yield tag.removeprefix("#EXT-X-").strip(), value.strip()
            elif line and not line.startswith("#"):
                yield "URI", self._expand(line)

    def attributes(self, value: str) -> dict[str, str]:
        return {name.upper(): self._expand(given.strip().strip("\"'")) for name, given in _ATTRIBUTE.findall(value)}

    def _define(self, given: dict[str, str]) -> None:
        if name := given.get("IMPORT"):
            value, lacking = self._imports.get(name), "imports a variable that no master playlist defines"
        elif name := given.get("QUERYPARAM"):
            query = self._location.partition("#")[0].partition("?")[2]
            pairs = (pair.partition("=") for pair in query.split("&"))
            value = next((unquote(found) for key, _, found in pairs if unquote(key) == name), None)
            lacking = "names a query parameter that the playlist's URL lacks"
        else:
            name, value, lacking = given.get("NAME"), given.get("VALUE"), "lacks its NAME or VALUE"
        if not name or value is None:
            raise ValueError(f"EXT-X-DEFINE {lacking}")
        if name in self.variables:
            raise ValueError("a variable is defined twice")
        self.variables[name] = value

    def _expand(self, value: str) -> str:
        return _VARIABLE.sub(self._value, value) if "{$" in value else value

    def _value(self, use: re.Match[str]) -> str:
        if use[1] not in self.variables:
            raise ValueError(f"the variable {use[1][:40]} is not defined")
        self._room -= len(self.variables[use[1]])
        if self._room < 0:
            raise ValueError("its variables make it too large")
        return self.variables[use[1]]


def whole_number(value: str, tag: str) -> int:
    if not re.fullmatch("[0-9]{1,20}", value.strip()) or int(value) >> 64:
        raise ValueError(f"{tag} needs a whole number")
    return int(value)


def seconds(value: str, tag: str, least: float = 0.0) -> float:
    with suppress(ValueError):
        if least <= float(value) <= MAX_SECONDS:
            return float(value)
    raise ValueError(f"{tag} needs a number of seconds")


def start_offset(attributes: Mapping[str, str]) -> float:
    """Of EXT-X-START: seconds from the playlist's start or, if negative, from its end."""
    return seconds(attributes.get("TIME-OFFSET", ""), "EXT-X-START", -MAX_SECONDS)
