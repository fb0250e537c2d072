import pytest

from tests.airing import Studio


@pytest.fixture
def studio(tmp_path):
    made = Studio(tmp_path)
    with made.catalog:
        yield made
