import numpy as np
import pytest

from radcarve_training.data.painting import choose_others, paint_clutter, paint_others
from radcarve_training.data.sample import FindingLabel

LUNGS = np.array([[30, 40, 115, 200], [140, 40, 225, 200]], np.float32)


@pytest.mark.parametrize(("name", "sign"), [("pneumothorax", -1), ("opacity", 1), ("support device", 1)])
def test_each_finding_is_painted_on_the_side_of_its_box(name, sign):
    film = np.random.default_rng(0).normal(0.75, 0.01, (256, 256)).astype(np.float32)
    for x0, y0, x1, y1 in LUNGS.astype(int):
        film[y0:y1, x0:x1] -= 0.45
    sides = set()
    for seed in range(30):
        rng = np.random.default_rng(seed)
        if boxes := choose_others(LUNGS, rng).get(name, [])[:1]:
            change = paint_others(film, {name: FindingLabel(present=True, boxes=boxes)}, rng) - film
            halves, side = [(sign * half).clip(min=0).sum() for half in np.hsplit(change, 2)], int(boxes[0][2] > 160)
            assert halves[side] > halves[1 - side]
            sides.add(side)
    assert sides == {0, 1}


def test_clutter_is_grid_lines_or_leads():
    film = np.full((256, 256), 0.5, np.float32)
    changes = [paint_clutter(film, True, np.random.default_rng(seed)) - film for seed in range(20)]
    assert any(abs(each.mean()) < 1e-3 < each.std() and 0 in (np.ptp(each[0]), np.ptp(each[:, 0])) for each in changes)
    assert any(each.min() == 0 and each.max() > 0.15 and (each > 0).mean() < 0.1 for each in changes)
