import pytest
import torch

from radcarve.errors import RadCarveError
from radcarve.models.detector import Detector
from radcarve_training.runs.recipe import load_recipe
from radcarve_training.trainers import detector as trainer


def images_in_a_pass(monkeypatch, **changes):
    recipe, schedules = load_recipe("paper"), []
    with torch.device("meta"):
        detector = Detector(recipe.model.detector, 518, 768)
    monkeypatch.setattr(trainer, "fit", lambda _, schedule, *__: schedules.append(schedule))
    trainer.train_detector(detector, [], [], None, recipe.detector.model_copy(update=changes), None, 0)
    assert schedules[0].batch_size == 64
    return schedules[0].micro_batch


@pytest.mark.parametrize(("asked", "given"), [(None, 31), (64, 31), (16, 16)])
def test_no_pass_of_the_papers_detector_overflows_roi_align(monkeypatch, asked, given):
    assert images_in_a_pass(monkeypatch, micro_batch=asked) == given
    assert given * 512 * 2048 * 8 * 8 < 2**31


def test_too_many_rois_for_one_image_are_refused(monkeypatch):
    with pytest.raises(RadCarveError, match="roi_samples"):
        images_in_a_pass(monkeypatch, roi_samples=2**14)
