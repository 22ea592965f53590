import pytest

from tests.tiny import tiny_bundle


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("tiny"))
