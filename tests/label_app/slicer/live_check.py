"""`make test-slicer`: starts the server, then runs in_mrml.py in the environment that has Kitware's wheels."""

import os
import subprocess

from PIL import Image

from radcarve.bundle.folder import save_bundle
from tests.conftest import ROOT
from tests.label_app.server import Server
from tests.label_app.workspaces import give_drafts_text
from tests.node.peers import LOOPBACK, chest, free_port
from tests.tiny import tiny_network


def test_the_slicer_module_against_a_live_server(tmp_path):
    tiny = tmp_path / "model"
    save_bundle(tiny_network(tiny, finding_head={"components": 32, "width": 8}), tiny, "tiny", "0")
    (tmp_path / "studies").mkdir()
    for index in range(16):
        pixels = (chest(480 + index)[:380, :450] // 20 + 30).astype("uint8")
        pixels[20:40, 20:40] = 255  # A marker over the patient's right shoulder.
        Image.fromarray(pixels).save(tmp_path / f"studies/{index}.png")
    give_drafts_text(tmp_path, tiny, validation_size=0)
    with Server(tmp_path, tmp_path / "studies", "--model", tiny, "--validation-size", 0) as server:
        environment = {
            **os.environ,
            "RADCARVE_URL": server.url,
            "RADCARVE_SILENT_URL": f"http://{LOOPBACK}:{free_port()}",
            "PYTHONPATH": str(ROOT / "label_app/slicer"),
            "QT_QPA_PLATFORM": "offscreen",
            "VTK_DEFAULT_OPENGL_WINDOW": "vtkOSOpenGLRenderWindow",
        }
        command = [ROOT / "build/slicer-venv/bin/pytest", "--noconftest", "tests/label_app/slicer/in_mrml.py"]
        assert subprocess.run(command, cwd=ROOT, env=environment).returncode == 0
