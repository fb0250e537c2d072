"""The verifier alone, on planted arrays."""

import numpy as np
import pytest
from pytest import approx

from reelwatch.fingerprint.frame import MIRROR
from reelwatch.match.options import MatchOptions
from reelwatch.match.verify.alignment import Aligner, refuse_picture
from reelwatch.match.verify.verifier import Verified, verify
from reelwatch.video.picture import WHOLE
from tests.match.planted import history_of, moving, strip_of

REFERENCE, OTHER = moving(1, 2, 12), moving(3, 4, 6)


def verdict(aired, at, near, *, reference=REFERENCE, transform=None, **changed):
    """What becomes of a candidate that puts the picture aired at `at` seconds near `near` seconds of the reference."""
    options, history = MatchOptions().changed({f"verify.{k}": v for k, v in changed.items()}).verify, history_of(aired)
    (picture,) = history.pictures(at - 0.01, at + 0.01, False)
    aligner = Aligner(strip_of(reference), picture, WHOLE, options.look)
    found = aligner.near(np.eye(3) if transform is None else transform, round(10 * near))
    result = refuse_picture(found, options.look) or verify(aligner, history, found, (), 0.0, options)
    if not isinstance(result, Verified):
        return result
    (stretch,) = result.stretches
    return stretch


def test_a_copy_is_placed_to_the_frame_and_traced_back():
    stretch = verdict(OTHER[:30] + REFERENCE[20:90], at=7, near=6.3)
    assert stretch.placed and stretch.line.speed == 1
    assert (stretch.start, stretch.end, stretch.line.at(3)) == approx((3, 9.9, 20), abs=0.3)


@pytest.mark.parametrize("speed", [0.8, 1.25])
def test_its_speed_is_measured(speed):
    stretch = verdict([REFERENCE[round(number * speed)] for number in range(80)], at=2, near=2 * speed)
    assert stretch.line.speed == approx(speed, abs=0.03)


def test_a_rough_transform_is_refined():
    nudged = MIRROR + np.array([[0, 0, 0.02], [0, 0, -0.03], [0, 0, 0]])
    stretch = verdict([frame[:, ::-1].copy() for frame in REFERENCE], at=4, near=4, transform=nudged)
    assert stretch.transform == approx(MIRROR, abs=0.01)


@pytest.mark.parametrize(
    ("aired", "gate"),
    [
        (OTHER, "picture"),
        (OTHER[:18] + REFERENCE[18:28] + OTHER[28:], "length"),
        (moving(1, 5, 8), "changes"),
    ],
    ids=["other footage", "a flash", "the same scene at another time"],
)
def test_what_is_no_copy_stops_at_its_gate(aired, gate):
    assert verdict(aired, at=2, near=2).gate == gate


def test_a_still_picture_needs_longer_and_is_not_placed():
    card = REFERENCE[:1] * 80
    assert verdict(OTHER[:20] + card[:20], at=2, near=2, reference=card).gate == "stillness"
    assert not verdict(OTHER[:20] + card[:40], at=2, near=2, reference=card).placed


def test_a_threshold_is_changed_without_editing_the_source():
    flash = OTHER[:18] + REFERENCE[18:38] + OTHER[38:]
    assert verdict(flash, at=2, near=2).placed
    assert verdict(flash, at=2, near=2, min_seconds=2.5).gate == "length"
    with pytest.raises(ValueError, match="VerifyOptions has no option 'seconds'"):
        verdict(flash, at=2, near=2, seconds=1)
