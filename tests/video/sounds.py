"""Clips whose sound is noise that tells the time, and checks of where that noise is heard."""

from fractions import Fraction
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import av
import numpy as np

from reelwatch.video.clock import Clock
from reelwatch.video.footage import Footage, screen
from reelwatch.video.sound import SAMPLE_RATE

SECONDS = 40
_WINDOW, _REACH = SAMPLE_RATE // 5, SAMPLE_RATE // 4


@cache
def noise(seed, rate=SAMPLE_RATE):
    """The same sound at any rate: 200 to 1200 Hz."""
    spectrum = np.zeros(SECONDS * rate // 2 + 1, complex)
    spectrum[200 * SECONDS : 1200 * SECONDS] = np.exp(2j * np.pi * np.random.default_rng(seed).random(1000 * SECONDS))
    samples = np.fft.irfft(spectrum)
    return (0.1 * samples / samples.std()).astype(np.float32)


class Track(NamedTuple):
    codec: str = "aac"
    seed: int = 0
    layout: str = "stereo"
    rate: int = 48_000
    spans: tuple | None = None
    """When it sounds, if not throughout."""
    stored_late: float = 0.0


def write(path, *tracks, seconds=6, first=0, video="libx264", fps=25, options=None, prepare=None):
    """An I-frame each second. The clip's timestamps begin at `first`. In 5.1 only the centre sounds."""
    options = {"max_interleave_delta": "1"} | (options or {})
    with av.open(str(path), "w", container_options=options) as output:
        pictures = video and _add_video(output, video, fps, prepare)
        streams = [output.add_stream(track.codec, track.rate, layout=track.layout) for track in tracks]
        for stream in streams:
            stream.codec_context.options = {"strict": "experimental", "aac_coder": "fast"}
        packets = [(packet, 0) for packet in _pictures(pictures, seconds, first, fps)] if video else []
        for stream, track in zip(streams, tracks, strict=True):
            packets += [(packet, track.stored_late) for packet in _sound(stream, track, seconds, first)]
        stored = [((packet.dts or 0) * packet.time_base + late, packet) for packet, late in packets]
        output.mux([packet for _, packet in sorted(stored, key=itemgetter(0))])
    return path


def _add_video(output, codec, fps, prepare):
    options = {"x264-params": "scenecut=0:b-adapt=0:bframes=2", "deadline": "realtime", "sc_threshold": "1000000000"}
    pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    stream = output.add_stream(codec, fps, options, width=64, height=48, pix_fmt=pix_fmt)
    stream.codec_context.gop_size = fps
    if prepare:
        prepare(stream)
    return stream


def _pictures(stream, seconds, first, fps):
    image = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
    for number in range(round(seconds * fps)):
        frame = av.VideoFrame.from_ndarray(np.roll(image, number, 1), "gray")
        frame.pts, frame.time_base = round(first * fps) + number, Fraction(1, fps)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _sound(stream, track, seconds, first):
    gains = {"mono": [1], "stereo": [1, 1], "5.1": [0, 0, 1, 0, 0, 0]}[track.layout]
    packets = []
    for at in range(0, round(seconds * track.rate), track.rate // 10):
        samples = np.outer(np.float32(gains), noise(track.seed, track.rate)[at : at + track.rate // 10])
        frame = av.AudioFrame.from_ndarray(samples, "fltp", track.layout)
        frame.sample_rate, frame.time_base = track.rate, Fraction(1, track.rate)
        frame.pts = round(first * track.rate) + at
        packets += stream.encode(frame)
    for packet in packets + stream.encode(None):
        time = (packet.pts or 0) * packet.time_base - first
        if track.spans is None or any(start <= time < end for start, end in track.spans):
            yield packet


def footage(segments):
    clock, screened = Clock("run"), [(segment, screen(segment.data, segment.run_up)) for segment in segments]
    return [Footage.place(segment.data, seen, clock.place(segment, seen)[0]) for segment, seen in screened]


def heard(segments):
    return [piece for placed in footage(segments) for piece in placed.sound()]


def assert_heard(pieces, start, end, *, track=0, seed=0, zero=0.0, may_lose=0.05):
    """Between two times the track holds, once, the noise that begins at `zero`, to within 30 ms."""
    count, sent = np.zeros(SECONDS * SAMPLE_RATE, int), np.pad(noise(seed), _REACH)
    first, last = (round((time - zero) * SAMPLE_RATE) for time in (start, end))
    for piece in (piece for piece in pieces if piece.track == track):
        begins = round((piece.start - zero) * SAMPLE_RATE)
        since, until = max(begins, first), min(begins + len(piece.samples), last)
        count[since : max(since, until)] += 1
        # No window spans two pieces: timestamps in whole milliseconds would put its halves out of phase.
        for at in range(since, until - _WINDOW + 1, _WINDOW):
            window, around = piece.samples[at - begins :][:_WINDOW], sent[at : at + _WINDOW + 2 * _REACH]
            scores = np.correlate(around, window) / (np.linalg.norm(window) * 0.1 * _WINDOW**0.5 + 1e-9)
            lag = (scores.argmax() - _REACH) / SAMPLE_RATE
            assert scores.max() > 0.7, f"other sound at {zero + at / SAMPLE_RATE} s"
            assert abs(lag) <= 0.03, f"{lag} s early at {zero + at / SAMPLE_RATE} s"
    assert (count[first:last] != 1).sum() / SAMPLE_RATE <= may_lose, [(p.track, p.start, p.end) for p in pieces]
