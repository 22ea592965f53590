import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.imaging.preprocess import Frame

seeded = settings(derandomize=True, deadline=None, database=None)
shapes = {
    "rows": st.integers(64, 8000),
    "columns": st.integers(64, 8000),
    "size": st.integers(32, 1024),
    "aspect": st.floats(0.25, 4),
}


@seeded
@given(**shapes, fractions=st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_boxes_come_back(rows, columns, size, aspect, fractions):
    frame = Frame.fit(rows, columns, size, aspect)
    box = np.array(fractions) * [columns, rows, columns, rows]
    np.testing.assert_allclose(frame.to_source(frame.to_model(box)), box, atol=1e-6)


@seeded
@given(**shapes)
def test_the_image_is_centred_at_its_true_shape(rows, columns, size, aspect):
    x0, y0, x1, y1 = Frame.fit(rows, columns, size, aspect).to_model([0, 0, columns, rows])
    scale = size / max(rows * aspect, columns)
    np.testing.assert_allclose([x1 - x0, y1 - y0], [columns * scale, rows * aspect * scale], atol=1)
    np.testing.assert_allclose([x0 + x1, y0 + y1], size, atol=1.001)


@seeded
@given(**shapes)
def test_boxes_in_the_padding_are_clipped(rows, columns, size, aspect):
    box = Frame.fit(rows, columns, size, aspect).to_source([-5, -5, size + 5, size + 5])
    assert list(box) == [0, 0, columns, rows]
