"""Cuts a video file into segments at its I-frames, copying packets and never encoding."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.ranges import Range
from reelwatch.model.segment import Lost, Segment
from reelwatch.sources.files import open_file
from reelwatch.sources.muxing import Cut, mux
from reelwatch.sources.source import Source
from reelwatch.sources.web_file import WebFile
from reelwatch.video.containers import open_segment
from reelwatch.video.faults import head_and_size, note_assumed_rate, promised_seconds, truncation, why_unreadable
from reelwatch.video.multiplex import Multiplex
from reelwatch.video.packets import Group, Timing, demux, is_joinable, picture_track
from reelwatch.video.soundtrack import Soundtrack, sound_tracks

SEGMENT_SECONDS = 2.0
SEGMENT_BYTES = 4 << 20
"""Bulky video, such as ProRes, is cut at the first I-frame past this size, so that it fits in a message."""
REACH_SECONDS = 60.0
"""How far after its pictures a file's sound is looked for."""


def cut_segments(source: Source, stream: str, web: WebFile | None = None) -> Iterator[Segment]:
    """Segments of about SEGMENT_SECONDS, or of one group of pictures where that is longer. A URL comes as `web`."""
    sequence, end, timing = 0, 0.0, Timing()
    path = None if web else Path(source.location)
    piped = bool(path and path.is_fifo())
    try:
        with closing(open_file(source, Multiplex(source.program, str(source)), web)) as containers:
            for container in containers:
                check_program(source, container)
                note_assumed_rate(container, str(source))
                # What comes through a pipe may be live, and must not wait for sound.
                for cut, (start, until), data in _cuts(container, timing, 0.0 if piped else REACH_SECONDS):
                    yield Segment(stream, sequence, data, start, discontinuity=cut.spliced, run_up=cut.run_up_groups)
                    sequence, end = sequence + 1, until
                head, size = (web.head, web.size or 0) if web else head_and_size(Path(source.location))
                if sequence and (cause := truncation(container, head, size)):
                    missing = max(promised_seconds(container) - end, 0.0)
                    yield Lost(stream, sequence, b"", end, cause=f"the file {cause}", duration=missing)
    except VideoError as error:
        raise VideoError(f"{source}: {error}") from None
    except av.FFmpegError as error:
        raise VideoError(f"{source}: cannot be read as video ({why_unreadable(error, path)})") from None
    except OSError as error:
        raise VideoError(f"{source}: {error.strerror}") from None
    if not sequence:
        raise VideoError(f"{source}: holds no frames")


def check_program(source: Source, container: InputContainer) -> None:
    if source.program and container.format.name != "mpegts":
        raise VideoError("is not MPEG-TS, so it has no programs for #program= to choose from")


def _cuts(container: InputContainer, timing: Timing, reach: float) -> Iterator[tuple[Cut, Range, bytes]]:
    """Each with its seconds and its bytes."""
    video, tracks = picture_track(container), sound_tracks(container)
    time_base, packets = video.time_base or Fraction(1), demux(container, video, *tracks.values())
    soundtrack = Soundtrack(packets, video, tracks, joinable=is_joinable(container), reach=reach)
    for cut in join_groups(timing.groups(container, video, soundtrack.pictures()), time_base):
        shift, start, end = (float(ticks * time_base) for ticks in (cut.shift, cut.start, cut.end))
        yield cut, (start, end), mux(video, cut, soundtrack.take(cut.packets[0], shift, start, end))


@contextmanager
def unpacked(segment: Segment) -> Iterator[tuple[VideoStream, list[Group], Soundtrack]]:
    """A segment's packets, to be written again."""
    with open_segment(segment.data, sound=True) as container:
        video = picture_track(container)
        soundtrack = Soundtrack(demux(container), video, sound_tracks(container), joinable=is_joinable(container))
        yield video, list(Timing(segment.run_up).groups(container, video, soundtrack.pictures())), soundtrack


def join_groups(groups: Iterable[Group], time_base: Fraction) -> Iterator[Cut]:
    """Joins groups of pictures, stopping at the I-frame that is likely to be nearest to SEGMENT_SECONDS."""
    cut = None
    extradata = None
    size = 0
    for group, spliced, shift, lead, run_up in groups:
        if changed := group[0].has_sidedata("new_extradata"):
            extradata = bytes(group[0].get_sidedata("new_extradata"))
        if cut and (spliced or changed or lead):
            yield cut
            cut = None
        first = group[0].pts or 0
        if cut is None:
            # In an open group, the frames shown before the I-frame need the group before it.
            group = [packet for packet in group if run_up or (packet.pts or 0) >= first]
            start = min(packet.pts or 0 for packet in group)
            cut, size = Cut([], max(start, 0), spliced, extradata, shift, run_up), 0
        cut.packets += group
        size += sum(packet.size for packet in group)
        end = cut.end
        if (end - cut.start + (end - first) / 2) * time_base >= SEGMENT_SECONDS or size >= SEGMENT_BYTES:
            yield cut
            cut = None
    if cut:
        yield cut
