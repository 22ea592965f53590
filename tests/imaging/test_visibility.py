import numpy as np
import pytest

from radcarve.anatomy.regions import HEART
from radcarve.imaging.visibility import Visibility, misplaced_regions

BOXES = {
    "right lung": (15, 10, 45, 80),
    "left lung": (55, 10, 85, 80),
    "right apical zone": (25, 10, 45, 25),
    "right costophrenic angle": (12, 72, 22, 84),
    "left costophrenic angle": (78, 72, 88, 84),
    "mediastinum": (42, 15, 66, 78),
    "spine": (46, 0, 54, 100),
    "trachea": (47, 2, 53, 30),
    HEART: (42, 45, 70, 78),
}


def chest(*white, level=0.9):
    pixels = np.full((100, 100), 0.9, np.float32)
    pixels[10:80, 15:45] = pixels[10:80, 55:85] = 0.2
    for x0, y0, x1, y1 in white:
        pixels[y0:y1, x0:x1] = level
    return pixels


@pytest.mark.parametrize(
    ("region", "box"),
    [
        ("right costophrenic angle", (88, 85, 99, 98)),
        ("right costophrenic angle", (12, 12, 22, 24)),
        ("left costophrenic angle", (80, 92, 90, 100)),
        ("right apical zone", (25, 60, 45, 75)),
        (HEART, (0, 45, 20, 78)),
    ],
)
def test_a_box_on_the_wrong_side_or_away_from_its_place_is_misplaced(region, box):
    assert misplaced_regions(BOXES) == set()
    assert misplaced_regions(BOXES | {region: box}) == {region}


def test_aerated_lungs_hide_nothing():
    shows = Visibility.of(chest(), BOXES, frozenset())
    assert (shows.hidden, shows.white_lung, "carina" in shows.missing) == (set(), None, True)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("found", [True, False])
def test_a_white_lung_is_seen_whether_or_not_it_has_a_box(side, found):
    boxes = {region: box for region, box in BOXES.items() if found or region != f"{side} lung"}
    shows = Visibility.of(chest(BOXES[f"{side} lung"]), boxes, frozenset())
    assert shows.white_lung == side
    assert {region.split()[0] for region in shows.hidden - {HEART}} == {side} and HEART in shows.hidden


@pytest.mark.parametrize(("edge", "wide"), [(77, False), (79, True)])
def test_a_heart_over_half_the_chest_is_wide(edge, wide):
    assert Visibility.of(chest(), BOXES | {HEART: (42, 45, edge, 78)}, frozenset()).wide_heart is wide


def test_a_hazy_lung_is_hidden_and_not_called_white():
    shows = Visibility.of(chest(BOXES["left lung"], level=0.55), BOXES, frozenset())
    assert (shows.hidden, shows.white_lung) == ({"left lung", HEART}, None)


def test_a_white_base_hides_its_angle_and_the_hearts_border():
    hidden = Visibility.of(chest((15, 52, 45, 80)), BOXES, frozenset()).hidden
    assert hidden == {"right lower lung zone", "right costophrenic angle", "right hemidiaphragm", HEART}
