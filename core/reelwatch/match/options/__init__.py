"""The matcher's thresholds, one frozen object for each stage.

To try others, give a monitor a changed copy:

    Monitor(catalog, options=MatchOptions().changed({"verify.min_seconds": 2}))

The defaults were set on the yardstick (docs/accuracy.md). The constants that remain in the kernels define the measures
that these thresholds apply to, such as likeness, and decide nothing by themselves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Self

from reelwatch.match.options.close import CloseOptions
from reelwatch.match.options.propose import FrameSearch, ProposeOptions, ViewOptions, WordSearch
from reelwatch.match.options.repeats import RepeatOptions
from reelwatch.match.options.track import TrackOptions
from reelwatch.match.options.verify import VerifyOptions

__all__ = [
    "CloseOptions",
    "FrameSearch",
    "MatchOptions",
    "ProposeOptions",
    "RepeatOptions",
    "TrackOptions",
    "VerifyOptions",
    "ViewOptions",
    "WordSearch",
]


@dataclass(frozen=True, slots=True)
class MatchOptions:
    propose: ProposeOptions = ProposeOptions()
    verify: VerifyOptions = VerifyOptions()
    close: CloseOptions = CloseOptions()
    track: TrackOptions = TrackOptions()
    repeats: RepeatOptions = RepeatOptions()

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values, each named by its dotted path."""
        for path, value in values.items():
            self = _with(self, path.split("."), value)
        return self


def _with(options: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if not is_dataclass(options) or not hasattr(options, path[0]):
        raise ValueError(f"{type(options).__name__} has no option {path[0]!r}")
    return replace(options, **{path[0]: _with(getattr(options, path[0]), path[1:], value)})  # type: ignore[type-var]
