"""Changes to a policy, as people write them in options and in a manifest's cells."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

from reelwatch.model.errors import ReelwatchError
from reelwatch.model.policy import NO_POLICY, Policy
from reelwatch_streams.support.text import plural
from reelwatch_streams.wire.records import check_stream_name

CLEAR = "none"
"""In place of a value, it takes a field off the policy."""

_DAYS = "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"
_NAMED_DAYS = "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"
_HOURS = " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
_TIME_OF_DAY = re.compile(
    r"(?<![\d:])(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+|,\d+(?=\s*(?:;|$)))?))?"  # elsewhere a comma may begin the next range
    r"(?:\s*(?P<half>[ap])\.?\s?m\b\.?)?",
    re.IGNORECASE,
)


class PolicyError(ReelwatchError):
    """A policy's field is written in a way that cannot be read, or can be read in two ways."""


@dataclass(frozen=True, slots=True)
class PolicyChange:
    """What it does not name stays as it is."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    """Set key by key. Empty text removes a key."""

    def __bool__(self) -> bool:
        return bool(self.fields or self.metadata)

    def __or__(self, later: "PolicyChange") -> "PolicyChange":
        return PolicyChange({**self.fields, **later.fields}, {**self.metadata, **later.metadata})

    def apply(self, policy: Policy) -> Policy:
        policy = replace(policy, **self.fields)
        return replace(
            policy, metadata={key: text for key, text in {**policy.metadata, **self.metadata}.items() if text}
        )


def read_field(name: str, value: object) -> Any:
    """One of FIELDS, from text or from a JSON value."""
    if isinstance(value, str) and value.strip().casefold() == CLEAR:
        return getattr(NO_POLICY, name)
    return getattr(replace(NO_POLICY, **{name: FIELDS[name](value)}), name)


def _seconds(value: object) -> float:
    text = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise PolicyError(f"{text!r} is ambiguous; write {text.replace(',', '.')} or {text.replace(',', '')}")
    if not (time := re.fullmatch(r"(\d{1,9}(?::[0-5]\d){0,2}(?:[.,]\d+)?)\s*(?:s|secs?|seconds?)?", text)):
        raise PolicyError(f"{text[:60]!r} is not a time; write seconds or m:ss, as in 7.5 or 1:30")
    return sum(float(part) * 60.0**place for place, part in enumerate(time[1].replace(",", ".").split(":")[::-1]))


def refuse_spreadsheet_times(value: object) -> None:
    """A spreadsheet takes 0:30 for a time of day, and saves 00:30:00 or 12:30:00 AM. Refuse what may have come so.

    One that has seconds, as in 0:01:00-0:01:10, shows that the writer of the cell meant h:mm:ss.
    """
    times = list(_TIME_OF_DAY.finditer(str(value)))
    if any(time["seconds"] and float(time["seconds"].replace(",", ".")) for time in times):
        return
    for time in times:
        hours, minutes = int(time["hours"]), int(time["minutes"])
        if time["half"]:
            hours = hours % 12 + 12 * (time["half"].lower() == "p")
        if (time["seconds"] or time["half"]) and (short := 60 * hours + minutes):
            raise PolicyError(
                f"{time[0]!r} is ambiguous, as a spreadsheet saves {hours}:{minutes:02} that way; "
                f"write it in seconds: {short}, or {60 * short} if you mean {plural(short, 'minute')}"
            )


def _streams(value: object) -> tuple[str, ...]:
    names = value if isinstance(value, list) else re.split(r"[,;|\n]", str(value))
    return tuple(dict.fromkeys(check_stream_name(name) for item in names if (name := str(item).strip())))


def _ranges(value: object) -> tuple[tuple[float, float], ...]:
    if isinstance(value, list):
        value = ";".join("-".join(map(str, item)) if isinstance(item, list) else str(item) for item in value)
    text = "-".join(part.strip() for part in re.split(r"[-\u2013\u2014]", str(value)))
    ranges = []
    for piece in re.split(r"[;|\n]|,\s|\s(?=\d)", text):
        for item in filter(str.strip, piece.split(",") if piece.count("-") > 1 else [piece]):
            if len(ends := item.split("-")) != 2 or not all(ends):
                raise PolicyError(f"{str(value)[:60]!r} is not a list of ranges; write them as in 0-5; 1:00-1:10")
            ranges.append((_seconds(ends[0]), _seconds(ends[1])))
    return tuple(ranges)


def _expiry(value: object) -> float:
    """A day with no time lasts to its end, and a time with no zone is in UTC."""
    text = str(value).strip()
    readings = possible_moments(text)
    if not readings:
        raise PolicyError(f"{text[:60]!r} is not a date; write it as in 2031-03-31 or 2031-03-31T18:00+02:00")
    whole_day = not re.search(r":|\dT\d", text)
    if len(readings) > 1:
        forms = (f"{moment:%Y-%m-%d}" if whole_day else moment.isoformat() for moment in readings)
        raise PolicyError(f"{text!r} is ambiguous; write {' or '.join(forms)}")
    moment = readings[0].replace(tzinfo=readings[0].tzinfo or UTC)
    return moment.timestamp() + timedelta(days=whole_day).total_seconds()


def possible_moments(text: str) -> Sequence[datetime]:
    """Every moment that the text could mean."""
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    spaced, moments = " ".join(re.split(r"[-/.,\s]+", text)), set()
    days = _NAMED_DAYS if re.search(r"[A-Za-z]{3}", text) else _DAYS
    for form in map("".join, product(days, _HOURS if ":" in text else [""])):
        with suppress(ValueError):
            moments.add(datetime.strptime(spaced, form))
    return sorted(moments)


FIELDS: Mapping[str, Callable[[object], Any]] = {
    "min_seconds": _seconds,
    "authorized": _streams,
    "excluded": _ranges,
    "expires": _expiry,
}
