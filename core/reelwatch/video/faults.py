"""What users should hear of a file or a flow: that its end is missing, or that its frame rate is assumed."""

import logging
from pathlib import Path

import av
from av.container import InputContainer

from reelwatch.video.packets import ASSUMED_RATE, is_untimed, picture_track

log = logging.getLogger(__name__)

_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def note_assumed_rate(container: InputContainer, name: str) -> None:
    if is_untimed(container, picture_track(container)):
        log.warning("%s gives no frame rate, so %d frames a second are assumed", name, ASSUMED_RATE)


def head_and_size(path: Path) -> tuple[bytes, int]:
    """Nothing of a pipe, whose bytes can be read only once."""
    if not path.is_file():
        return b"", 0
    with path.open("rb") as file:
        return file.read(256), path.stat().st_size


def truncation(container: InputContainer, head: bytes, size: int) -> str | None:
    """The cause, if a file of this size, which begins with `head`, is shorter than it says itself."""
    kind = container.format.name.partition(",")[0]
    if kind == "mov":
        promised = max((entry.pos + entry.size for entry in picture_track(container).index_entries[-1:]), default=0)
    else:
        promised = _declared_size(kind, head)
    if not 0 < size < promised:
        return None
    return f"is incomplete, as after a broken download: it has {size:,} of at least {promised:,} bytes"


def promised_seconds(container: InputContainer) -> float:
    """How long a truncated file says that it is. FFmpeg scales an AVI's duration down, but not its count of frames."""
    video = picture_track(container)
    counted = video.frames * (video.time_base or 0) if container.format.name == "avi" else 0
    return max(float(counted), (container.duration or 0) / av.time_base)


def why_unreadable(error: av.FFmpegError, path: Path | None) -> str:
    """FFmpeg says only that the data is invalid where an MP4 lacks its index, which most have at their end."""
    if isinstance(error, av.InvalidDataError) and path and path.is_file():
        with path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                return "an MP4 with no usable index, as after a broken download or recording"
    return str(error.strerror)


def _declared_size(kind: str, head: bytes) -> int:
    """0 where the file does not say, as one that was written live does not."""
    if kind == "avi":
        return 0 if head[4:8] == b"\xff" * 4 else int.from_bytes(head[4:8], "little")
    if kind != "matroska" or not (rest := head.partition(_MATROSKA_SEGMENT)[2]):
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    return 0 if (size := int.from_bytes(rest[:width]) & unknown) == unknown else size
