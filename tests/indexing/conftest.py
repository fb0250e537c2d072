import pytest


@pytest.fixture(scope="session")
def footage_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("footage")
