import json
import random

import pytest

from reelwatch import Policy, Reference
from reelwatch.model.ranges import length, union, within, without


@pytest.mark.parametrize(
    ("shown", "reportable"),
    [([(0, 10), (70, 80)], True), ([(0, 74)], False), ([(0, 75)], True), ([(0, 10), (0, 10)], False)],
)
def test_only_excluded_seconds_that_aired_are_taken_off(shown, reportable):
    assert Policy(min_seconds=15, excluded=((10, 70),)).reportable(shown) == reportable


def test_a_stream_is_authorized_however_its_accents_are_spelled():
    composed, decomposed = "t\u00e9l\u00e9", "te\u0301le\u0301"
    assert Policy(authorized=(composed,)).authorizes(decomposed)
    assert Policy(authorized=(decomposed,)).authorizes(composed)
    assert not Policy(authorized=(composed,)).authorizes("tele")


def test_a_reference_with_unknown_fields_is_read():
    reference = Reference("a", "1", 2.0, 1.5, 1, Policy({"k": "v"}, 3, ("one",), ((0, 1),), 0.0))
    fields = json.loads(reference.to_bytes())
    assert Reference.from_json(fields | {"later": 1, "policy": fields["policy"] | {"later": [2]}}) == reference


def test_ranges_behave_as_sets():
    def moments(ranges):
        return {moment for start, end in ranges for moment in range(start, end)}

    chance = random.Random(1)
    for _ in range(300):
        one, other = ([tuple(sorted(chance.choices(range(30), k=2))) for _ in range(chance.randrange(5))] for _ in "ab")
        assert length(union(one)) == len(moments(one))
        assert moments(without(one, other)) == moments(one) - moments(other)
        assert moments(within(one, other)) == moments(one) & moments(other)
