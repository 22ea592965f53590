"""Labelling from another model's findings."""

import pytest
from pydantic import ValidationError

from label_app.queue.drafter import Drafter
from tests.label_app.server import write_phantoms
from tests.label_app.workspaces import finish, open_workspace

SOURCE = """
from pathlib import Path

class Source:
    name, version = "Acme CXR", "2"

    def __init__(self, switch):
        self.switch = Path(switch)

    def __call__(self, image):
        return {"edema": float(self.switch.read_text())}
"""


def test_a_source_has_drafts_of_its_own_and_a_failure_is_tried_again(tmp_path, tiny, install_source):
    install_source(SOURCE)
    write_phantoms(tmp_path / "studies", 1)

    def start(**settings):
        workspace = open_workspace(tmp_path, tiny, validation_size=0, **settings)
        return workspace, Drafter(workspace), next(iter(workspace.catalogue.studies))

    _, drafter, study = start()
    own = drafter.report(study)
    workspace, drafter, _ = start(findings=f"acme:{tmp_path / 'score'}")
    assert drafter.draft(study).refusal.code == workspace.refusals()[study].code == "source-failed"
    (tmp_path / "score").write_text("0.9")
    workspace, drafter, _ = start(findings=f"acme:{tmp_path / 'score'}")
    assert drafter.report(study).impression.startswith("Pulmonary edema.")
    assert workspace.profiles()[study].probabilities == {"edema": 0.9}
    assert finish(workspace, drafter, study).model.findings_from.name == "Acme CXR"
    assert start()[1].report(study) == own
    with pytest.raises(ValidationError, match="not an installed finding source"):
        start(findings="table.csv")
