import pytest
import torch

from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.imaging.visibility import misplaced_regions
from radcarve.models.detector import Detections
from radcarve.models.hidden import place_hidden, usual_places

CHEST = {
    "right lung": (10, 10, 45, 80),
    "left lung": (55, 10, 90, 80),
    "spine": (46, 0, 54, 100),
    "mediastinum": (40, 20, 70, 80),
    "abdomen": (10, 75, 90, 100),
}


def test_every_lost_region_is_placed_on_its_own_side_and_in_its_own_half():
    boxes = CHEST | usual_places(CHEST)
    assert boxes.keys() == set(REGIONS) and not misplaced_regions(boxes)
    assert boxes["right costophrenic angle"][2] < 25 < 75 < boxes["left costophrenic angle"][0]


def test_a_lost_lung_mirrors_the_other_and_nothing_is_placed_without_a_chest():
    places = usual_places({name: box for name, box in CHEST.items() if name != "left lung"})
    assert places["left lung"] == CHEST["left lung"]
    assert places["left apical zone"] == pytest.approx(usual_places(CHEST)["left apical zone"])
    assert usual_places({"abdomen": CHEST["abdomen"]}) == {}


def test_a_box_on_the_wrong_side_is_moved_and_a_placed_region_scores_nothing(network):
    size = network.config.preprocess.size
    given = CHEST | {"left costophrenic angle": (10, 70, 20, 80)}
    boxes = torch.tensor([[given.get(region, (0, 0, 0, 0)) for region in REGIONS]]) * size / 100
    seen, squares = boxes.any(dim=2), torch.rand(1, size, size)
    found = Detections(boxes, seen * 0.9, seen, torch.zeros(1, len(REGIONS), 16))
    placed = place_hidden(network.detector, squares, network.encoder(squares), found)
    angle, lung = INDEX["left costophrenic angle"], INDEX["left lung"]
    assert placed.detected.all() and placed.boxes[0, angle, 0] > size / 2 and placed.pooled[0, angle].any()
    assert placed.scores[0, [angle, lung]].tolist() == pytest.approx([0, 0.9])
    assert torch.equal(placed.boxes[0, lung], boxes[0, lung])
