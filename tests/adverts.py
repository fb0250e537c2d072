"""Adverts with captions, end cards and sound. A clip is a list of beats, so it is cut and joined as frames are."""

from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np

from reelwatch import Monitor
from reelwatch.synthetic import write_video
from tests.airing import FPS, HEIGHT, WIDTH, Studio

SAMPLE_RATE = 16_000
BLUE, WHITE = (120, 60, 30), (255, 255, 255)
_SAMPLES = SAMPLE_RATE // FPS


class Beat(NamedTuple):
    frame: np.ndarray
    sound: np.ndarray
    """For each track, the samples that are heard while the frame is shown."""


def tune(seed, frames):
    """Five chords a second, over a hiss."""
    rng, count = np.random.default_rng(seed), frames * _SAMPLES
    pitches = np.repeat(rng.uniform(220, 2000, (frames // 5 + 1, 3)), 5 * _SAMPLES, axis=0)[:count]
    chords = np.sin(2 * np.pi * pitches.cumsum(axis=0) / SAMPLE_RATE).sum(axis=1)
    return 0.05 * chords + rng.normal(0, 0.03, count)


def sounding(frames, *seeds, gain=1.0):
    """A clip with a track for each seed."""
    tracks = np.float32([gain * tune(seed, len(frames)) for seed in seeds]).reshape(len(seeds), len(frames), _SAMPLES)
    return [Beat(frame, tracks[:, number]) for number, frame in enumerate(frames)]


def pictures(clip):
    return [beat.frame for beat in clip]


def _write_on(frame, text, at, scale, weight=1):
    return cv2.putText(frame, text, at, cv2.FONT_HERSHEY_DUPLEX, scale, WHITE, weight, cv2.LINE_AA)


def priced(frames, price):
    boxed = (cv2.rectangle(frame.copy(), (40, 60), (170, 92), BLUE, -1) for frame in frames)
    return [_write_on(frame, f"Only ${price}", (48, 83), 0.6) for frame in boxed]


def card(words):
    frame = cv2.circle(np.full((HEIGHT, WIDTH, 3), BLUE, np.uint8), (192, 50), 32, WHITE, 6, cv2.LINE_AA)
    return _write_on(_write_on(frame, "Acorn", (135, 122), 1.2, 2), words, (115, 152), 0.55)


def noisy(frames, level, seed=0):
    """With a sensor's noise, of so many grey levels."""
    rng = np.random.default_rng(seed)
    grain = np.rint(rng.normal(0, level, (HEIGHT + 64, WIDTH + 64, 1))).astype(np.int16).repeat(3, axis=2)
    corners = rng.integers(64, size=(len(frames), 2))
    return [
        cv2.add(frame, grain[y : y + HEIGHT, x : x + WIDTH], dtype=cv2.CV_8U)
        for frame, (y, x) in zip(frames, corners, strict=True)
    ]


def write_clip(path, clip, gop=2, crf=23):
    """Plain frames give a video with no sound track."""
    if not isinstance(clip[0], Beat):
        return write_video(path, clip, gop_seconds=gop, crf=crf)
    mute = write_video(path.with_suffix(".mute.mp4"), pictures(clip), gop_seconds=gop, crf=crf)
    with av.open(str(mute)) as source, av.open(str(path), "w") as output:
        video = output.add_stream_from_template(source.streams.video[0])
        tracks = [output.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="mono") for _ in clip[0].sound]
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets:
            packet.stream = video
        for track, samples in zip(tracks, np.hstack([beat.sound for beat in clip]), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE, Fraction(1, SAMPLE_RATE), 0
            packets += track.encode(frame) + track.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


class Desk(Studio):
    """A studio that takes clips as well as frames."""

    def add(self, **references):
        for name, clip in references.items():
            self.catalog.add(write_clip(self.folder / f"{name}.mp4", clip))

    def record(self, clip, gop=2):
        return write_clip(self.folder / "channel.ts", clip, gop, crf=27)

    def only_match(self, clip):
        """The airing's match, which must be the only one that was not overtaken."""
        (match,) = standing(Monitor(self.catalog).watch(self.record(clip)))
        return match


@contextmanager
def desk_with(folders, **references):
    desk = Desk(folders.mktemp("desk"))
    with desk.catalog:
        desk.add(**references)
        yield desk


def standing(alerts):
    """The matches that ended and were not overtaken."""
    return [alert.match for alert in alerts if alert.kind == "ended" and alert.reason != "overtaken"]
