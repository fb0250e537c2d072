"""Pictures to train a codebook on, taken evenly from any amount of video in bounded memory."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from reelwatch.model.errors import VideoError
from reelwatch.video.decode import open_video
from reelwatch.video.picture import Picture

MAX_PICTURES = 1000
"""At most 128 MB."""

_MAX_RATE = 5.0

T = TypeVar("T")


def sample_pictures(
    paths: Sequence[Path],
    on_error: Callable[[VideoError], None],
    progress: Callable[[float], None] = lambda share: None,
    most: int = MAX_PICTURES,
) -> list[Picture]:
    """The same number from each file, spread over its length. A file that cannot be read goes to `on_error`."""
    paths, pictures = _evenly(paths, most), []
    for number, path in enumerate(paths):
        quota, kept, stride = most // len(paths), [], 1
        try:
            with open_video(path) as video:
                for count, picture in enumerate(video.sample(min(quota / (video.length or 1), _MAX_RATE))):
                    if count % stride == 0:
                        kept.append(picture)
                    if len(kept) > 2 * quota:  # the file is longer than it claims
                        kept, stride = kept[::2], 2 * stride
                    progress((number + min(picture.time / (video.length or 1), 1)) / len(paths))
        except VideoError as error:
            on_error(VideoError(f"{path}: {error}"))
        else:
            pictures += _evenly(kept, quota)
    return pictures


def _evenly(items: Sequence[T], most: int) -> list[T]:
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]
