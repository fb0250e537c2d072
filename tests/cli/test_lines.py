"""The line that `watch` and `alerts` print for a copy that is reversed, at another speed or cut together."""

from dataclasses import replace

import pytest

from reelwatch import Part
from reelwatch_streams.cli.output import print_event
from tests.report.events import PLAIN, airing

FOUR_CUTS = [(0, 1, 8, 9), (1, 2, 2, 3), (2, 3, 6, 7), (3, 4, 0, 1)]


@pytest.mark.parametrize(
    ("parts", "speed", "shown", "notes"),
    [
        ([(0, 4, 9, 5)], -1, "0:09.0-0:05.0", "reversed"),
        ([(0, 4, 9, 7)], -0.5, "0:09.0-0:07.0", "reversed, speed 0.50"),
        ([(0, 4, 1, 2)], 0.25, "0:01.0-0:02.0", "speed 0.25"),
        ([(0, 1, 0, 1), (2, 4, 2, 4)], 1, "0:00.0-0:04.0", "in 2 parts"),
        (FOUR_CUTS, 1, "(0:08.0-0:09.0, 0:02.0-0:03.0, 0:06.0-0:07.0 and 1 more)", "in 4 parts"),
    ],
)
def test_a_line_says_what_was_shown_and_how(capsys, parts, speed, shown, notes):
    print_event(airing(0, 4, parts=tuple(Part(*times) for times in parts), edits=replace(PLAIN, speed=speed)))
    line = f"ended    one 0:00.0-0:04.0  advert {shown}  score 0.90, coverage 40%, {notes}, copy ended\n"
    assert capsys.readouterr().out == line
