import pytest

from label_app.queue.drafter import Drafter
from tests.label_app.server import write_phantoms
from tests.label_app.workspaces import finish, open_workspace
from tests.tiny import tiny_bundle


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def labelled(tmp_path, tiny):
    write_phantoms(tmp_path / "studies", 6)
    workspace = open_workspace(tmp_path, tiny)
    drafter = Drafter(workspace)
    for study in workspace.catalogue.studies:
        finish(workspace, drafter, study)
    return workspace
