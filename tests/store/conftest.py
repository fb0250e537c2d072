import numpy as np
import pytest

from reelwatch.catalog import Catalog
from tests.index import planted
from tests.store.disks import small_disk


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def catalog(tmp_path):
    with Catalog(tmp_path / "catalog", planted.codebooks()) as opened:
        yield opened


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as mounted:
        yield mounted
