import pytest

from tests.audit.sites import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
