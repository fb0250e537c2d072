"""Names, times and edits in words, for terminals and reports alike."""

from collections.abc import Mapping
from typing import Any

from reelwatch.model.times import clock


def printable(text: str) -> str:
    """Names come from users' files and from topics. Escape whatever a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def span(start: float, end: float) -> str:
    return f"{clock(start)}-{clock(end)}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def describe_edits(edits: Mapping[str, Any]) -> str:
    notes = {
        "mirrored": edits["mirrored"],
        f"speed {edits['speed']:.2f}": abs(edits["speed"] - 1) >= 0.03,
        f"rotated {edits['rotation']:.0f}°": abs(edits["rotation"]) >= 1.5,
        "at a slant": edits["perspective"],
        "inset": max(edits["region"][2:]) < 0.95,
        "cropped": min(edits["crop"][2:]) < 0.95,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
