import numpy as np
import pytest

from radcarve.anatomy.regions import REGIONS, SIDES
from radcarve_training.data.geometry import derive_boxes
from radcarve_training.data.readers.anatomy import read_outlines
from radcarve_training.data.readers.source import Source
from radcarve_training.data.sample import Sample
from tests.phantoms import phantom


def centre(box):
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def assert_anatomical(boxes):
    assert tuple(boxes) == REGIONS
    assert all(x0 < x1 and y0 < y1 for x0, y0, x1, y1 in boxes.values())
    x, y = ({region: centre(box)[axis] for region, box in boxes.items()} for axis in (0, 1))
    for region in (region for region in REGIONS if region.startswith("left ")):
        assert x[region.replace("left", "right")] < x["spine"] < x[region]
    for side in SIDES:
        heights = [
            y[f"{side} {zone}"] for zone in ("apical zone", "upper lung zone", "mid lung zone", "lower lung zone")
        ]
        assert heights == sorted(heights)
        assert y[f"{side} clavicle"] < y[f"{side} hilar structures"] < y[f"{side} costophrenic angle"]
    assert x["svc"] < x["aortic arch"]
    assert x["right atrium"] < x["cardiac silhouette"]
    assert y["trachea"] < y["carina"] < y["cardiac silhouette"] < y["abdomen"]
    assert y["svc"] < y["cavoatrial junction"] < y["right atrium"]


def test_outlined_regions_are_their_masks_bounds():
    _, mask = phantom(0)
    boxes = derive_boxes(mask == 1, mask == 2, mask == 3)
    rows, columns = np.nonzero(mask == 3)
    assert boxes["cardiac silhouette"] == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert_anatomical(boxes)


def test_swapped_sides_are_refused():
    _, mask = phantom(0)
    with pytest.raises(ValueError, match="sides are swapped"):
        derive_boxes(mask == 2, mask == 1, mask == 3)


def test_a_missing_organ_is_named():
    _, mask = phantom(0)
    with pytest.raises(ValueError, match="no cardiac silhouette"):
        derive_boxes(mask == 1, mask == 2, mask == 4)


def test_every_real_outline_gives_regions_in_anatomical_order(data):
    items = list(read_outlines(Source(data / "wingspan/index.csv", data / "wingspan")))
    samples = [item for item in items if isinstance(item, Sample)]
    assert len(samples) == 228
    assert ["not upright" in item.reason for item in items if not isinstance(item, Sample)] == [True]
    for sample in samples:
        assert_anatomical(sample.boxes)
