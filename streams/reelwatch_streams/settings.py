"""Settings that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path

SEGMENT_TIMEOUT = 30
SILENCE_TIMEOUT = 60
SESSION_TIMEOUT = 15
STUCK_SECONDS = 180


@dataclass(frozen=True, slots=True)
class MonitorSettings:
    data: Path
    processes: int
    """The most monitor processes to start."""
    timeout: int = SEGMENT_TIMEOUT
    """Seconds that one segment may take before its process counts as hung."""
    explain: bool = False
    """Whether the processes say why a segment did not match."""
    silence: int = SILENCE_TIMEOUT
    """Seconds without a usable segment after which a stream is down."""
    max_lag: int | None = None
    """A segment whose record is older than this many seconds is skipped."""
    session_timeout: int = SESSION_TIMEOUT
    """Seconds after which the group takes the partitions of a worker that it does not hear from."""
    stuck_after: int = STUCK_SECONDS
    """Seconds that records may wait, with none finished, before the program counts as unhealthy."""


@dataclass(frozen=True, slots=True)
class Tls:
    ca: Path | None = None
    """None: the system's certificates."""
    certificate: Path | None = None
    key: Path | None = None
    key_password: str = field(default="", repr=False)
    check_hostname: bool = True


@dataclass(frozen=True, slots=True)
class Sasl:
    mechanism: str
    username: str
    password: str = field(repr=False)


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
    tls: Tls | None = None
    sasl: Sasl | None = None

    @property
    def listing(self) -> str:
        return f"{self.catalog}-listing"
