import numpy as np
import pytest
import torch
from PIL import Image
from pydantic import ValidationError

from radcarve.anatomy.regions import INDEX
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve_training.data.augmentation import Augmentation, augment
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


def moved(sample, seed, **settings):
    still = {"probability": 1, "brightness": 0, "contrast": 0, "noise": 0}
    return Variant(sample, augmented=(Augmentation(**still | settings), seed)).render(CONFIG)


@pytest.mark.parametrize("settings", [{}, {"shift": 0.05, "degrees": 12}])
def test_an_augmented_box_stays_on_its_anatomy_and_its_side(marked, settings):
    plain, centres = Variant(marked).render(CONFIG)[1][INDEX["carina"]], []
    for seed in range(12):
        square, boxes = moved(marked, seed, **settings)
        rows, columns = np.nonzero(square > 0.63)
        bright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert boxes[INDEX["carina"]] == pytest.approx(bright, abs=1.3)
        assert boxes[INDEX["right lung"]][0::2].mean() < 112 < boxes[INDEX["left lung"]][0::2].mean()
        assert columns.min() > 112 and np.isnan(boxes[INDEX["spine"]]).all()
        centres.append((boxes[INDEX["carina"]] - plain).reshape(2, 2).mean(axis=0))
    assert (np.min(centres, axis=0) < -2).all() and (np.max(centres, axis=0) > 2).all()


def test_a_tall_box_still_holds_its_anatomy_after_a_rotation():
    pixels = np.zeros((200, 150), np.float32)
    pixels[40:160, 70:80] = 1
    settings = Augmentation(probability=1, degrees=10, brightness=0, contrast=0, noise=0)
    for seed in range(6):
        turned, (box,) = augment(pixels, np.array([[70.0, 40, 80, 160]]), settings, seed)
        rows, columns = np.nonzero(turned > 0.5)
        assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1)


def test_rgrgs_shift_is_at_most_two_per_cent_of_each_side(marked):
    plain = Variant(marked).render(CONFIG)[1][INDEX["carina"]]
    shifts = np.abs([moved(marked, seed, degrees=0)[1][INDEX["carina"]] - plain for seed in range(20)])
    assert shifts.max(axis=0) / ([224, 179] * 2) == pytest.approx(0.0185, abs=0.0016)


@pytest.mark.parametrize("change", ["brightness", "contrast", "noise"])
def test_a_change_of_intensity_leaves_the_boxes_and_the_padding(marked, change):
    plain, known = Variant(marked).render(CONFIG)
    square, boxes = moved(marked, 3, shift=0, degrees=0, **{change: 0.2})
    np.testing.assert_allclose(boxes, known, atol=1e-3)
    assert np.abs(square - plain).max() > 0.005 and not square[:22].any() and 0 <= square.min() < square.max() <= 1


def test_a_box_that_leaves_the_image_becomes_unknown_unless_it_is_the_only_one():
    pixels, boxes = np.ones((50, 50), np.float32), np.array([[0.0, 0, 1, 1], [20, 20, 30, 30]])
    settings = Augmentation(probability=1, shift=0.2)
    known = [~np.isnan(augment(pixels, boxes, settings, seed)[1][:, 0]) for seed in range(12)]
    assert {tuple(each) for each in known} == {(True, True), (False, True)}
    assert not any(np.isnan(augment(pixels, boxes[:1], settings, seed)[1]).any() for seed in range(12))


def test_augmentation_is_the_same_in_mixed_precision_and_with_more_threads():
    pixels, boxes = np.random.default_rng(0).random((400, 500), np.float32), np.array([[20.0, 20, 30, 30]])
    arguments, threads = (pixels, boxes, Augmentation(probability=1), 0), torch.get_num_threads()
    results = []
    for count in (1, 3):
        torch.set_num_threads(count)
        with torch.autocast("cpu", enabled=count > 1):
            results.append(augment(*arguments))
        assert torch.get_num_threads() == count
    torch.set_num_threads(threads)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("settings", [{"degrees": 180}, {"shift": 0.5}, {"contrast": 2}, {"flip": True}])
def test_no_setting_can_swap_the_sides_or_make_a_negative(settings):
    with pytest.raises(ValidationError):
        Augmentation(**settings)
