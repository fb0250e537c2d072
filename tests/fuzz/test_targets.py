"""Each fuzz target, on its own seeds and on seeded damage to them."""

import importlib
import random
from pathlib import Path

import pytest

TARGETS = sorted(path.stem for path in (Path(__file__).parent / "targets").glob("*.py"))


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 2, 8])):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        size = chance.choice([1, 1, 4, 60, 1000])
        filling = chance.choice([chance.randbytes(size), data[other : other + size], b"9" * size, b"\xff" * size, b""])
        data[start : start + chance.choice([size, size, 0])] = filling
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_a_result_or_a_clear_error(name):
    """`check` holds the assertions."""
    target, chance = importlib.import_module(f"tests.fuzz.targets.{name}"), random.Random(name)
    seeds = target.seeds()
    for data in [*seeds, *(damaged(chance.choice(seeds), chance) for _ in range(400))]:
        target.check(data)
