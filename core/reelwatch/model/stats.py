"""Counts of a monitor's work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

STAGES = "decode", "fingerprint", "search", "verify", "close", "track"


@dataclass(slots=True)
class Stats:
    stage_seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    """Dense decoding counts towards the stage that asked for it."""
    segments: int = 0
    video_seconds: float = 0.0
    gap_seconds: float = 0.0
    candidates: int = 0
    matches: int = 0
    models: int = 0
    """Models that a linear scan would have scored."""
    models_scored: int = 0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.stage_seconds[stage] += time.perf_counter() - start
