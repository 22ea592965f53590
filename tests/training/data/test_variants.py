import numpy as np
import pytest
from PIL import Image

from radcarve.anatomy.regions import INDEX
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant

CONFIG = PreprocessConfig(size=224, equalise=False)


@pytest.fixture
def marked(tmp_path):
    """An image that is not square, with a bright block far from its centre."""
    image = np.random.default_rng(0).integers(0, 135, (200, 300), np.uint8)
    image[30:50, 220:250] = 255
    Image.fromarray(image).save(tmp_path / "a.png")
    boxes = {"carina": (220, 30, 250, 50), "right lung": (20, 20, 140, 180), "left lung": (160, 20, 280, 180)}
    return Sample(id="a", image=tmp_path / "a.png", split="train", patient="a", boxes=boxes, pixel_aspect=1.2)


@pytest.mark.parametrize(("kind", "draw"), [("plain", 0), *(("jittered", draw) for draw in range(8))])
def test_a_box_stays_on_its_anatomy(marked, kind, draw):
    square, boxes = Variant(marked, kind, draw).render(CONFIG)
    rows, columns = np.nonzero(square > 0.63)
    bright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert boxes[INDEX["carina"]] == pytest.approx(bright, abs=1.6)
    assert np.isnan(boxes[INDEX["spine"]]).all()


def test_a_variant_is_repeatable_and_draws_differ(marked):
    first, again, other = (Variant(marked, "jittered", draw).render(CONFIG)[0] for draw in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
