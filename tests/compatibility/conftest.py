import json
import os
import tarfile

import pytest

from tests.compatibility.stored import RELEASE
from tests.conftest import ROOT


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Fills the working folder with a fresh copy of a user's files. Returns what release 0.1.0 made of them."""
    with tarfile.open(RELEASE / "stored.tar.xz") as archive:
        files = {entry.name: archive.extractfile(entry).read() for entry in archive}
    files |= {path.name: path.read_bytes() for path in (RELEASE / "written").iterdir()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.replace(b"@ROOT@", os.fsencode(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return json.loads(files["expected.json"])
