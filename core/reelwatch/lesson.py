"""What a monitor has learned of a stream, on its way to the catalog."""

from dataclasses import dataclass, field

from reelwatch.reference import Reference

MAX_SECONDS = 24 * 3600
"""The longest that a stream can be remembered."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """Store the block as the reference's last, then commit the reference."""

    reference: Reference
    block: bytes = field(repr=False)
    forgotten: range
    """The numbers of the blocks that the reference no longer has."""
