"""Writes copied packets as a segment, in a container that suits their codecs."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import ceil, inf
from operator import itemgetter
from typing import Any

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from reelwatch.model.errors import VideoError
from reelwatch.model.segment import MAX_SEGMENT_BYTES
from reelwatch.sources.mpegts import padded
from reelwatch.video.h26x import VideoPacket
from reelwatch.video.packets import JITTER, end_of
from reelwatch.video.soundtrack import FIRST_TRACK_ID, Sound, seconds

log = logging.getLogger(__name__)

_CONTAINERS = {
    **dict.fromkeys(["av1", "h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp9", "vvc"], "mp4"),
    **dict.fromkeys(["dnxhd", "h263", "mjpeg", "png", "prores", "qtrle"], "mov"),
}
"""These keep rotation and sample aspect ratio. Other codecs go into NUT, which takes nearly any."""
_SELF_DESCRIBING = "h264", "hevc", "mpeg2video"
_MPEGTS_SOUND = {"aac", "aac_latm", "ac3", "dts", "eac3", "mp2", "mp3", "opus", "s302m", "truehd"}
"""The muxer takes other codecs too, but writes them as data that nothing can read."""
_PRIMING = 0.025
"""Sound that begins no more seconds than this before 0 is the encoder's run-up."""
_VIDEO_ID = 0x100
_PROBED_FRAMES = 4
"""These go before any sound, since the monitor stops probing after a few packets of any track."""

_Placed = tuple[float, "av.Packet[Any]"]


@dataclass(slots=True)
class Cut:
    """The packets of one segment."""

    packets: list[VideoPacket]
    start: int
    spliced: bool
    extradata: bytes | None
    """The codec's set-up data, where the file has changed it since its header."""
    shift: int = 0
    """What was added to the source's own timestamps."""
    run_up: Sequence[VideoPacket] = ()
    """A group of pictures that goes before them, so that they decode."""

    @property
    def end(self) -> int:
        return end_of(self.packets)

    @property
    def run_up_groups(self) -> int:
        return 1 if self.run_up else 0

    @property
    def written(self) -> list[VideoPacket]:
        return [*self.run_up, *self.packets]


def is_in_band(video: VideoStream) -> bool:
    """Whether the video can go into MPEG-TS, which has no header to go stale when the picture or the sound changes."""
    return video.container.format.name in ("mpegts", "rtsp") and video.codec_context.name in _SELF_DESCRIBING


def mux(video: VideoStream, cut: Cut, sound: Sequence[Sound] = (), *, in_band: bool = False) -> bytes:
    """The cut as a file of its own, with as many tracks of its sound as can be carried."""
    codec = video.codec_context
    if cut.packets[0].has_sidedata("palette"):
        raise VideoError(f"{codec.name} video with a palette cannot be cut into segments; convert it to H.264")
    # MP4 needs the header, which probing misses far from an I-frame. And it would stretch a frame over a hole.
    in_band |= is_in_band(video) and (not codec.width or _has_hole(cut))
    usual = "mpegts" if in_band else _CONTAINERS.get(codec.codec.canonical_name, "nut")
    if sound := [track for track in sound if track.packets or usual == "nut"]:  # NUT keeps places, but not ids
        containers = _containers(video, usual)
        for container, tracks in _attempts(containers, sound):
            with suppress(av.FFmpegError, ValueError, VideoError):
                if len(data := _write(video, cut, tracks, container)) <= MAX_SEGMENT_BYTES:
                    return data
    return _write(video, cut, (), usual)


def _has_hole(cut: Cut) -> bool:
    shown = sorted(packet.pts or 0 for packet in cut.packets)
    return seconds(cut.packets[0], max((after - before for before, after in pairwise(shown)), default=0)) > JITTER


def _containers(video: VideoStream, usual: str) -> list[str]:
    """Those that lose nothing of the video, best first."""
    if is_in_band(video):
        return ["mpegts", "nut"]
    if usual == "nut":
        return [usual]
    source = video.container.format.name.partition(",")[0]
    plain = source not in ("mov", "matroska") and video.sample_aspect_ratio in (None, 1)
    return list(dict.fromkeys([usual, "mov", *(["nut"] if plain or source in ("mpeg", "mpegts") else [])]))


def _attempts(containers: list[str], sound: Sequence[Sound]) -> Iterator[tuple[str, Sequence[Sound]]]:
    """All of the sound in the best container, and then what each can carry, most first."""
    yield containers[0], sound
    carried = {container: [track for track in sound if _carries(container, track)] for container in containers}
    for track in sound:
        if track.packets and not any(track in tracks for tracks in carried.values()):
            _warn_once(track.track.codec_context.name)
    yield from sorted(((name, tracks) for name, tracks in carried.items() if tracks), key=lambda pair: -len(pair[1]))


@cache
def _warn_once(codec: str) -> None:
    log.warning("some %s sound is damaged or cannot be copied; its video is watched without it", codec)


def _carries(container: str, sound: Sound) -> bool:
    try:
        with _output(io.BytesIO(), container, [sound], None) as output:
            output.mux([packet for _, packet in _add_sound(output, sound)])
    except (av.FFmpegError, ValueError):
        return False
    return True


@contextmanager
def _output(buffer: io.BytesIO, container: str, sound: Sequence[Sound], cut: Cut | None) -> Iterator[OutputContainer]:
    options = {"fflags": "+bitexact"}
    if sound:
        # Keep the ids and the order that are given. NUT's index aborts the process if it dislikes a timestamp.
        options |= {"use_stream_ids_as_track_ids": "1", "max_interleave_delta": "1", "write_index": "0"}
    earliest = min((track.packets[0][0] for track in sound if track.packets), default=0.0)
    hides_pictures = cut is not None and (cut.packets[0].pts or 0) < 0
    # MPEG-TS and NUT have no times before 0, and MP4 hides them.
    if cut and cut.run_up:
        earliest = min(earliest, *(seconds(packet, packet.pts) for packet in cut.run_up))
    if earliest < (
        0 if container in ("mpegts", "nut") or (cut and cut.run_up) else -inf if hides_pictures else -_PRIMING
    ):
        options["output_ts_offset"] = str(ceil(-earliest))
    with av.open(buffer, "w", format=container, container_options=options) as output:
        yield output


def _write(video: VideoStream, cut: Cut, sound: Sequence[Sound], container: str) -> bytes:
    buffer = io.BytesIO()
    with _output(buffer, container, sound, cut) as output:
        _add_video(output, video, cut)
        placed: list[_Placed] = [(seconds(packet, packet.dts), packet) for packet in cut.written]
        earliest = placed[:_PROBED_FRAMES][-1][0]
        for track in sound:
            output.streams[0].id = _VIDEO_ID
            placed += [(max(time, earliest), packet) for time, packet in _add_sound(output, track)]
        output.mux([packet for _, packet in sorted(placed, key=itemgetter(0))])
    return padded(buffer.getvalue()) if container == "mpegts" else buffer.getvalue()


def _add_video(output: OutputContainer, video: VideoStream, cut: Cut) -> None:
    codec = video.codec_context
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
    _set_decoding_times(cut.written)
    for packet in cut.written:
        packet.stream = track


def _add_sound(output: OutputContainer, sound: Sound) -> list[_Placed]:
    name = sound.track.codec_context.codec.canonical_name
    if output.format.name == "mpegts" and name not in _MPEGTS_SOUND:
        raise ValueError(f"MPEG-TS cannot carry {name}")
    track = output.add_stream_from_template(sound.track, opaque=True)
    track.id, codec = FIRST_TRACK_ID + sound.number, track.codec_context
    if sound.extradata:
        codec.extradata = sound.extradata
    if not (codec.sample_rate and codec.channels):  # it began after probing; its frames say what it really is
        codec.sample_rate, codec.layout = 48_000, "stereo"
    packets = sound.packets
    if name == "aac" and not codec.extradata:  # muxers refuse a frame whose ADTS header is damaged
        packets = [(time, packet) for time, packet in packets if int.from_bytes(bytes(packet)[:2]) >> 4 == 0xFFF]
    for time, packet in packets:
        packet.stream = track
        packet.pts = packet.dts = round(time / seconds(packet, 1))
    if len(packets) > 1 and not (last := packets[-1][1]).duration:  # MP4 would hide a last packet without a length
        last.duration = round((packets[-1][0] - packets[-2][0]) / seconds(last, 1))
    return list(packets)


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
