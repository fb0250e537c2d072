"""The streams, files and small catalog that the interface benchmarks share. Each is made once, in the work folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random

import av
from av.video.frame import PictureType

from benchmarks.measuring import run, scratch_copy
from reelwatch.ingest import find_videos

SECONDS, FPS, SHOT_SECONDS = 36, 30, 4
REFERENCES, BREAK_SEGMENTS = 30, 6
PROGRAMME = "programme"
"""The id of the reference that matching streams air."""


@dataclass(frozen=True)
class Format:
    height: int = 720
    kilobits: int = 3000
    gop_seconds: int = 2
    codec: str = "libx264"
    fps: int = FPS

    @property
    def options(self) -> dict[str, str]:
        gop = f"keyint={self.gop_seconds * self.fps}:scenecut=0"
        if self.codec == "libx265":
            return {"preset": "ultrafast", "x265-params": f"{gop}:open-gop=0:log-level=error"}
        return {"preset": "superfast", "x264-params": gop}


P360, P720, P1080 = Format(360, 800), Format(), Format(1080, 6000)
HEVC, LONG_GOP = Format(kilobits=2000, codec="libx265"), Format(gop_seconds=6)


@dataclass(frozen=True)
class Stream:
    segments: tuple[Path, ...]
    segment_seconds: int

    def playlist(self, path: Path) -> Path:
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{self.segment_seconds}"]
        lines += [f"#EXTINF:{self.segment_seconds},\n{segment}" for segment in self.segments]
        path.write_text("\n".join([*lines, "#EXT-X-ENDLIST", ""]))
        return path

    def joined(self, path: Path) -> Path:
        path.write_bytes(b"".join(segment.read_bytes() for segment in self.segments))
        return path

    @property
    def opening(self) -> "Stream":
        return Stream(self.segments[:1], self.segment_seconds)

    @property
    def seconds(self) -> int:
        return len(self.segments) * self.segment_seconds


class Media:
    """Deals the footage into three lots: references, the programme's shots, and shots that match nothing."""

    def __init__(self, footage: Path, work: Path) -> None:
        self.work = work
        clips = find_videos([footage])
        if len(clips) < 3:
            raise SystemExit(f"{footage} must hold at least 3 videos")
        Random(1).shuffle(clips)
        self._references, self._programme, self._unrelated = clips[::3][:REFERENCES], clips[1::3], clips[2::3]

    def quiet(self, format: Format = P720) -> Stream:
        return self._stream("quiet", self._unrelated, format)

    def matching(self, format: Format = P720) -> Stream:
        return self._stream("matching", self._programme, format)

    def advert_break(self, first: int = 6) -> Stream:
        """Airs the programme for BREAK_SEGMENTS from segment `first` on."""
        segments, during = list(self.quiet().segments), slice(first, first + BREAK_SEGMENTS)
        segments[during] = self.matching().segments[during]
        return Stream(tuple(segments), P720.gop_seconds)

    def sources(self, streams: Sequence[Stream], name: str = "channel") -> list[str]:
        """The streams as arguments for `watch` or `publish`."""
        return [f"{name}{n}={stream.playlist(self.work / f'{name}{n}.m3u8')}" for n, stream in enumerate(streams)]

    @cached_property
    def programme(self) -> Path:
        return self.matching(P360).joined(self.work / f"{PROGRAMME}.ts")

    @cached_property
    def catalog(self) -> Path:
        run("add", *self._references, self.programme, "--data", self.work / "catalog")
        return self.work / "catalog"

    @contextmanager
    def beside(self, large: Path) -> Iterator[Path]:
        """A scratch copy of a large catalog that also holds the programme."""
        with scratch_copy(large) as copy:
            run("add", self.programme, "--data", copy)
            yield copy

    def looped(self, stream: Stream, seconds: int) -> Path:
        """The stream over and over in an MP4 file, with no encoding."""
        path = self.work / f"{stream.segments[0].parent.name}-{seconds}s.mp4"
        if path.exists():
            return path
        draft, once = self.work / "draft.mp4", stream.joined(self.work / "once.ts")
        with av.open(once) as model, av.open(draft, "w") as output:
            track = output.add_stream_from_template(model.streams.video[0])
            for start in range(0, seconds, stream.seconds):
                with av.open(once) as source:
                    for packet in source.demux(video=0):
                        if packet.pts is not None and packet.dts is not None and packet.time_base:
                            shift = int(start / packet.time_base)
                            packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, track
                            output.mux(packet)
        return draft.rename(path)

    def _stream(self, name: str, clips: Sequence[Path], format: Format) -> Stream:
        folder = self.work / f"{name}-{format.height}p-{format.codec}-{format.gop_seconds}"
        if not folder.exists():
            draft = self.work / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _encode(chain.from_iterable(map(_shot, cycle(clips))), format, draft)
            draft.rename(folder)
        return Stream(tuple(sorted(folder.glob("*.ts"))), format.gop_seconds)


def _shot(clip: Path) -> Iterator[av.VideoFrame]:
    """A clip's first seconds at FPS."""
    with av.open(clip, metadata_errors="replace") as container:
        shown, first = 0, None
        for frame in container.decode(video=0):
            first = frame.time if first is None else first
            due = int((frame.time - first) * FPS) + 1
            if due > SHOT_SECONDS * FPS:
                return
            yield from [frame] * (due - shown)
            shown = max(shown, due)


def _encode(frames: Iterator[av.VideoFrame], format: Format, folder: Path) -> None:
    hls = {"hls_time": str(format.gop_seconds), "hls_segment_filename": str(folder / "%03d.ts")}
    width = format.height * 16 // 9
    with av.open(folder / "live.m3u8", "w", container_options=hls) as output:
        track = output.add_stream(format.codec, format.fps, format.options)
        assert isinstance(track, av.VideoStream)
        track.width, track.height, track.bit_rate = width, format.height, 1000 * format.kilobits
        track.thread_type = "FRAME"  # one slice a frame
        for number, frame in enumerate(islice(frames, 0, SECONDS * FPS, FPS // format.fps)):
            frame = frame.reformat(width, format.height, "yuv420p")
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, format.fps), PictureType.NONE
            output.mux(track.encode(frame))
        output.mux(track.encode(None))
