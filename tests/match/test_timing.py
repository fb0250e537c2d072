"""The speed that planted anchors give a copy."""

from pytest import approx

from reelwatch.match.close.timing import disowned, line_through
from reelwatch.match.options.close import TimingOptions
from reelwatch.match.verify.line import Line


def anchors(speed, errors):
    return [(100 + number / 2, 3 + speed * number / 2 + error) for number, error in enumerate(errors)]


def test_a_steady_drift_is_a_speed():
    assert line_through(anchors(1.04, [0.01, -0.01] * 6), TimingOptions()).speed == approx(1.04, abs=0.005)


def test_a_speed_that_later_anchors_do_not_bear_out_is_taken_back():
    sagging = anchors(1, [0, 0, 0, -0.04, -0.08, -0.2, -0.28, -0.12, -0.04, -0.08, 0, 0])
    assert line_through(sagging, TimingOptions()) is None
    assert disowned(sagging, Line(100, 30.5, 0.93), TimingOptions()).speed == 1


def test_a_true_speed_outlasts_scattered_anchors():
    assert disowned(anchors(1.1, [0, 0.15, -0.15] * 4), Line(100, 30, 1.1), TimingOptions()) is None
