import numpy as np
import pytest

from radcarve.imaging.preprocess import PreprocessConfig, inside_margins, to_square
from tests.phantoms import phantom

CONFIG = PreprocessConfig(size=112)
CHEST = phantom(0)[0].astype(np.float32) / 255


@pytest.mark.parametrize("level", [0, 0.5, 1])
@pytest.mark.parametrize("widths", [((30, 30), (30, 30)), ((0, 70), (45, 3))])
def test_a_flat_margin_changes_neither_the_square_nor_where_its_boxes_land(level, widths):
    plain, frame = to_square(CHEST, 1, CONFIG)
    square, shifted = to_square(np.pad(CHEST, widths, constant_values=level), 1, CONFIG)
    assert np.array_equal(square, plain)
    offset, box = np.array([widths[1][0], widths[0][0]] * 2), [10, 20, 50, 90]
    assert shifted.to_source(box) == pytest.approx(frame.to_source(box) + offset)
    assert shifted.to_model(box + offset) == pytest.approx(frame.to_model(box))


def test_a_white_frame_inside_a_black_one_goes_too():
    framed = np.pad(np.pad(CHEST, 5, constant_values=1), 20)
    assert inside_margins(framed) == (25, 25, 153, 153)


@pytest.mark.parametrize("level", [0.01, 0.99])
def test_a_noisy_margin_with_lettering_goes(level):
    framed = np.random.default_rng(0).normal(level, 0.002, (228, 228)).astype(np.float32)
    framed[50:178, 50:178], framed[10:13, 10:13] = CHEST, 1 - level
    assert inside_margins(framed) == (50, 50, 178, 178)


@pytest.mark.parametrize(("level", "grain"), [(0.96, 0.02), (0.8, 0.004)])
def test_a_grainy_light_frame_goes_and_a_flat_abdomen_stays(level, grain):
    framed = np.random.default_rng(0).normal(level, grain, (228, 228)).astype(np.float32)
    framed[50:178, 50:178] = CHEST
    assert inside_margins(framed) == (50, 50, 178, 178)
    assert inside_margins(framed[50:, 50:178]) == (0, 0, 128, 178)


def test_an_image_with_no_margin_is_whole_and_a_blank_one_is_not_cut_to_nothing():
    assert inside_margins(CHEST) == (0, 0, 128, 128)
    assert to_square(np.zeros((100, 100), np.float32), 1, CONFIG)[0].max() == 0
