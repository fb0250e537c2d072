"""A strip and a stream made of arrays, with no video and no catalog."""

from types import SimpleNamespace

import cv2
import numpy as np

from reelwatch import Reference
from reelwatch.fingerprint.strip import CHUNK, strip_size
from reelwatch.index.entry import Entry, Placed
from reelwatch.store.strips import Strip
from reelwatch.video.history import History
from reelwatch.video.picture import Picture, Warp

SIZE, ASPECT = (192, 108), 16 / 9


def texture(seed):
    noise = np.random.default_rng(seed).normal(128, 60, (14, 24))
    return cv2.resize(noise, SIZE, interpolation=cv2.INTER_CUBIC)


def moving(scene, action, seconds):
    """Ten frames a second: a fixed backdrop, and over it a pattern that keeps changing."""
    poses = [texture([action, number]) - 128 for number in range(2 * seconds + 1)]
    blends = (poses[n // 5] * (1 - n % 5 / 5) + poses[n // 5 + 1] * (n % 5 / 5) for n in range(10 * seconds))
    return [(texture(scene) + 0.35 * blend).clip(0, 255).astype(np.uint8) for blend in blends]


def strip_of(frames):
    small = np.stack([Warp(np.eye(3), strip_size(ASPECT))(frame) for frame in frames])
    chunks = SimpleNamespace(chunk=lambda _, number: small[number * CHUNK :][:CHUNK])
    return Strip(chunks, Entry(Reference("planted", "1", len(frames) / 10, ASPECT, 1), (Placed(0, 0, len(frames), 0),)))


def history_of(frames):
    pictures = [Picture(frame, ASPECT, number / 10) for number, frame in enumerate(frames)]
    history = History()
    history.segments.append(SimpleNamespace(start=0.0, end=len(frames) / 10, pictures=lambda exact: pictures))
    return history
