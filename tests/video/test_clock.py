import pytest

from reelwatch.model.segment import Segment
from reelwatch.video.clock import Clock
from reelwatch.video.footage import Screening

WRAP = 2**33 / 90_000


def place(clock, sequence, timestamp, lead=0.0, **fields):
    """Place a segment of 2 s, the first `lead` of which cannot be decoded."""
    segment = Segment("s", sequence, b"", epoch=clock.epoch, **fields)
    return pytest.approx(clock.place(segment, Screening(timestamp + lead, lead, 2 - lead, [])))


@pytest.mark.parametrize("first", [0, 1.4, 5000, WRAP - 3, -3])
def test_time_starts_at_zero_and_runs_through_a_wrap(first):
    clock = Clock()
    assert [place(clock, n, (first + 2 * n) % WRAP) for n in range(4)] == [(2 * n, 0) for n in range(4)]


def test_a_gap_in_the_timestamps_is_unseen_time():
    clock = Clock()
    place(clock, 0, 100)
    assert place(clock, 1, 108) == (8, 6)
    assert place(clock, 2, 110, lead=0.5) == (10.5, 0.5)
    assert place(clock, 3, 112.1) == (12.1, 0)


@pytest.mark.parametrize(("timestamp", "flagged"), [(100, False), (0, False), (9000, False), (130, True)])
def test_time_runs_on_over_a_reset(timestamp, flagged):
    clock = Clock()
    place(clock, 0, 100)
    assert place(clock, 1, timestamp, discontinuity=flagged) == (2, 0)
    assert place(clock, 2, timestamp + 2) == (4, 0)


@pytest.mark.parametrize(("epoch", "expected"), [("run", (6, 4)), ("", (2, 0))])
def test_only_a_publishers_sequence_numbers_count_segments_lost_at_a_reset(epoch, expected):
    clock = Clock(epoch)
    place(clock, 0, 100)
    assert place(clock, 3, 0) == expected


def test_the_publishers_times_come_before_timestamps():
    clock = Clock("run")
    assert place(clock, 7, 55, start=14) == (14, 0)
    assert place(clock, 9, 3, start=18, lead=0.4) == (18.4, 2.4)


def test_wall_time_follows_the_last_segment_that_gave_one():
    clock = Clock()
    place(clock, 0, 0)
    assert clock.wall(1) is None
    place(clock, 1, 2, lead=0.5, wall_time=1002)
    place(clock, 2, 4)
    assert clock.wall(5) == 1005
    place(clock, 3, 6, wall_time=2006)
    assert clock.wall(7) == 2007
