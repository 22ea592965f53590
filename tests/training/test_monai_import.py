"""MONAI takes seconds to import, so only the training that uses it may do so."""

import subprocess
import sys

from tests.phantoms import write_sources
from tests.tiny import tiny_bundle

_SCRIPT = """
import random, sys, warnings
import numpy, torch
import radcarve, radcarve_training.evaluation.run, radcarve_training.runs.training
from radcarve.cli import main

model, image, output = sys.argv[1:]
assert radcarve.load(model).report(image).regions
assert main(["report", image, "-o", output, "--model", model]) == 0
assert "monai.transforms" not in sys.modules, "inference imported MONAI"

# It is imported in the middle of a run, perhaps by one run and not by another that must equal it.
def state():
    return random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

before = state()
with warnings.catch_warnings(record=True) as said:
    import radcarve_training.data.monai_parts
assert "monai.transforms" in sys.modules and state() == before and not said, [str(each) for each in said]
"""


def test_inference_never_imports_monai_and_training_does_so_without_a_trace(tmp_path):
    write_sources(tmp_path, train=1, val=0)
    arguments = [tiny_bundle(tmp_path / "model"), tmp_path / "0.png", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", _SCRIPT, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
