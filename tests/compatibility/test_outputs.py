"""The output for a fixed input changes only with the version."""

import json
import re

import pytest

from radcarve import __version__
from tests.compatibility import outputs

RECORD = "run `python -m tests.compatibility.outputs`"
RULES = {
    *("single-image", "redaction", "outside-image", "not-seen", "never-state", "side-mismatch", "region-mismatch"),
    *("uncalled-finding", "inexact-finding", "unverified", "grammar", "finding", "duplicate"),
    *("reassurance", "not-assessed", "wording", "needs-review"),
}
"""Every safety rule but `similar`, which asks a pretrained network."""


@pytest.fixture(scope="module")
def texts():
    return outputs.outputs()


def test_this_version_gives_the_outputs_that_were_recorded_for_it(texts):
    recorded = json.loads(outputs.RECORDED.read_bytes())
    assert __version__ in recorded, f"this version's outputs are not recorded: {RECORD}"
    assert outputs.hashes(texts) == recorded[__version__], f"the outputs have changed: raise the version, and {RECORD}"


def test_the_fixed_inputs_reach_every_format_and_the_safety_rules(texts):
    assert all(len(text) > 500 for text in texts.values())
    assert set(re.findall(r'"rule": "([^"]+)"', texts["json"])) >= RULES


def test_a_recorded_version_is_never_overwritten(tmp_path):
    (path := tmp_path / "outputs.json").write_text(before := json.dumps({__version__: {}}))
    with pytest.raises(SystemExit, match="Raise the version"):
        outputs.record(path)
    assert path.read_text() == before
