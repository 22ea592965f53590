"""Labels teach a model a finding that it lacks, and the queue hunts for it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from PIL import Image

import radcarve
from label_app.learning import training
from label_app.learning.readiness import count_examples, finding_to_hunt
from label_app.queue.drafter import Drafter
from label_app.queue.worklist import Worklist
from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.bundle.folder import save_bundle
from radcarve.errors import RadCarveError
from radcarve.findings.scores import ZONES
from radcarve.imaging.preprocess import to_square
from radcarve.models.detector import Detector
from radcarve.report.label import LabelUnit, LesionBox, Reviewed
from radcarve_training.runs import fine_tuning
from radcarve_training.runs.recipe import Recipe, load_recipe, override
from tests.label_app.workspaces import finish, open_workspace
from tests.phantoms import phantom
from tests.tiny import tiny_network

HEAD = {"components": 32, "members": 2, "width": 16, "dropout": 0, "input_dropout": 0, "maps": True}
NEW, SPOT = "nodule or mass", (16, 66, 46, 98)
CLEAR = (LabelUnit(id=101, regions=("cardiac silhouette",), text="Heart size is normal."),)
SPOTTED = (*CLEAR, LabelUnit(id=102, regions=("right lower lung zone",), text="Right lower lobe nodule."))
LABELLED, FREE = 54, 10
HALF_A_PATCH = 7


def has_spot(workspace, study):
    return "spot" in workspace.catalogue[study].name


def add_studies(workspace_folder, numbers, every):
    """A spot is striped, since random features can hardly tell a plain one from the heart."""
    for number in numbers:
        image, spot = phantom(number)[0], number % every == 0
        if spot:
            image[SPOT[1] : SPOT[3], SPOT[0] : SPOT[2]] = np.resize([0, 0, 0, 250, 250, 250], SPOT[2] - SPOT[0])
        Image.fromarray(image).save(workspace_folder / "studies" / f"{number}{' spot' * spot}.png")


def label(workspace, drafter, study):
    spot = {"units": SPOTTED, "lesions": (LesionBox(id=101, finding="nodule", box=SPOT),)}
    finish(
        workspace,
        drafter,
        study,
        reviewed=Reviewed(rest=True),
        **(spot if has_spot(workspace, study) else {"units": CLEAR}),
    )


def progress(workspace, drafter):
    (row,) = (each for each in count_examples(workspace, drafter.model) if each.finding == NEW)
    return row.patients, row.needed, row.scored, row.stated


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its weights are random, but its head's input is whitened, as a trained one's is."""
    folder = tmp_path_factory.mktemp("headed")
    network = tiny_network(folder, finding_head=HEAD)
    squares = [to_square(phantom(seed)[0] / np.float32(255), 1, network.config.preprocess)[0] for seed in range(8)]
    layers = network.encoder(torch.from_numpy(np.stack(squares))).layers
    patches = layers.flatten(1, 2).flatten(2).transpose(1, 2).flatten(0, 1)
    _, spreads, directions = torch.pca_lowrank(patches, HEAD["components"])
    network.finding_head.centre.copy_(patches.mean(dim=0))
    network.finding_head.basis.copy_(directions / spreads * len(patches) ** 0.5)
    save_bundle(network, folder, "headed", "0")
    return folder


@pytest.fixture
def quick(monkeypatch):
    """The random detector is given the phantoms' regions. The head's random features need more epochs than the
    recipe's, and the planner and the generator get one.
    """
    forward, boxes = Detector.forward, torch.zeros(1, len(REGIONS), 4)
    for side, (x0, x1) in {"right": (12, 52), "left": (60, 100)}.items():
        for part, (y0, y1) in {"lung": (16, 92), **dict(zip(ZONES, pairwise((16, 40, 60, 92)), strict=True))}.items():
            boxes[0, INDEX[f"{side} {part}"]] = torch.tensor([x0, y0, x1, y1])
    boxes[0, [INDEX["cardiac silhouette"], INDEX["mediastinum"]]] = torch.tensor([45.0, 56, 80, 90])
    found = {"boxes": boxes, "detected": boxes.any(dim=2)}
    monkeypatch.setattr(Detector, "forward", lambda *inputs: replace(forward(*inputs), **found))
    changes = {"finding_head": {"epochs": 10}, "planner": {"epochs": 1}, "generator": {"epochs": 1}}
    recipe = Recipe.model_validate(override(load_recipe("labels").model_dump(), changes))
    monkeypatch.setattr(fine_tuning, "load_recipe", lambda _: recipe)
    monkeypatch.setattr(fine_tuning, "_LEAST_EXAMPLES", 1)


def test_labels_and_their_boxes_add_a_finding_which_is_then_hunted(model, quick, tmp_path):
    (tmp_path / "studies").mkdir()
    add_studies(tmp_path, range(LABELLED), every=2)
    workspace = open_workspace(tmp_path, model, validation_size=4)
    drafter = Drafter(workspace)
    assert progress(workspace, drafter) == (0, 25, False, False)
    for study in workspace.catalogue.studies:
        label(workspace, drafter, study)
    # The validation studies' own examples are not trained on, and do not count.
    set_aside = sum(has_spot(workspace, study) for study in workspace.catalogue.validation.studies)
    examples = LABELLED // 2 - set_aside
    assert set_aside
    assert progress(workspace, drafter) == (examples, 0, False, False)

    assert (result := training.train(workspace)).state == "replaced", result.message
    assert progress(workspace, drafter) == (examples, 0, True, True)

    add_studies(tmp_path, range(100, 100 + FREE), every=4)
    workspace.refresh()
    spotted = {study for study in workspace.unfinished() if has_spot(workspace, study)}
    for study in workspace.unfinished():
        report = drafter.report(study)
        (finding,) = (each for each in report.findings if each.name == NEW)
        assert ("nodule" in report.text.lower()) == (study in spotted)
        if study in spotted:
            assert finding.peak == pytest.approx(np.clip(finding.peak, SPOT[:2], SPOT[2:]), abs=HALF_A_PATCH)
    worklist = Worklist(workspace, drafter)
    assert {worklist.next(f"reader {number}", "hunt", NEW) for number in range(len(spotted))} == spotted


@pytest.mark.parametrize(
    ("words", "found"),
    [("pneumothorax", "pneumothorax"), (" Nodules", NEW), ("pleural_effusion", "pleural effusion"), ("mass", NEW)],
)
def test_a_hunt_takes_any_name_of_a_finding(model, words, found):
    assert finding_to_hunt(radcarve.load(model), words) == found


def test_a_hunt_that_cannot_be_says_why(model, tiny):
    headed = radcarve.load(model)
    for words, cause in [
        ("pneumotx", "did you mean 'pneumothorax'"),
        ("edema and effusion", "one finding at a time"),
        (None, "name the finding"),
        (["edema"], "name the finding"),
    ]:
        with pytest.raises(RadCarveError, match=cause):
            finding_to_hunt(headed, words)
    with pytest.raises(RadCarveError, match="no finding head"):
        finding_to_hunt(radcarve.load(tiny), "edema")
