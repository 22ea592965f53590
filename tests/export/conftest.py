import pytest

from radcarve.imaging.loader import load
from tests.imaging.variants import save


@pytest.fixture
def radiograph(tmp_path):
    return load(save(tmp_path / "chest.dcm"))
