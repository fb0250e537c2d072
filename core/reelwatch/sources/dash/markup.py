"""The XML of a manifest, and the types of its attributes.

What is malformed raises ValueError. Its message quotes no value, since any of them may be a token.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_ELEMENTS = 500_000

_ROOT = re.compile(rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:[\w.-]+:)?MPD[\s>]", re.DOTALL)
_AMOUNT = r"(?:([0-9]{1,12}(?:\.[0-9]*)?)%s)?"
_DURATION = re.compile(f"P{_AMOUNT * 3}(?:T{_AMOUNT * 3})?" % tuple("YMDHMS"))
_UNIT_SECONDS = 365 * 86400, 30 * 86400, 86400, 3600, 60, 1


def is_manifest(head: bytes) -> bool:
    """Whether a file that begins with these bytes is a DASH manifest."""
    return bool(_ROOT.match(head[:4096].removeprefix(b"\xef\xbb\xbf")))


def parse(data: bytes) -> Element:
    """Tags lose their prefixes. A DOCTYPE is refused, so no entity can name a file or grow without bound."""
    builder, parser, elements = TreeBuilder(), expat.ParserCreate(), count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if next(elements) > MAX_ELEMENTS:
            raise ValueError(f"it has over {MAX_ELEMENTS:,} elements")
        builder.start(tag.rpartition(":")[2], attributes)

    def refuse(*_: object) -> None:
        raise ValueError("it has a DOCTYPE")

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, refuse
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise ValueError(f"line {error.lineno}: {expat.ErrorString(error.code)}") from None
    except LookupError:
        raise ValueError("its encoding is unknown") from None
    return builder.close()


def whole(element: Element, name: str, default: int | None = None, least: int = 0) -> int:
    value = element.get(name)
    if value is None and default is not None:
        return default
    found = re.fullmatch(r"\s*([+-]?[0-9]{1,20})(\.0*)?\s*", value or "")
    if not found or int(found[1]) < least:
        raise ValueError(f"{element.tag}@{name} needs a whole number of {least} or more")
    return int(found[1])


def duration(element: Element, name: str) -> float | None:
    """In seconds."""
    if (value := element.get(name)) is None:
        return None
    if not (found := _DURATION.fullmatch(value.strip())):
        raise ValueError(f"{element.tag}@{name} needs a duration such as PT2S")
    return sum(float(amount or 0) * unit for amount, unit in zip(found.groups(), _UNIT_SECONDS, strict=True))


def moment(text: str) -> float | None:
    """In seconds since 1970, or None if it is no time. One with no zone is in UTC."""
    with suppress(ValueError, OverflowError):
        found = datetime.fromisoformat(text.strip())
        return found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    return None


def byte_range(element: Element, name: str) -> range | None:
    if (value := element.get(name)) is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,18})-([0-9]{1,18})\s*", value)
    if not found or int(found[2]) < int(found[1]):
        raise ValueError(f"{element.tag}@{name} needs a range of bytes such as 0-999")
    return range(int(found[1]), int(found[2]) + 1)
