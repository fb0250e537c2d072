"""What the close look and the strip take of a long reference."""

import cv2
import numpy as np
import pytest

from reelwatch.fingerprint.block import Closeup
from reelwatch.fingerprint.sound import MAX_TRACKS, ROW_BYTES, SOUND_RATE
from reelwatch.fingerprint.stills import LONG_INTERVAL, StillChooser
from reelwatch.fingerprint.strip import CHUNK, encode_chunk, strip_size
from reelwatch.video.decode import RATE
from reelwatch.video.sharp import Sharp
from tests.adverts import noisy
from tests.airing import footage

SECONDS = 602
"""The shortest that the limit is for, and so the one in which what is allowed at the start weighs most."""


def grainy():
    return noisy(footage(1, 4)[::10], 12)


def snow():
    return list(np.random.default_rng(0).integers(0, 256, (10, 216, 384, 3), np.uint8))


def stills_of(frames):
    chooser, images = StillChooser(SECONDS), [cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb) for frame in frames]
    for number, time in enumerate(np.arange(0, SECONDS, LONG_INTERVAL).tolist()):
        image = images[number % len(images)]
        frame = Sharp(image[..., 0].copy(), image[..., 1:].copy(), 16 / 9, time)
        if chooser.wants(time, frame.luma[::6, ::6]) and (still := chooser.take(frame)):
            # A block keeps equal stills once, and real footage would not come round again.
            yield still._replace(jpeg=still.jpeg[:-2] + number.to_bytes(2))


@pytest.mark.parametrize("make", [grainy, snow])
def test_a_long_reference_takes_at_most_25_mb_an_hour_however_noisy(make):
    stills = list(stills_of(make()))
    closeup = Closeup.of(stills, np.zeros((MAX_TRACKS, SECONDS * SOUND_RATE, ROW_BYTES), np.uint8))
    worst = np.random.default_rng(0).integers(0, 256, (CHUNK, *strip_size(16 / 9)[::-1]), np.uint8)
    strip = len(encode_chunk(list(worst))) * SECONDS * RATE / CHUNK
    assert (closeup.stills.nbytes + len(closeup.without_jpegs()) + strip) * 3600 / SECONDS <= 25e6
    assert np.diff([*(still.time for still in stills), SECONDS]).max() <= 4 * LONG_INTERVAL  # thinned, never given up
