"""Telling holes from cuts, and an abridged airing from a re-ordered one."""

import pytest

from reelwatch import Part
from reelwatch.model.parts import in_order, runs


@pytest.mark.parametrize(
    ("parts", "cuts", "ordered"),
    [
        ([(0, 3, 0, 3), (4, 6, 4, 6)], [(0, 6, 0, 6)], True),
        ([(0, 4, 0, 2), (6, 8, 3, 4)], [(0, 8, 0, 4)], True),
        ([(0, 3, 9, 6), (4, 6, 5, 3)], [(0, 6, 9, 3)], False),
        ([(0, 3, 0, 3), (3, 6, 8, 11)], None, True),
        ([(0, 3, 8, 11), (3, 6, 0, 3)], None, False),
        ([(0, 3, 0, 3), (3, 6, 3, 0)], None, False),
        ([(0, 3, 0, 3), (3, 7, 1, 3)], None, False),
    ],
    ids=["hole", "slowed hole", "reversed hole", "abridged", "out of order", "there and back", "replay"],
)
def test_runs_and_order(parts, cuts, ordered):
    parts = [Part(*times) for times in parts]
    assert runs(parts) == ([Part(*times) for times in cuts] if cuts else parts)
    assert in_order(parts) == ordered


def test_a_part_says_what_it_shows_when():
    assert [Part(10, 14, 9, 7).shown_at(time) for time in (0, 11, 20)] == [9, 8.5, 7]
    assert Part(10, 10, 3, 3).shown_at(10) == 3
