"""Cuts a video file into segments at its I-frames, copying packets and never encoding."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources.locations import TIMEOUT_SECONDS, Fetcher, describe, is_remote, tls_options
from reelwatch.sources.muxing import Cut, mux
from reelwatch.video.decode import open_container
from reelwatch.video.packets import Group, demux, is_joinable, picture_track, timed_groups
from reelwatch.video.programs import Program
from reelwatch.video.soundtrack import HEAD_BYTES, Soundtrack, programs_of, sound_tracks

SEGMENT_SECONDS = 2.0
SEGMENT_BYTES = 4 << 20
"""Bulky video, such as ProRes, is cut at the first I-frame past this size, so that it fits in a message."""
REACH_SECONDS = 60.0
"""How far after its pictures a file's sound is looked for."""


def cut_segments(source: str, stream: str) -> Iterator[Segment]:
    """Segments of about SEGMENT_SECONDS, or of one group of pictures where that is longer."""
    name = describe(source)
    sequence = -1
    try:
        with _open(source) as container:
            video = picture_track(container)
            time_base = video.time_base or Fraction(1)
            whole = bool(container.size)  # what has no size may be live, and must not wait for sound
            tracks = sound_tracks(container, video, _programs(source) if whole else ())
            packets, reach = demux(container, video, *tracks.values()), REACH_SECONDS if whole else 0.0
            soundtrack = Soundtrack(packets, video, tracks, joinable=is_joinable(container), reach=reach)
            groups = timed_groups(container, video, soundtrack.pictures())
            for sequence, cut in enumerate(join_groups(groups, time_base)):
                shift, start, end = (float(ticks * time_base) for ticks in (cut.shift, cut.start, cut.end))
                data = mux(video, cut, soundtrack.take(cut.packets[0], shift, start, end))
                yield Segment(stream, sequence, data, start=start, discontinuity=cut.spliced)
    except VideoError as error:
        raise VideoError(f"{name}: {error}") from None
    except av.FFmpegError as error:
        raise VideoError(f"{name}: cannot be read as video ({error.strerror})") from None
    if sequence < 0:
        raise VideoError(f"{name}: holds no frames")


def _open(source: str) -> InputContainer:
    if is_remote(source):
        options = {"protocol_whitelist": "http,https,tcp,tls"} | tls_options()
        return av.open(source, container_options=options, timeout=TIMEOUT_SECONDS, metadata_errors="replace")
    path = str(Path(source).absolute())  # FFmpeg would take "12:00.mp4" for a URL
    return av.open(path, container_options={"protocol_whitelist": "file"}, metadata_errors="replace")


def _programs(source: str) -> Iterator[Program]:
    with suppress(VideoError), closing(Fetcher()) as fetcher:
        yield from programs_of(fetcher.read(source, range(HEAD_BYTES))[0])


@contextmanager
def unpacked(segment: bytes) -> Iterator[tuple[VideoStream, list[Group], Soundtrack]]:
    """A segment's packets, to be written again."""
    with open_container(segment, sound=True) as container:
        video = picture_track(container)
        tracks = sound_tracks(container, video, programs_of(segment))
        soundtrack = Soundtrack(demux(container), video, tracks, joinable=is_joinable(container))
        yield video, list(timed_groups(container, video, soundtrack.pictures())), soundtrack


def join_groups(groups: Iterable[Group], time_base: Fraction) -> Iterator[Cut]:
    """Joins groups of pictures, stopping at the I-frame that is likely to be nearest to SEGMENT_SECONDS."""
    cut = None
    extradata = None
    size = 0
    for group, spliced, shift, _ in groups:
        if changed := group[0].has_sidedata("new_extradata"):
            extradata = bytes(group[0].get_sidedata("new_extradata"))
        if cut and (spliced or changed):
            yield cut
            cut = None
        first = group[0].pts or 0
        if cut is None:
            # In an open group, the frames shown before the I-frame need the group before it.
            group = [packet for packet in group if (packet.pts or 0) >= first]
            cut, size = Cut([], max(first, 0), spliced, extradata, shift), 0
        cut.packets += group
        size += sum(packet.size for packet in group)
        end = cut.end
        if (end - cut.start + (end - first) / 2) * time_base >= SEGMENT_SECONDS or size >= SEGMENT_BYTES:
            yield cut
            cut = None
    if cut:
        yield cut
