"""Settings that several commands share."""

from dataclasses import dataclass
from pathlib import Path

SEGMENT_TIMEOUT = 30


@dataclass(frozen=True, slots=True)
class MonitorSettings:
    data: Path
    processes: int
    """The most monitor processes to start."""
    timeout: int = SEGMENT_TIMEOUT
    """Seconds that one segment may take before its process counts as hung."""
    explain: bool = False
    """Whether the processes say why a segment did not match."""


@dataclass(frozen=True, slots=True)
class KafkaSettings:
    brokers: tuple[str, ...]
    group: str
    segments: str
    catalog: str
    alerts: str
    dead_letters: str
    state: str
    partitions: int
    """Of a new segment topic. It bounds how many workers can share the streams."""
    replication: int | None
    """Of new topics. None: three copies, or one on each broker of a smaller cluster."""

    @property
    def listing(self) -> str:
        return f"{self.catalog}-listing"
