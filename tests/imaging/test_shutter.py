import numpy as np
import pytest

from radcarve.imaging.loader import load
from tests.imaging.variants import chest, save, wide

ROWS, COLUMNS = chest().shape
CIRCLE = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [251, 201], "RadiusOfCircularShutter": 150}


def rectangle(left, right, upper, lower):
    edges = {"LeftVertical": left, "RightVertical": right, "UpperHorizontal": upper, "LowerHorizontal": lower}
    return {"ShutterShape": "RECTANGULAR"} | {f"Shutter{name}Edge": edge for name, edge in edges.items()}


def shown(tmp_path, **attributes):
    """Which pixels are left of a negative, whose own pixels are almost never black."""
    return load(save(tmp_path / "a", PhotometricInterpretation="MONOCHROME1", **attributes)).pixels > 0


def test_what_a_shutter_hides_is_black_and_does_not_set_the_range(tmp_path):
    margins = ((10, 20), (30, 40))
    bordered = np.pad(wide(8), margins, constant_values=4000)
    radiograph = load(save(tmp_path / "a", pixels=bordered, **rectangle(31, 30 + COLUMNS, 11, 10 + ROWS)))
    assert np.array_equal(radiograph.pixels, np.pad(load(save(tmp_path / "plain")).pixels, margins))
    assert radiograph.warnings == ()


@pytest.mark.parametrize(("spacing", "half_height"), [([1, 1], 150), ([2, 1], 75)])
def test_a_circle_is_round_as_displayed(tmp_path, spacing, half_height):
    rows, columns = np.nonzero(shown(tmp_path, PixelSpacing=spacing, **CIRCLE))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (250 - half_height, 250 + half_height, 50, 350)
    assert len(rows) == pytest.approx(np.pi * 150 * half_height, rel=0.01)


def test_a_polygon_is_given_as_rows_and_columns(tmp_path):
    left = shown(tmp_path, ShutterShape="POLYGONAL", VerticesOfThePolygonalShutter=[1, 1, 1, 401, 301, 401])
    assert left[50, 350] and not left[250, 50] and not left[350, 350]
    assert left.sum() == pytest.approx(400 * 300 / 2, rel=0.02)


def test_two_shapes_each_hide_their_part(tmp_path):
    both = rectangle(1, 201, 1, ROWS) | CIRCLE | {"ShutterShape": ["RECTANGULAR", "CIRCULAR"]}
    columns = np.nonzero(shown(tmp_path, **both))[1]
    assert (columns.min(), columns.max()) == (50, 200)


@pytest.mark.parametrize(
    "attributes",
    [
        rectangle(0, 0, 0, 0),
        rectangle(400, 2000, 400, 2000),
        {"ShutterShape": "CIRCULAR"},
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [1, 1, 400]},
    ],
)
def test_a_shutter_that_does_not_fit_is_ignored_with_a_warning(tmp_path, attributes):
    radiograph = load(save(tmp_path / "a", **attributes))
    assert np.array_equal(radiograph.pixels, load(save(tmp_path / "plain")).pixels)
    assert [warning.code for warning in radiograph.warnings] == ["shutter"]
