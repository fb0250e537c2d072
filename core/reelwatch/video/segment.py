"""The unit in which a stream travels."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Segment:
    """A few seconds of one stream, as video that decodes on its own."""

    stream: str
    sequence: int
    """Rises by one from each segment of an epoch to the next."""
    data: bytes = field(repr=False)
    start: float | None = None
    """Seconds from the stream's first frame to this segment's. None: the video's own timestamps say."""
    epoch: str = ""
    """Names one run of the publisher. Sequence numbers and stream time start again with each."""
    wall_time: float | None = None
    """When the segment's first frame aired, in seconds since 1970."""
    discontinuity: bool = False
    """The video's timestamps do not follow on from the previous segment's."""
    learn: float | None = None
    """Seconds for which the segment is itself a reference, so that later copies of it are reported as repeats."""
