import pytest
import torch

from radcarve.models.evidence import Evidence
from tests.tiny import tiny_network


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    return tiny_network(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def evidence():
    """Two images' worth of noise, sized for the tiny network."""
    torch.manual_seed(1)
    shapes = {"pooled": (29, 16), "inside": (29, 4, 32), "context": (29, 32), "cls": (32,), "patches": (4, 32)}
    return Evidence(torch.ones(2, 29, dtype=torch.bool), **{name: torch.randn(2, *s) for name, s in shapes.items()})
