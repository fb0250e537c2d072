"""Find copies of known videos in streams. The library is synchronous and knows nothing of Kafka."""

from importlib import import_module
from typing import TYPE_CHECKING

from reelwatch.model.alert import Alert, Alternative, Difference, Edits, Match, Part
from reelwatch.model.errors import CatalogError, ImageError, ReelwatchError, VideoError
from reelwatch.model.policy import Policy
from reelwatch.model.reference import Reference
from reelwatch.model.segment import Segment
from reelwatch.sources.source import Source

if TYPE_CHECKING:
    from reelwatch.catalog import Catalog
    from reelwatch.monitor import Monitor

__all__ = [
    "Alert",
    "Alternative",
    "Catalog",
    "CatalogError",
    "Difference",
    "Edits",
    "ImageError",
    "Match",
    "Monitor",
    "Part",
    "Policy",
    "ReelwatchError",
    "Reference",
    "Segment",
    "Source",
    "VideoError",
]

_HEAVY = {"Catalog": "reelwatch.catalog", "Monitor": "reelwatch.monitor"}


def __getattr__(name: str) -> object:
    """Import numba, OpenCV and PyAV on first use, so that commands which need none of them start quickly."""
    if name not in _HEAVY:
        raise AttributeError(f"module 'reelwatch' has no attribute {name!r}")
    return getattr(import_module(_HEAVY[name]), name)
