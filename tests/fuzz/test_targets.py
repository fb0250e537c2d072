"""Each fuzz target, on its own seeds and on seeded damage to them."""

import importlib
import random
from pathlib import Path

import pytest

from tests.fuzz.damage import damaged

TARGETS = sorted(path.stem for path in (Path(__file__).parent / "targets").glob("*.py"))


@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_a_result_or_a_clear_error(name):
    """`check` holds the assertions."""
    target, chance = importlib.import_module(f"tests.fuzz.targets.{name}"), random.Random(name)
    seeds = target.seeds()
    for data in [*seeds, *(damaged(chance.choice(seeds), chance) for _ in range(400))]:
        target.check(data)
