import pytest

from tests.compatibility.stored import FIRST, SECOND, unpack


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Fills the working folder with a fresh copy of a user's files from 0d870f7. Returns what that made of them."""
    return unpack(FIRST, tmp_path, monkeypatch)


@pytest.fixture
def stored_b(tmp_path, monkeypatch):
    """The same for 41a398e."""
    return unpack(SECOND, tmp_path, monkeypatch)


@pytest.fixture
def every_box(monkeypatch):
    """Keeps the boxes that are out of place, as the releases did, so that the networks get the same inputs."""
    monkeypatch.setattr("radcarve.stages.misplaced_regions", lambda boxes: frozenset())
