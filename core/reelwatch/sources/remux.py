"""Cuts a video file into segments at its I-frames, copying packets and never encoding."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import Segment
from reelwatch.sources.locations import TIMEOUT_SECONDS, describe, is_remote, tls_options
from reelwatch.video.packets import Group, VideoPacket, picture_track, timed_groups

SEGMENT_SECONDS = 2.0
SEGMENT_BYTES = 4 << 20
"""Bulky video, such as ProRes, is cut at the first I-frame past this size, so that it fits in a message."""

_CONTAINERS = {
    **dict.fromkeys(["av1", "h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp9", "vvc"], "mp4"),
    **dict.fromkeys(["dnxhd", "h263", "mjpeg", "png", "prores", "qtrle"], "mov"),
}
"""These keep rotation and sample aspect ratio. Other codecs go into NUT, which takes nearly any."""


def cut_segments(source: str, stream: str) -> Iterator[Segment]:
    """Segments of about SEGMENT_SECONDS, or of one group of pictures where that is longer."""
    name = describe(source)
    sequence = -1
    try:
        with _open(source) as container:
            video = picture_track(container)
            time_base = video.time_base or Fraction(1)
            for sequence, cut in enumerate(join_groups(timed_groups(container, video), time_base)):
                start = float(cut.start * time_base)
                yield Segment(stream, sequence, mux(video, cut), start=start, discontinuity=cut.spliced)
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


@dataclass(slots=True)
class Cut:
    """The packets of one segment."""

    packets: list[VideoPacket]
    start: int
    spliced: bool
    extradata: bytes | None
    """The codec's set-up data, where the file has changed it since its header."""

    @property
    def end(self) -> int:
        return max((packet.pts or 0) + (packet.duration or 0) for packet in self.packets)


def join_groups(groups: Iterable[Group], time_base: Fraction) -> Iterator[Cut]:
    """Joins groups of pictures, stopping at the I-frame that is likely to be nearest to SEGMENT_SECONDS."""
    cut = None
    extradata = None
    size = 0
    for group, spliced, _, _ in groups:
        if changed := group[0].has_sidedata("new_extradata"):
            extradata = bytes(group[0].get_sidedata("new_extradata"))
        if cut and (spliced or changed):
            yield cut
            cut = None
        first = group[0].pts or 0
        if cut is None:
            # In an open group, the frames shown before the I-frame need the group before it.
            group = [packet for packet in group if (packet.pts or 0) >= first]
            cut, size = Cut([], max(first, 0), spliced, extradata), 0
        cut.packets += group
        size += sum(packet.size for packet in group)
        end = cut.end
        if (end - cut.start + (end - first) / 2) * time_base >= SEGMENT_SECONDS or size >= SEGMENT_BYTES:
            yield cut
            cut = None
    if cut:
        yield cut


def mux(video: VideoStream, cut: Cut, container: str | None = None) -> bytes:
    """The cut as a file of its own: in the given container, or else the one that suits its codec."""
    codec = video.codec_context
    container = container or _CONTAINERS.get(codec.codec.canonical_name, "nut")
    if cut.packets[0].has_sidedata("palette"):
        raise VideoError(f"{codec.name} video with a palette cannot be cut into segments; convert it to H.264")
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container, container_options={"fflags": "+bitexact"}) as output:
        try:
            track = output.add_stream_from_template(video, opaque=True)
        except ValueError:
            raise VideoError(f"{codec.name} video cannot be cut into segments; convert it to H.264") from None
        if codec.name in ("magicyuv", "rawvideo", "utvideo"):
            track.codec_context.codec_tag = _fourcc(video)
        if video.sample_aspect_ratio:
            track.codec_context.sample_aspect_ratio = video.sample_aspect_ratio
        if cut.extradata:
            track.codec_context.extradata = cut.extradata
        _set_decoding_times(cut.packets)
        for packet in cut.packets:
            packet.stream = track
            output.mux(packet)
    return buffer.getvalue()


def _fourcc(video: VideoStream) -> str:
    """The code from which the decoders of uncompressed and lossless video learn its pixel layout."""
    codec = video.codec_context
    if codec.name != "rawvideo" or codec.codec_tag in ("YV12", "YV16", "YV24"):  # these also say: V before U
        return codec.codec_tag
    encoder = av.CodecContext.create("rawvideo", "w")  # other files may leave the layout unnamed, but this names it
    encoder.width, encoder.height, encoder.pix_fmt = codec.width, codec.height, codec.pix_fmt
    encoder.time_base = Fraction(1)
    encoder.open()
    return encoder.codec_tag


def _set_decoding_times(packets: list[VideoPacket]) -> None:
    """Muxers want decoding times that rise and never pass the presentation times. Many files have none."""
    shown = [packet.pts or 0 for packet in packets]
    rising = sorted(shown)
    for index in range(1, len(rising)):
        rising[index] = max(rising[index], rising[index - 1] + 1)
    delay = max(slot - pts for slot, pts in zip(rising, shown, strict=True))
    for packet, slot in zip(packets, rising, strict=True):
        packet.dts = slot - delay
