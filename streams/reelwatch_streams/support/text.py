"""Names, times and edits in words, for terminals and reports alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reelwatch.model.alert import Part
from reelwatch.model.parts import runs
from reelwatch.model.times import clock


def printable(text: str) -> str:
    """Names come from users' files and from topics. Escape whatever a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def span(start: float, end: float) -> str:
    return f"{clock(start)}-{clock(end)}"


def spans(ranges: Iterable[Sequence[float]]) -> list[str]:
    """Each as briefly as it can be written, such as 0:17-0:19.5."""
    return ["-".join(clock(time).removesuffix(".0") for time in times) for times in ranges]


def a_few(items: Sequence[str], most: int = 3) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def describe_shown(parts: Iterable[Part]) -> str:
    """The reference's times as they aired, cut by cut. Brackets keep several apart from what follows."""
    cuts = [span(run.reference_start, run.reference_end) for run in runs(parts)]
    return f"({a_few(cuts)})" if cuts[1:] else cuts[0]


def describe_speed(speed: float) -> str:
    notes = {"reversed": speed < 0, f"speed {abs(speed):.2f}": abs(abs(speed) - 1) >= 0.03}
    return ", ".join(note for note, applies in notes.items() if applies)


def describe_edits(edits: Mapping[str, Any]) -> str:
    notes = {
        "mirrored": edits["mirrored"],
        describe_speed(edits["speed"]): True,
        f"rotated {edits['rotation']:.0f}°": abs(edits["rotation"]) >= 1.5,
        "at a slant": edits["perspective"],
        "inset": max(edits["region"][2:]) < 0.95,
        "cropped": min(edits["crop"][2:]) < 0.95,
    }
    return ", ".join(note for note, applies in notes.items() if note and applies)


def describe_ambiguity(also: Iterable[Mapping[str, Any]]) -> str:
    """Names those of an event's `also` that fit equally well. Brackets keep several apart from a line's other notes."""
    tied = [one["reference"] for one in also if one.get("tied")]
    if len(tied) > 1:
        return f"ambiguous with ({a_few(tied, 4)})"
    return f"ambiguous with {tied[0]}" if tied else "ambiguous"


def describe_place(region: Sequence[float]) -> str:
    """Where in the picture a region lies."""
    left, top, width, height = region
    if width * height > 0.5:
        return "most of the picture"
    row = ("top", "", "bottom")[_third(top + height / 2)]
    column = ("left", "", "right")[_third(left + width / 2)]
    return f"{row} {column}".strip() or "centre"


def _third(share: float) -> int:
    return (share > 1 / 3) + (share > 2 / 3)
