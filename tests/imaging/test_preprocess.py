import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.imaging.preprocess import PreprocessConfig, to_square
from tests.imaging.variants import chest


@settings(derandomize=True, deadline=None, database=None)
@given(
    rows=st.integers(200, 600),
    columns=st.integers(200, 600),
    aspect=st.floats(0.5, 2),
    corner=st.tuples(st.floats(0, 0.6), st.floats(0, 0.6)),
    detail=st.sampled_from([None, 256]),
)
def test_a_patch_lands_where_the_frame_says(rows, columns, aspect, corner, detail):
    x0, y0 = int(corner[0] * columns), int(corner[1] * rows)
    box = [x0, y0, x0 + columns // 3, y0 + rows // 4]
    pixels = np.random.default_rng(0).uniform(0, 0.1, (rows, columns)).astype(np.float32)
    pixels[box[1] : box[3], box[0] : box[2]] = 1
    square, frame = to_square(pixels, aspect, PreprocessConfig(size=224, equalise=False, detail=detail))
    ys, xs = np.nonzero(square > 0.5)
    np.testing.assert_allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], frame.to_model(box), atol=1.5)


def test_unequal_spacing_gives_the_same_square():
    pixels, config = (chest() / 255).astype(np.float32), PreprocessConfig(size=224)
    square, frame = to_square(pixels, 1.0, config)
    stretched, stretched_frame = to_square(np.repeat(pixels, 2, axis=0), 0.5, config)
    assert np.abs(square - stretched).mean() < 0.01
    box = np.array([20.0, 30, 100, 200])
    np.testing.assert_allclose(stretched_frame.to_source(box), frame.to_source(box) * [1, 2, 1, 2])
